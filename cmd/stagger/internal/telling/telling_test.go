package telling_test

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/stagger/stagger/cmd/stagger/internal/cause"
	"github.com/stagger/stagger/cmd/stagger/internal/finding"
	"github.com/stagger/stagger/cmd/stagger/internal/finding/findingtest"
	"github.com/stagger/stagger/cmd/stagger/internal/logs"
	"github.com/stagger/stagger/cmd/stagger/internal/telling"
)

// opening returns the report up to its first chart, on one line, and checks that
// the rest and the JSON can be written.
func opening(t *testing.T, input logs.Input) string {
	t.Helper()
	input.Sources = []logs.Source{{Name: "input"}}
	a := telling.Analysis{Input: &input, Job: "poll"}
	if input.Log != nil {
		a.Case = cause.Diagnose(finding.InLog(input.Log, a.Job))
	} else {
		a.Case = cause.Diagnose(finding.InSeries(input.Series))
	}
	var out strings.Builder
	if err := a.Document().WriteText(&out, 80); err != nil {
		t.Fatal(err)
	}
	if err := json.NewEncoder(io.Discard).Encode(a.Object()); err != nil {
		t.Fatal(err)
	}
	text, _, _ := strings.Cut(out.String(), "All load:")
	return strings.Join(strings.Fields(text), " ")
}

func TestOpensWithTheFixOfItsCauseAndNoOther(t *testing.T) {
	fixes := map[string]string{
		"timer": "its own slot. Wrap", "schedule": "stagger cron PATH --spread", "controller": "stagger.RequeueAfter(",
		"expiry": "refresh.New(", "retries": "retry.Policy{}.Do(", "restart": "stagger.FirstWithin(",
	}
	for _, drawn := range findingtest.Causes {
		text := opening(t, logs.Input{Log: findingtest.WithCause(1, drawn, 200).Log()})
		for name, fix := range fixes {
			if !strings.HasPrefix(text, "Found") || strings.Contains(text, fix) != (name == drawn) {
				t.Errorf("%s, on the fix for %s: %s", drawn, name, text)
			}
		}
	}
}

func TestDevicesGetTheHeader(t *testing.T) {
	traffic := findingtest.New(1, 6*3600)
	for i := range 12 * 40 {
		traffic.Request(float64(i/40)*1800+traffic.Between(0, 2), fmt.Sprintf("a4:cf:12:00:00:%02x", i%40), "/")
	}
	if text := opening(t, logs.Input{Log: traffic.Log()}); !strings.Contains(text, "stagger.h") || strings.Contains(text, "stagger.Every") {
		t.Error(text)
	}
}

func TestASeriesGetsTheNextQueryOrNothing(t *testing.T) {
	for height, want := range map[float64]string{250: "Nothing to fix: load spikes every 1d", 900: "One series cannot show who."} {
		g := findingtest.NewGraph(2, 300, 14*288, 0)
		g.Each(func(at, _ float64) float64 { return 300 - 200*math.Cos(2*math.Pi*at/86400) })
		g.Noise(0.02)
		g.Repeat(600, 86400, 60, height)
		if text := opening(t, logs.Input{Series: g.Set()}); !strings.Contains(text, want) || strings.Contains(text, "stagger run") {
			t.Errorf("a nightly job of %v: %s", height, text)
		}
	}
}

func TestAnyMixOfTimersCanBeTold(t *testing.T) {
	for seed := range uint64(100) {
		traffic := findingtest.New(seed, 0)
		traffic.Span, traffic.WholeSeconds, traffic.Unnamed = traffic.Scale(5, 1e5), seed%2 == 0, seed%5 == 0
		traffic.Steady(int(traffic.Scale(1, 500)), traffic.Visitors(50))
		for range traffic.IntN(4) {
			period := traffic.Span / traffic.Scale(2, 40)
			traffic.Herd(findingtest.Timer{
				Name: fmt.Sprint("fleet", traffic.IntN(2)), Clients: int(traffic.Scale(1, 60)), Period: period, First: traffic.Between(0, traffic.Span/2),
				Jitter: period * traffic.Scale(1e-4, 0.6), Miss: traffic.Between(0, 0.5), Renamed: traffic.IntN(4) == 0, Extra: traffic.IntN(30),
			})
		}
		if text := opening(t, logs.Input{Log: traffic.Log()}); strings.Contains(text, "NaN") || strings.Contains(text, "%!") {
			t.Errorf("seed %d: %s", seed, text)
		}
	}
}
