package units_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stagger/stagger/internal/units"
)

func TestDurations(t *testing.T) {
	for _, c := range []struct {
		text, written string
		want          time.Duration
	}{
		{"90s", "1m30s", 90 * time.Second},
		{" 300 ", "5m", 5 * time.Minute},
		{"0.25", "250ms", 250 * time.Millisecond},
		{"1h30m", "1h30m", 90 * time.Minute},
		{"1.5d", "1d12h", 36 * time.Hour},
		{"1w2d3h", "9d3h", 9*units.Day + 3*time.Hour},
		{"30d", "30d", 30 * units.Day},
		{"61.5s", "1m1.5s", 61500 * time.Millisecond},
		{"0", "0s", 0},
	} {
		got, err := units.ParseDuration(c.text)
		if err != nil || got != c.want || units.FormatDuration(got) != c.written {
			t.Errorf("%q reads as %v (%v), and is written %q", c.text, got, err, units.FormatDuration(got))
		}
	}
	for _, text := range []string{"", "-5s", "-1", "5 min", "1M", "NaN", "1e3", "999999999d"} {
		if got, err := units.ParseDuration(text); err == nil {
			t.Errorf("%q reads as %v, want an error", text, got)
		}
	}
}

func TestLimits(t *testing.T) {
	got, err := units.ParseLimits("50/s, 100/10s,10000/d")
	if want := []units.Limit{{Count: 50, Per: time.Second}, {Count: 100, Per: 10 * time.Second}, {Count: 10000, Per: units.Day}}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
	for _, text := range []string{"", "50", "0/s", "-1/s", "5/0s", "5/x", "1.5/s", "50/s,"} {
		if got, err := units.ParseLimits(text); err == nil {
			t.Errorf("%q reads as %v, want an error", text, got)
		}
	}
}

func FuzzLimitsRoundTrip(f *testing.F) {
	f.Add("50/s,600/1m,3/1h30m0.5s,1/7d")
	f.Fuzz(func(t *testing.T, text string) {
		limits, _ := units.ParseLimits(text)
		for _, limit := range limits {
			again, err := units.ParseLimits(limit.String())
			if err != nil || again[0].Count != limit.Count || (again[0].Per-limit.Per).Abs() > 1 {
				t.Errorf("%q is written %q, which reads as %v, %v", text, limit, again, err)
			}
		}
	})
}
