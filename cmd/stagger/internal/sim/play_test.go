package sim

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"
)

func TestCancellingStopsInsideOneMachine(t *testing.T) {
	f := Fleet{Machines: 1, Period: time.Millisecond, Duration: time.Hour}
	for _, s := range DefaultStrategies(f.Period) {
		ctx, cancel := context.WithCancel(t.Context())
		play := func(machine int, random *rand.PCG, recorder *Recorder) {
			for cancel(); !recorder.Stopped(); {
				runtime.Gosched()
			}
			s.player(f)(machine, random, recorder)
		}
		r, err := Experiment{Members: 1, Duration: f.Duration, Play: play}.Measure(ctx, func(float64) {})
		if !errors.Is(err, context.Canceled) || r.Load.Total() > 0 {
			t.Errorf("%s: %d runs after the cancellation, error %v", s.name, r.Load.Total(), err)
		}
	}
}
