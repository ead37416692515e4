package stagger_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stagger/stagger"
)

func TestNextIgnoresWhenTheProcessStarted(t *testing.T) {
	s := stagger.Schedule{Period: time.Minute, Phase: stagger.Nth(10, 60)}
	got := s.Next(time.Date(2026, 5, 4, 11, 0, 21, 0, time.UTC))
	if want := time.Date(2026, 5, 4, 11, 1, 10, 0, time.UTC); !got.Equal(want) {
		t.Errorf("Next = %v, want %v", got, want)
	}
}

func TestNextFindsEverySlotOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 5000 {
		s := stagger.Schedule{Period: 1 + time.Duration(random.Int64N(1<<random.IntN(56))), Phase: stagger.Phase(random.Uint64())}
		s.Window = 1 + time.Duration(random.Int64N(int64(s.Period)))
		after := time.Unix(0, random.Int64N(4e18)-2e18) // 1906 to 2033
		next := s.Next(after)
		if wait := next.Sub(after); wait <= 0 || wait > s.Period {
			t.Fatalf("%+v: waits %v", s, wait)
		}
		if (time.Duration(next.UnixNano())-s.Phase.Offset(s.Window))%s.Period != 0 {
			t.Fatalf("%+v: %v is no slot", s, next)
		}
		if !s.Next(next).Equal(next.Add(s.Period)) || !s.Next(next.Add(-1)).Equal(next) {
			t.Fatalf("%+v: wrong beside the slot %v", s, next)
		}
	}
}

func TestNextAtFarDates(t *testing.T) {
	s := stagger.Schedule{Period: time.Hour, Phase: stagger.Nth(1, 4)}
	for _, after := range []time.Time{{}, time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)} {
		if got := s.Next(after).Sub(after); got != 15*time.Minute {
			t.Errorf("after %v: waits %v, want 15m", after, got)
		}
	}
}
