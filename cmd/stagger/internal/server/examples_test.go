package server_test

import (
	"encoding/json"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/server/config"
	"github.com/stagger/stagger/internal/fake"
	"github.com/stagger/stagger/proxy"
)

const rmvKey = "rmv-0123-4567"

// An example is a file of examples/, running before an upstream that is reached
// without a network, whatever its host.
type example struct {
	*testing.T
	*fake.Recorder
	proxy *proxy.Proxy
	down  atomic.Bool
}

func runExample(t *testing.T, name string, upstream http.Handler, test func(*example)) {
	t.Setenv("RMV_ACCESS_ID", rmvKey)
	file, err := config.Load("../../../../examples/"+name, func(c *config.Config) { c.Store = "memory" })
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		e, c := &example{T: t, Recorder: fake.Record(upstream)}, file.Proxy()
		c.Logger = slog.New(slog.DiscardHandler)
		for name, u := range c.Upstreams {
			u.Transport = e
			c.Upstreams[name] = u
		}
		if e.proxy, err = proxy.New(c); err != nil {
			t.Fatal(err)
		}
		defer e.proxy.Close()
		test(e)
	})
}

func (e *example) RoundTrip(r *http.Request) (*http.Response, error) {
	if e.down.Load() {
		return nil, &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
	}
	return fake.Transport(e.Recorder).RoundTrip(r)
}

func (e *example) get(target string, header ...string) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, target, nil)
	for pair := range slices.Chunk(header, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	e.proxy.ServeHTTP(w, r)
	return w
}

func (e *example) want(w *httptest.ResponseRecorder, status int, body string) {
	e.Helper()
	if w.Code != status || !strings.Contains(w.Body.String(), body) {
		e.Errorf("got %d %.200q, want %d with %q", w.Code, w.Body, status, body)
	}
}

func onlyAnError(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write([]byte(`{"serverVersion":"2.52.0","errorCode":"INT_ERR"}`))
}

func TestOpenMeteoExample(t *testing.T) {
	upstream := &fake.OpenMeteo{Delay: 20 * time.Millisecond}
	runExample(t, "open-meteo.yaml", upstream, func(e *example) {
		town := func(cells int) []*httptest.ResponseRecorder {
			answers := make([]*httptest.ResponseRecorder, 2*cells)
			var wg sync.WaitGroup
			for i := range answers {
				wg.Go(func() {
					answers[i] = e.get(fake.Forecast(50.001+float64(i%cells)*0.02, 8.682127), "Stagger-Device", strconv.Itoa(i))
				})
			}
			wg.Wait()
			return answers
		}
		town(400) // more than a minute's quota
		time.Sleep(2 * time.Minute)
		for _, w := range town(400) {
			e.want(w, 200, `"longitude":8.68,`)
		}
		// Pacing may let a neighbour's answer stand in for the last few cells.
		if calls, refused := len(e.Calls()), upstream.Refused(); calls < 390 || calls > 400 || refused > 0 {
			e.Errorf("the upstream got %d calls and refused %d, want about 400 and none", calls, refused)
		}

		time.Sleep(3 * time.Hour)
		e.Answer(http.HandlerFunc(fake.BrokenForecast))
		for _, w := range town(10) {
			if w.Code != 200 || !json.Valid(w.Body.Bytes()) {
				e.Fatalf("got %d %q, want the last good forecast", w.Code, w.Body)
			}
		}
		e.want(e.get(fake.Forecast(10, 10)), 502, "not the JSON")

		time.Sleep(10 * time.Minute)
		e.Answer(fake.Status(200, "Content-Type", "text/html"))
		e.want(town(1)[0], 200, "latitude")
		e.want(e.get(fake.Forecast(20, 20)), 502, "a web page")

		time.Sleep(10 * time.Minute)
		e.Answer(http.HandlerFunc(onlyAnError))
		e.want(town(1)[0], 200, "latitude")
	})
}

func sleepUntil(t *testing.T, moment string) {
	at, err := time.ParseInLocation("2006-01-02 15:04", moment, fake.Berlin)
	if err != nil {
		t.Fatal(err)
	}
	time.Sleep(time.Until(at))
}

func TestOpenMeteoExampleServesNoOtherDay(t *testing.T) {
	runExample(t, "open-meteo.yaml", &fake.OpenMeteo{}, func(e *example) {
		home, nextDoor := fake.Forecast(50.11, 8.68), fake.Forecast(50.15, 8.68)
		sleepUntil(e.T, "2000-06-10 22:20")
		e.want(e.get(home), 200, "2000-06-10")
		e.down.Store(true)
		sleepUntil(e.T, "2000-06-10 23:59")
		e.want(e.get(nextDoor), 200, "2000-06-10")
		sleepUntil(e.T, "2000-06-11 00:00")
		e.want(e.get(home), 502, "")
		e.want(e.get(nextDoor), 502, "")

		e.down.Store(false)
		sleepUntil(e.T, "2000-06-11 23:55")
		if got := e.get(home).Header().Get("Cache-Control"); got != "max-age=300" {
			e.Errorf("five minutes before midnight, Cache-Control is %q", got)
		}
		sleepUntil(e.T, "2000-06-12 00:01")
		e.want(e.get(home), 200, "2000-06-12")

		w := e.get(fake.Forecast(91, 8))
		if e.want(w, 400, "Latitude"); json.Valid(w.Body.Bytes()) || !strings.HasPrefix(w.Header().Get("Content-Type"), "text/plain") {
			e.Errorf("firmware would take %q for weather", w.Body)
		}
	})
}

// wantBoard asks for a board, and compares it with the one that the upstream had
// for a query when the copy was made.
func (e *example) wantBoard(api fake.RMV, target, query string) {
	e.Helper()
	w := e.get(target)
	var got struct {
		Departure []struct{ Direction string }
		PlanRtTs  time.Time
	}
	if err := json.Unmarshal(w.Body.Bytes(), &got); err != nil || w.Code != 200 {
		e.Fatalf("%s at %v: got %d %.100q", target, time.Now().In(fake.Berlin), w.Code, w.Body)
	}
	values, _ := url.ParseQuery(query)
	want := api.Departures(values, got.PlanRtTs)
	if !slices.EqualFunc(got.Departure, want, func(g struct{ Direction string }, w fake.Departure) bool { return g.Direction == w.Direction }) {
		e.Fatalf("%s at %v:\n got %v\nwant %v", target, time.Now().In(fake.Berlin), got.Departure, want)
	}
}

// wake has displays at some stops ask for their boards, with walks of up to 15
// minutes. Each means the day on which its walk ends.
func (e *example) wake(api fake.RMV, stops int) {
	e.Helper()
	for stop := range stops {
		for _, walk := range []time.Duration{7, 15, 0, 3} {
			from := time.Now().Add(walk * time.Minute).In(fake.Berlin)
			target := fake.Board(strconv.Itoa(stop), from)
			_, query, _ := strings.Cut(target, "?")
			e.wantBoard(api, target, query+"&date="+from.Format(time.DateOnly))
		}
	}
}

func TestRMVExampleGivesEachDisplayItsOwnBoard(t *testing.T) {
	const stops, minutes = 24, 30
	for _, c := range []struct {
		name, start string
		mostRows    int
		shared      bool
	}{
		{"by day", "2000-06-10 08:00", 0, true},
		{"across midnight", "2000-06-10 23:40", 0, true},
		{"from an upstream that cuts boards short", "2000-06-10 08:00", 30, false},
		{"as summer time starts", "2000-03-26 01:40", 0, false},
		{"as summer time ends", "2000-10-29 01:40", 0, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			api := fake.RMV{Key: rmvKey, Lean: true, MostRows: c.mostRows}
			runExample(t, "rmv.yaml", api, func(e *example) {
				sleepUntil(e.T, c.start)
				for range minutes / 3 {
					e.wake(api, stops)
					time.Sleep(3 * time.Minute)
				}
				if calls := len(e.Calls()); c.shared && calls != stops*minutes/3 {
					e.Errorf("the upstream got %d calls, want one for each stop and wake", calls)
				}
			})
		})
	}
}

func TestRMVExampleAnswersOtherQuestionsToo(t *testing.T) {
	api := fake.RMV{Key: rmvKey, Lean: true}
	runExample(t, "rmv.yaml", api, func(e *example) {
		sleepUntil(e.T, "2000-06-10 08:00")
		for stop := range 24 {
			for _, question := range []string{
				"time=00:05", "time=23:55", "time=00:00", "time=17:00&date=2000-06-12", "time=16:50&date=2000-06-12", "time=17:00",
				"time=08:05", "", "maxJourneys=3", "time=08:10&duration=600", "time=08:10&maxJourneys=-1", "date=2000-06-11", "time=07:30",
			} {
				query := "id=" + strconv.Itoa(stop) + "&" + question
				e.wantBoard(api, "/hapi/departureBoard?"+query, query)
			}
		}
	})
}

func TestRMVExampleAsksAgainWhenATimeMeansAnotherDay(t *testing.T) {
	api := fake.RMV{Key: rmvKey, Lean: true}
	runExample(t, "rmv.yaml", api, func(e *example) {
		const query = "id=1&time=08:00&maxJourneys=-1" // which shares no board
		sleepUntil(e.T, "2000-06-10 23:59")
		e.wantBoard(api, "/hapi/departureBoard?"+query, query)
		sleepUntil(e.T, "2000-06-11 00:01")
		e.down.Store(true)
		e.want(e.get("/hapi/departureBoard?"+query), 502, "")
	})
}

func TestRMVExampleCarriesATenMinuteOutage(t *testing.T) {
	for name, fail := range map[string]func(*example){
		"down":                     func(e *example) { e.down.Store(true) },
		"quota":                    func(e *example) { e.Answer(fake.RMV{Key: rmvKey, Exhausted: true}) },
		"a maintenance page":       func(e *example) { e.Answer(fake.Status(200, "Content-Type", "text/html")) },
		"a 200 with only an error": func(e *example) { e.Answer(http.HandlerFunc(onlyAnError)) },
	} {
		t.Run(name, func(t *testing.T) {
			api := fake.RMV{Key: rmvKey, Lean: true}
			runExample(t, "rmv.yaml", api, func(e *example) {
				sleepUntil(e.T, "2000-06-10 23:50")
				trip := func() *httptest.ResponseRecorder {
					return e.get("/hapi/trip?originId=1&destId=2&time=" + time.Now().In(fake.Berlin).Format("15:04"))
				}
				e.wake(api, 12)
				e.want(trip(), 200, "23:50")
				const fromNow = "/hapi/departureBoard?id=1&maxJourneys=-1" // which shares no board
				e.want(e.get(fromNow), 200, "Departure")
				time.Sleep(3 * time.Minute) // the displays' last wake before the outage

				fail(e)
				for range 11 {
					e.wake(api, 12)
					for _, w := range []*httptest.ResponseRecorder{e.get(fake.Board("unknown", time.Now())), trip(), e.get(fromNow)} {
						if w.Code < 500 || json.Valid(w.Body.Bytes()) {
							e.Errorf("a question with no copy got %d %.100q", w.Code, w.Body)
						}
					}
					time.Sleep(time.Minute)
				}

				e.down.Store(false)
				e.Answer(api)
				time.Sleep(5 * time.Minute)
				e.want(e.get(fake.Board("1", time.Now())), 200, time.Now().In(fake.Berlin).Format(`"planRtTs":"2006-01-02T15:04`))
			})
		})
	}
}

func TestRMVExampleServesAllOfADisplaysCalls(t *testing.T) {
	runExample(t, "rmv.yaml", fake.RMV{Key: rmvKey}, func(e *example) {
		for target, part := range map[string]string{
			fake.Board("3000010", time.Now()):           `"Product":[{"line":"S8","catOut":"S"}]`,
			"/hapi/trip?originId=1&destId=2&time=08:00": `"Origin":{"time":"08:00:00","rtTime":"08:00:00","track":"2"}`,
		} {
			w := e.get(target)
			if e.want(w, 200, part); w.Body.Len() > 5000 {
				e.Errorf("%s is %d bytes", target, w.Body.Len())
			}
		}
		e.want(e.get("/hapi/location.name?id=1"), 200, "Notes")
		e.want(e.get("/hapi/location.nearbystops?id=1"), 200, "Notes")
		for _, call := range []string{"departureBoard", "trip", "location.name", "location.nearbystops"} {
			w := e.get("/hapi/" + call)
			if e.want(w, 400, "API_PARAM"); strings.Contains(w.Body.String(), rmvKey) {
				e.Errorf("the error shows the key: %s", w.Body)
			}
		}
		e.want(e.get("/hapi/journeyDetail?id=1"), 404, "")
	})
}
