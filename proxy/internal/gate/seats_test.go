package gate

import (
	"testing"
	"time"
)

func TestSeatIsHeldOnlyWhileTheOthersLeaveIt(t *testing.T) {
	for _, c := range []struct {
		name          string
		configured    int
		counted, live int64
		away          time.Duration
		want          bool
	}{
		{"configured", 3, 3, 3, 24 * time.Hour, true},
		{"counted", 1, 3, 3, time.Minute, true},
		{"counted and forgotten", 1, 3, 3, forgetAfter, false},
		{"not yet seen by the others", 1, 1, 2, 0, false},
	} {
		s := seats{configured: c.configured}
		s.update(c.counted, c.live)
		if got := s.held(c.away); got != c.want {
			t.Errorf("%s: held is %t", c.name, got)
		}
	}
}

func TestSeatsAreRecalledUntilAllAreBack(t *testing.T) {
	s, now := seats{configured: 1}, time.Now()
	s.update(3, 3)
	s.recall(now)
	s.update(3, 2)
	if soon, late := s.least(now), s.least(now.Add(forgetAfter)); soon != 3 || late != 1 {
		t.Errorf("with one missing there are %d seats and later %d, want 3 and 1", soon, late)
	}
	if s.update(3, 3); s.least(now) != 1 {
		t.Error("the count is not left to Redis once all are back")
	}
}
