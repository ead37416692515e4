package findingtest

import (
	"fmt"
	"math"
)

// Causes are those that [WithCause] can draw.
var Causes = []string{"timer", "schedule", "controller", "expiry", "retries", "restart"}

// WithCause draws a log in which from 20 to most clients, objects or callers make
// a herd of one cause, among up to five times as much other traffic.
func WithCause(seed uint64, cause string, most int) *Traffic {
	t := New(seed, 0)
	t.WholeSeconds = t.IntN(2) == 0
	size, period := int(t.Scale(20, float64(most))), []float64{60, 180, 300, 600, 900, 3600}[t.IntN(6)]
	t.Span = period * math.Floor(t.Between(6, 16))
	width := t.Scale(0.2, min(period/20, float64(size)/8))
	switch cause {
	case "timer":
		t.Herd(Timer{Name: "node", Clients: size, Period: period, First: t.Float64() * period, Jitter: width, Extra: t.IntN(3)})
	case "schedule":
		t.StartAtMidnight()
		t.Herd(Timer{Name: "job", Clients: size, Period: period, First: t.Between(0, min(period/30, 10)), Jitter: width, Renamed: t.IntN(2) == 0})
	case "controller":
		replicas := 1 + t.IntN(3)
		for at := t.Float64() * period; at < t.Span; at += period {
			for object := range size {
				t.Request(at+t.Float64()*width, fmt.Sprint("controller-", object%replicas), fmt.Sprint("/objects/", object))
			}
		}
	case "expiry":
		servers, load := t.Pool("app", 1+t.IntN(4)), t.Scale(0.1, 2)
		for at := t.Float64() * period; at < t.Span; at += period + load {
			for range size {
				t.Request(at+t.Float64()*load, servers(), "/config")
			}
		}
	case "retries":
		t.Span = t.Between(1800, 7200)
		began, first, factor, jitter := t.Between(0.1, 0.6)*t.Span, t.Scale(1, 5), t.Between(1.5, 3), t.Between(0, 0.2)
		attempts, longest := 5+t.IntN(6), []float64{60, 120, 300}[t.IntN(3)]
		for client := range size {
			at, wait := began+t.Float64(), first
			for range attempts {
				t.Request(at, fmt.Sprint("agent-", client), "/connect")
				at, wait = at+wait*(1+jitter*t.Between(-1, 1)), min(wait*factor, longest)
			}
		}
	case "restart":
		t.Span = t.Between(1800, 7200)
		began := t.Between(0.1, 0.9) * t.Span
		for client := range size {
			t.Request(began+t.Float64()*width, fmt.Sprint("agent-", client), "/connect")
		}
	}
	// Other traffic that is busier than the burst itself would leave no herd to speak of.
	others := min(t.Between(0.5, 5)*float64(max(t.requests.Len(), 2000)), t.Span*float64(size)/max(width, 2)/5)
	crowd := []Crowd{t.Visitors(50_000), t.Pool("user", 500)}[t.IntN(2)]
	if t.IntN(3) == 0 {
		t.Sessions(int(others), crowd)
	} else {
		t.Steady(int(others), crowd)
	}
	return t
}
