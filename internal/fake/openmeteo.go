package fake

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

// OpenMeteo imitates the free forecast API of Open-Meteo: its weights and
// limits, its JSON errors, and its lack of cache headers and Retry-After. The
// zero value is ready for use.
type OpenMeteo struct {
	Delay time.Duration // before each forecast
	// Share, unless it is zero, is the part of the limits that it allows.
	Share float64

	mu      sync.Mutex
	running int
	used    [3]float64 // in this minute, hour and day
	since   [3]time.Time
	refused int
}

// Forecast returns the path and query that a weather display at a place asks
// for. It weighs 2.2.
func Forecast(latitude, longitude float64) string {
	return fmt.Sprintf("/v1/forecast?latitude=%.6f&longitude=%.6f", latitude, longitude) +
		"&daily=weather_code,temperature_2m_max,temperature_2m_min,sunrise,sunset,uv_index_max,sunshine_duration," +
		"precipitation_sum,precipitation_hours,wind_speed_10m_max,wind_gusts_10m_max,wind_direction_10m_dominant," +
		"apparent_temperature_max,apparent_temperature_min" +
		"&hourly=temperature_2m,weather_code,precipitation_probability,precipitation,relative_humidity_2m" +
		"&current=temperature_2m,precipitation,weather_code&timezone=auto"
}

func (o *OpenMeteo) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	fail := func(status int, reason string) {
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"error":true,"reason":%q}`, reason)
	}
	query := r.URL.Query()
	latitude, latErr := strconv.ParseFloat(query.Get("latitude"), 64)
	longitude, lonErr := strconv.ParseFloat(query.Get("longitude"), 64)
	if latErr != nil || lonErr != nil || latitude < -90 || latitude > 90 {
		fail(http.StatusBadRequest, "Latitude must be in range of -90 to 90")
		return
	}
	variables := strings.Count(query.Get("daily")+query.Get("hourly")+query.Get("current"), ",") + 3
	if reason := o.enter(max(1, float64(variables)/10)); reason != "" {
		fail(http.StatusTooManyRequests, reason)
		return
	}
	today := time.Now().In(Berlin)
	_, offset := today.Zone()
	time.Sleep(o.Delay)
	o.mu.Lock()
	o.running--
	o.mu.Unlock()
	fmt.Fprintf(w, `{"latitude":%v,"longitude":%v,"utc_offset_seconds":%d,"daily":{"time":[%q]},"hourly":{"temperature_2m":[%s12.5]}}`,
		latitude, longitude, offset, today.Format(time.DateOnly), strings.Repeat("12.5,", 493))
}

func (o *OpenMeteo) enter(weight float64) (refusal string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.running >= 5 {
		refusal = "Too many concurrent requests"
	}
	limits := [...]float64{600, 5000, 10000}
	for i, span := range []time.Duration{time.Minute, time.Hour, 24 * time.Hour} {
		if start := time.Now().Truncate(span); !start.Equal(o.since[i]) {
			o.since[i], o.used[i] = start, 0
		}
		if o.used[i]+weight > limits[i]*cmp.Or(o.Share, 1) {
			refusal = "API request limit exceeded"
		}
	}
	if refusal != "" {
		o.refused++
		return refusal
	}
	o.running++
	for i := range o.used {
		o.used[i] += weight
	}
	return ""
}

// Refused returns how many requests have met a limit.
func (o *OpenMeteo) Refused() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.refused
}

// BrokenForecast is how Open-Meteo fails halfway: a 200 that ends in an error
// text.
func BrokenForecast(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	fmt.Fprint(w, `{"latitude":50.12,"hourly":{"temperature_2m":[12.5,Unexpected error while streaming data`)
}
