package main

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/server/config"
	"github.com/stagger/stagger/internal/fake"
	"github.com/stagger/stagger/proxy"
)

var (
	weatherDays = flag.Int("weather-days", 0, "how long TestWeatherFigures runs its fleet")
	weatherHour = flag.Int("weather-hour", 12, "the hour of the day at which that fleet is switched on")
	fleetShare  = flag.Float64("share", 1, "the part of a fleet's places or stops, and of its limits, to run with")
)

const (
	weatherDevices = 50_000
	weatherPeriod  = 3 * time.Hour
	// settledAfter is when every device has been switched on for an hour.
	settledAfter = weatherPeriod + time.Hour
)

// TestWeatherFigures prints the rows of the weather section. It runs the proxy
// with examples/open-meteo.yaml on virtual time, and restarts it halfway.
func TestWeatherFigures(t *testing.T) {
	if *weatherDays == 0 {
		t.Skip("it takes minutes, or less with -share; run the bench's weather section")
	}
	file, err := config.Load("../examples/open-meteo.yaml", func(c *config.Config) { c.State = t.TempDir() })
	if err != nil {
		t.Fatal(err)
	}
	displays := shareOf(newDisplays(t))

	synctest.Test(t, func(t *testing.T) {
		api := &fake.OpenMeteo{Delay: 100 * time.Millisecond, Share: *fleetShare}
		upstream := fake.Record(api)
		settings := fleetSettings(file, fake.Transport(upstream))
		time.Sleep(time.Until(time.Date(2000, time.June, 10, *weatherHour, 0, 0, 0, fake.Berlin)))

		seen, length := &weatherLog{start: time.Now()}, time.Duration(*weatherDays)*24*time.Hour
		for _, until := range []time.Duration{length / 2, length} {
			p, err := proxy.New(settings)
			if err != nil {
				t.Fatal(err)
			}
			var awake sync.WaitGroup
			for i := range displays {
				awake.Go(func() { displays[i].run(p, seen, until) })
			}
			awake.Wait()
			_ = p.Close()
		}
		seen.print(len(displays))
		row("Calls to the upstream, and those that it answered with 429", fmt.Sprintf("%d, %d", len(upstream.Calls()), api.Refused()))
	})
}

// fleetSettings are those of an example, with an imitation for its upstream and
// with the share of its limits that the fleet gets.
func fleetSettings(file config.Config, upstream http.RoundTripper) proxy.Config {
	settings := file.Proxy()
	settings.Logger = slog.New(slog.DiscardHandler)
	for name, u := range settings.Upstreams {
		u.Transport = upstream
		for i := range u.Limit {
			u.Limit[i].Count = int(math.Round(float64(u.Limit[i].Count) * *fleetShare))
		}
		settings.Upstreams[name] = u
	}
	return settings
}

// A display asks once at each wake, and sleeps for as long as it is told.
type display struct {
	id, target string
	cell       [2]float64    // of the example's stale_round
	wake       time.Duration // the next, since the start
}

// newDisplays switches a fleet on over one period. Its places are the rows of
// the CSV file in STAGGER_PLACES, or else towns on a map the size of Germany.
func newDisplays(t *testing.T) (displays []display) {
	random := rand.New(rand.NewPCG(1, 2))
	add := func(latitude, longitude float64) {
		coarse := func(x, step float64) float64 { return math.RoundToEven(math.Round(x*50) / 50 / step) }
		cell := [2]float64{coarse(latitude, 0.2), coarse(longitude, 0.4)}
		wake := time.Duration(random.Int64N(int64(weatherPeriod)))
		displays = append(displays, display{fmt.Sprintf("%012x", random.Uint64()>>16), fake.Forecast(latitude, longitude), cell, wake})
	}
	if name := os.Getenv("STAGGER_PLACES"); name != "" {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		rows, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		for _, cells := range rows[1:] {
			var latitude, longitude float64
			if _, err := fmt.Sscan(strings.Join(cells, " "), &latitude, &longitude); err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			add(latitude, longitude)
		}
		return displays
	}
	for range weatherDevices {
		// The low numbers are the large towns.
		town := rand.New(rand.NewPCG(uint64(random.IntN(1+random.IntN(1+random.IntN(6000)))), 0))
		add(47.8+6.2*town.Float64()+0.01*random.NormFloat64(), 6.5+7.6*town.Float64()+0.01*random.NormFloat64())
	}
	return displays
}

// shareOf returns the displays of every so-manyth coarse cell, from the most
// crowded to the emptiest, so that a smaller fleet is shaped like the whole.
func shareOf(displays []display) (some []display) {
	byCell := map[[2]float64][]display{}
	for _, d := range displays {
		byCell[d.cell] = append(byCell[d.cell], d)
	}
	cells := slices.SortedFunc(maps.Values(byCell), func(a, b []display) int {
		return cmp.Or(len(b)-len(a), strings.Compare(a[0].id, b[0].id))
	})
	for i, cell := range cells {
		if math.Round(float64(i+1)**fleetShare) > math.Round(float64(i)**fleetShare) {
			some = append(some, cell...)
		}
	}
	return some
}

func (d *display) run(p *proxy.Proxy, seen *weatherLog, until time.Duration) {
	for d.wake < until {
		time.Sleep(time.Until(seen.start.Add(d.wake)))
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, d.target, nil)
		r.Header.Set("Stagger-Device", d.id)
		p.ServeHTTP(w, r)
		seen.add(d.wake, w)
		sleep, _ := time.ParseDuration(w.Header().Get("Stagger-Sleep") + "s")
		d.wake = time.Since(seen.start) + max(sleep, time.Second)
	}
}

// A weatherLog is what the displays have been given.
type weatherLog struct {
	start time.Time

	mu              sync.Mutex
	asked, answered map[time.Duration]int // by hour
	ages            []time.Duration       // once the fleet has settled, as is nearby
	nearby          int
	otherDay        int
}

func (l *weatherLog) add(at time.Duration, w *httptest.ResponseRecorder) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.asked == nil {
		l.asked, l.answered = map[time.Duration]int{}, map[time.Duration]int{}
	}
	hour := at.Truncate(time.Hour)
	if l.asked[hour]++; w.Code != http.StatusOK {
		return
	}
	if !bytes.Contains(w.Body.Bytes(), time.Now().In(fake.Berlin).AppendFormat(nil, time.DateOnly)) {
		l.otherDay++
	}
	if l.answered[hour]++; at >= settledAfter {
		age, _ := strconv.Atoi(w.Header().Get("Age"))
		l.ages = append(l.ages, time.Duration(age)*time.Second)
		if strings.HasSuffix(w.Header().Get("Cache-Status"), "nearby") {
			l.nearby++
		}
	}
}

func (l *weatherLog) print(displays int) {
	var requests int
	early, settled := 1.0, 1.0
	for hour, asked := range l.asked {
		worst := &settled
		if hour < settledAfter {
			worst = &early
		}
		*worst, requests = min(*worst, float64(l.answered[hour])/float64(asked)), requests+asked
	}
	row(fmt.Sprintf("%d displays, %d requests: answered in the worst of the first four hours, and of the rest", displays, requests),
		fmt.Sprintf("%.2f %%, %.2f %%", 100*early, 100*settled))
	slices.Sort(l.ages)
	hours := func(share float64) float64 { return l.ages[int(share*float64(len(l.ages)-1))].Hours() }
	row("Age of the answers: median, 99th percentile, oldest", fmt.Sprintf("%.2f h, %.1f h, %.1f h", hours(0.5), hours(0.99), hours(1)))
	row("Answers from another day", strconv.Itoa(l.otherDay))
	row("Answers from a nearby cell", fmt.Sprintf("%.0f %%", 100*float64(l.nearby)/float64(len(l.ages))))
}
