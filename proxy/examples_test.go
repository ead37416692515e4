package proxy_test

import (
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stagger/stagger/internal/fake"
)

// startExample runs a file of examples/. The rig's dialer takes every call to
// the stand-in, whatever the host.
func (r *rig) startExample(name string) *node {
	text, err := os.ReadFile("../examples/" + name)
	if err != nil {
		r.Fatal(err)
	}
	return r.startYAML(strings.NewReplacer("https://api.open-meteo.com", "http://upstream.test", "https://www.rmv.de", "http://upstream.test").Replace(string(text)))
}

func TestOpenMeteoExample(t *testing.T) {
	virtual(t, func(r *rig) {
		upstream := &fake.OpenMeteo{Delay: 20 * time.Millisecond}
		r.Answer(upstream)
		p := r.startExample("open-meteo.yaml")
		town := func(cells int) []answer {
			return together(2*cells, func(i int) answer {
				return p.get(fake.Forecast(50.001+float64(i%cells)*0.02, 8.682127), "Stagger-Device", numbered(i))
			})
		}
		town(400) // more than a minute's quota
		time.Sleep(2 * time.Minute)
		for _, a := range town(400) {
			a.want(200, `"longitude":8.68,`)
		}
		r.wantCalls(400)
		if n := upstream.Refused(); n > 0 {
			r.Errorf("the upstream refused %d calls", n)
		}

		time.Sleep(3 * time.Hour)
		r.Answer(http.HandlerFunc(fake.BrokenForecast))
		for _, a := range town(10) {
			if a.status != 200 || !json.Valid([]byte(a.body)) {
				r.Fatalf("got %d %q, want the last good forecast", a.status, a.body)
			}
		}
		p.get(fake.Forecast(10, 10)).want(502, "not the JSON")
	})
}

func TestRMVExampleCarriesATenMinuteOutage(t *testing.T) {
	key := os.Getenv("RMV_ACCESS_ID")
	for name, fail := range map[string]func(*rig){
		"down":  (*rig).goDown,
		"quota": func(r *rig) { r.Answer(fake.RMV{Key: key, Exhausted: true}) },
	} {
		t.Run(name, func(t *testing.T) {
			virtual(t, func(r *rig) {
				r.Answer(fake.RMV{Key: key})
				p := r.startExample("rmv.yaml")
				board := func(stop string) answer {
					return p.get("/hapi/departureBoard?accessId=old&id=" + stop + "&format=json&time=" + time.Now().Add(5*time.Minute).Format("15:04"))
				}
				board("3000010").want(200, `"time":"`)
				if a := board("").want(400, "API_PARAM"); strings.Contains(a.body, key) {
					r.Errorf("the error shows the key: %s", a.body)
				}
				time.Sleep(3 * time.Minute) // the device's last wake before the outage

				fail(r)
				for range 11 {
					board("3000010").want(200, `"stop":"3000010"`)
					board("3000011").wantHeader("Content-Type", "text/plain; charset=utf-8")
					time.Sleep(time.Minute)
				}

				r.down.Store(false)
				r.Answer(fake.RMV{Key: key})
				time.Sleep(5 * time.Minute)
				board("3000010").want(200, time.Now().Add(5*time.Minute).Format("15:04"))
			})
		})
	}
}
