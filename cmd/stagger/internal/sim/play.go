package sim

import (
	"math/bits"
	"math/rand/v2"
	"time"

	"github.com/stagger/stagger"
	"github.com/stagger/stagger/cmd/stagger/internal/offsets"
)

// player returns the function that plays one machine under the strategy.
//
// Each machine is followed to its first run past the end. That run adds no
// load, but leaving its gap out would bias the mean period towards short gaps.
func (s Strategy) player(f Fleet) func(machine int, random *rand.PCG, recorder *Recorder) {
	switch s.kind {
	case walk:
		return jitter{f.Period - s.span, time.Second, uint64(2 * s.span / time.Second), f.Duration}.play
	case add:
		return jitter{f.Period, time.Nanosecond, uint64(s.span), f.Duration}.play
	}
	epoch := time.Unix(0, 0)
	return func(machine int, random *rand.PCG, recorder *Recorder) {
		schedule := stagger.Schedule{Period: f.Period, Window: s.span}
		switch s.kind {
		case once:
			schedule.Phase = stagger.Phase(random.Uint64())
		case hashed:
			schedule.Phase = offsets.HashPhase(f.name(machine), f.Job)
		case staggered:
			schedule.Phase = stagger.PhaseOf(f.name(machine), f.Job)
		case balanced:
			schedule.Phase = stagger.Nth(machine, f.Machines)
		}
		// A schedule's slots are exactly one period apart, so the first gives the rest.
		repeat(schedule.Next(epoch).Sub(epoch), f.Period, f.Duration, recorder)
	}
}

func repeat(first, period, end time.Duration, recorder *Recorder) {
	series, at, gaps := recorder.Load, first, 0
	for ; at <= end && !recorder.Stopped(); at += period {
		series.Add(at)
		gaps++
	}
	recorder.Member(first, at, gaps, period)
}

// jitter sleeps for the shortest time plus a random number of steps.
type jitter struct {
	shortest, step time.Duration
	choices        uint64
	end            time.Duration
}

func (j jitter) play(_ int, source *rand.PCG, recorder *Recorder) {
	random := *source // a local copy stays in registers
	sleep := func() time.Duration {
		steps, _ := bits.Mul64(random.Uint64(), j.choices)
		return j.shortest + time.Duration(steps)*j.step
	}
	first := sleep()
	series, at, gaps, longest := recorder.Load, first, 0, time.Duration(0)
	for at <= j.end && !recorder.Stopped() {
		series.Add(at)
		gap := sleep()
		at, gaps, longest = at+gap, gaps+1, max(longest, gap)
	}
	if gaps == 0 { // even the first run came too late
		longest = sleep()
		at, gaps = at+longest, 1
	}
	recorder.Member(first, at, gaps, longest)
	*source = random
}
