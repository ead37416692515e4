package load_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stagger/stagger/internal/load"
)

func TestSeries(t *testing.T) {
	s := load.NewSeries(3500 * time.Millisecond)
	for _, ms := range []time.Duration{999, 1000, 1999, 3400} {
		s.Add(ms * time.Millisecond)
	}
	s.Merge(load.Series{0, 0, 2})
	if count, second := s.Peak(); count != 2 || second != 1 || s.Total() != 6 {
		t.Errorf("%v: peak %d at %d, total %d", s, count, second, s.Total())
	}
}

func TestFloor(t *testing.T) {
	for _, c := range []struct {
		members int
		window  time.Duration
		want    int
	}{{2000, 5 * time.Minute, 7}, {3000, 5 * time.Minute, 10}, {1, time.Hour, 1}, {9, 0, 9}, {9, time.Millisecond, 9}, {10, 2500 * time.Millisecond, 4}} {
		if got := load.Floor(c.members, c.window); got != c.want {
			t.Errorf("Floor(%d, %v) = %d, want %d", c.members, c.window, got, c.want)
		}
	}
}

func TestOverlapAgreesWithCounting(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 200 {
		starts, busy := make([]time.Duration, random.IntN(40)), time.Duration(1+random.IntN(30))
		var running [100]int
		for i := range starts {
			starts[i] = time.Duration(random.IntN(60))
			for at := range busy {
				running[starts[i]+at]++
			}
		}
		slices.Sort(starts)
		if got, want := load.Overlap(starts, busy), slices.Max(running[:]); got != want {
			t.Fatalf("Overlap(%d, %d) = %d, want %d", starts, busy, got, want)
		}
	}
}
