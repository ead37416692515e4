package admit_test

import (
	"testing"
	"time"

	"github.com/stagger/stagger/admit"
	"github.com/stagger/stagger/internal/load"
)

func TestQueueKeepsALineForEachOpening(t *testing.T) {
	var q admit.Queue
	for i := range time.Duration(100) {
		for _, pause := range []time.Duration{24 * time.Hour, time.Second, time.Minute} {
			opens := start.Add(pause)
			wobble := -i % 2 * time.Millisecond
			if got, want := q.Book(opens.Add(wobble), 10, time.Minute).Sub(opens), i*100*time.Millisecond; got != want {
				t.Fatalf("caller %d after a pause of %v: booked %v later, want %v", i, pause, got, want)
			}
		}
	}
}

func TestQueueFollowsAnOpeningThatMoves(t *testing.T) {
	var q admit.Queue
	for i := range time.Duration(100) {
		if got := q.Book(start.Add(i*time.Second), 0.5, time.Hour).Sub(start); got != 2*i*time.Second {
			t.Fatalf("caller %d is booked at %v", i, got)
		}
	}
	if later := start.Add(time.Hour); !q.Book(later, 0.5, time.Hour).Equal(later) {
		t.Error("a caller waits behind a line that has ended")
	}
}

func TestFullQueueSpreadsOverItsSpan(t *testing.T) {
	var q admit.Queue
	series := load.NewSeries(time.Hour)
	for range 6000 {
		series.Add(q.Book(start, 10, time.Minute).Sub(start))
	}
	if peak, _ := series.Peak(); peak > 105 || series[61:].Total() > 0 {
		t.Errorf("peak %d, and %d past the span", peak, series[61:].Total())
	}
}
