package findingtest

import (
	"math"
	"slices"

	"github.com/stagger/stagger/cmd/stagger/internal/finding"
)

// WithHerd draws a log with one herd: a period from 10 s to an hour, 50 to
// most clients, a burst up to a tenth of the period wide, six cycles or more,
// and up to ten times as much other traffic. One draw in three of each of
// these is at its hardest.
func WithHerd(seed uint64, most int) (*Traffic, Timer) {
	t := New(seed, 0)
	hardest := func(hard, other float64) float64 {
		if t.IntN(3) == 0 {
			return hard
		}
		return other
	}
	timer := Timer{Name: "node", Clients: int(hardest(50, t.Scale(50, float64(most)))), Period: t.Scale(10, 3600)}
	if t.IntN(2) == 0 {
		timer.Period = []float64{10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600}[t.IntN(10)]
	}
	cycles := math.Floor(hardest(6, t.Scale(6, 30)))
	width := timer.Period * hardest(0.1, t.Scale(0.001, 0.1))
	timer.First, t.Span = t.Float64()*(timer.Period-width), cycles*timer.Period
	switch t.IntN(3) {
	case 0:
		timer.Width = width
	case 1:
		timer.Jitter = width
	default:
		timer.Width, timer.Walk = width/2, width/8/math.Sqrt(cycles)
	}
	timer.Miss, timer.Late, timer.Extra = hardest(0.2, 0), hardest(0.3, 0), int(hardest(3, 0))
	t.WholeSeconds, t.Unnamed = t.IntN(2) == 0, t.IntN(4) == 0
	t.Herd(timer)

	others := int(float64(t.requests.Len()) * hardest(10, t.Between(0, 10)))
	crowd := []Crowd{t.Visitors(50_000), t.Pool("user", 500), t.Pool("node", 3*timer.Clients)}[t.IntN(3)]
	switch t.IntN(4) {
	case 0:
		t.Sessions(others, crowd)
	case 1:
		t.Bursts(others/5, 1+int(cycles)/2, timer.Period/5, crowd)
		t.Steady(others*4/5, crowd)
	default:
		t.Steady(others, crowd)
	}
	return t, timer
}

// WithoutHerd draws a log that has no herd, and names its kind. Size bounds a
// fleet's clients, and a twentieth of the other requests.
func WithoutHerd(seed uint64, size int) (t *Traffic, kind string) {
	t = New(seed, 0)
	t.Span, t.WholeSeconds, t.Unnamed = t.Scale(600, 86400), t.IntN(2) == 0, t.IntN(4) == 0
	requests := int(t.Scale(1000, 20*float64(size)))
	crowd := []Crowd{t.Visitors(50_000), t.Pool("user", 100), t.Pool("user", 2000)}[t.IntN(3)]
	fleet := Timer{Name: "node", Clients: int(t.Scale(50, float64(size))), Period: t.Scale(10, 3600), Extra: 3 * t.IntN(2)}
	if t.IntN(2) == 0 {
		fleet.Period, fleet.Jitter = math.Round(fleet.Period/10)*10, t.Float64()
	}
	kind = []string{"steady", "sessions", "bursty", "daily", "poller", "hashed", "numbered"}[seed%7]
	switch kind {
	case "steady":
		t.Steady(requests, crowd)
	case "sessions":
		t.Sessions(requests, crowd)
	case "bursty":
		t.Bursts(requests/2, int(t.Scale(4, 100)), t.Scale(1, 60), crowd)
		t.Steady(requests/2*t.IntN(2), crowd)
	case "daily":
		t.Span = 86400 * t.Between(2, 14)
		t.Daily(requests, t.Scale(1, 6), crowd)
	case "poller":
		poller := Timer{Name: "poller", Clients: 1, Period: t.Scale(1, 300)}
		if !t.Unnamed { // without names, its bursts would be a herd's
			poller.Extra = int(min(poller.Period, 100))
		}
		t.Herd(poller)
		t.Steady(requests/4, crowd)
	case "hashed":
		t.Span = fleet.Period * t.Scale(6, 30)
		t.Hashed(fleet)
		t.Steady(requests*t.IntN(2), crowd)
	case "numbered":
		t.Span = fleet.Period * t.Scale(6, 30)
		t.Numbered(fleet)
		t.Steady(requests*t.IntN(2), crowd)
	}
	return t, kind
}

// FalseAlarm reports whether a log of [WithoutHerd] was found to have one. The
// bursts of its poller are real, if they are put down to the poller alone.
func FalseAlarm(r finding.Result) bool {
	return slices.ContainsFunc(r.Herds, func(h finding.Herd) bool { return !slices.Equal(h.Senders, []string{"poller-0"}) })
}
