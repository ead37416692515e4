package pace_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stagger/stagger/internal/pace"
)

var noon = time.Date(2026, 5, 4, 12, 0, 0, 0, time.UTC)

func TestNapsEndAtDueWithTheOddPartFirst(t *testing.T) {
	a := pace.Alarm{Due: noon.Add(130 * time.Second)}
	var naps []time.Duration
	for now := noon; a.Check(now, 0, 1) == pace.Early; now = now.Add(a.Nap(now)) {
		naps = append(naps, a.Nap(now))
	}
	if want := []time.Duration{10 * time.Second, time.Minute, time.Minute}; !slices.Equal(naps, want) || a.Misses != 0 {
		t.Errorf("naps %v and %d misses, want %v and none", naps, a.Misses, want)
	}
}

func TestOnlyMissesInARowCount(t *testing.T) {
	a := pace.Alarm{Due: noon}
	var got []pace.Verdict
	for _, late := range []time.Duration{2, 1, 2, -1, 2, 2, 2} {
		got = append(got, a.Check(noon.Add(late*time.Second), time.Second, 2))
	}
	if want := []pace.Verdict{pace.Missed, pace.Start, pace.Missed, pace.Early, pace.Missed, pace.Start, pace.Missed}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestKeepWaitFollowsAStepBackOnce(t *testing.T) {
	for step, want := range map[time.Duration]time.Duration{time.Hour: 0, -time.Second: 0, -time.Hour: time.Hour} {
		a := pace.Alarm{Due: noon, Reached: noon}
		back := a.KeepWait(noon.Add(step), time.Second) + a.KeepWait(noon.Add(step), time.Second)
		if back != want || noon.Sub(a.Due) != want {
			t.Errorf("a step of %v: moved by %v to %v, want by %v", step, back, a.Due, want)
		}
	}
}
