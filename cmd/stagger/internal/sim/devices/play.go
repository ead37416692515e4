package devices

import (
	"math/rand/v2"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/sim"
	"github.com/stagger/stagger/sleep"
)

// firstMAC starts a run of made-up addresses.
const firstMAC = 0x240AC4000000

// config returns the settings of the fleet's first device.
func (f Fleet) config(s Strategy) sleep.Config {
	if f.Window == 0 {
		s = None // to a planner, no window means the default one
	}
	return sleep.Config{
		MAC:         firstMAC,
		Tasks:       f.Tasks,
		Window:      f.Window,
		Together:    f.Together,
		Formula:     s.offset,
		FetchAtBoot: f.FetchAtBoot,
		Quiet:       f.Quiet,
		QuietOn:     f.QuietOn,
		Zone:        f.Start.Location(),
	}
}

// player returns the function that plays one device under the strategy. Every
// strategy makes the same draws, and so gets the same devices.
func (f Fleet) player(s Strategy) func(device int, source *rand.PCG, recorder *sim.Recorder) {
	shared := f.config(s)
	return func(device int, source *rand.PCG, recorder *sim.Recorder) {
		config, random := shared, rand.New(source)
		switch {
		case f.MACs != nil:
			config.MAC = f.MACs[device]
		case f.Scattered:
			config.MAC = 1 + random.Uint64N(1<<48-1)
		default:
			config.MAC += 4 * uint64(device)
		}
		planner, err := sleep.New(config)
		if err != nil {
			panic(err) // Check and ParseMACs have accepted these settings
		}
		f.live(&planner, f.ClockError*(2*random.Float64()-1), recorder)
	}
}

// live follows a device whose sleeps last longer by the share slowBy, up to each
// task's first fetch past the end. The device learns the wall time with its
// first request, and its wakes take no time.
func (f *Fleet) live(planner *sleep.Planner, slowBy float64, recorder *sim.Recorder) {
	var (
		state sleep.State
		clock sleep.Clock
		tasks [sleep.MaxTasks]struct {
			first, last, longest time.Duration
			fetches              int
			ended                bool
		}
	)
	start := f.Start.UnixNano()
	for now, left := time.Duration(0), len(f.Tasks); left > 0 && !recorder.Stopped(); {
		wall := time.Unix(0, start+int64(now))
		if !clock.Wall.IsZero() {
			clock.Wall = wall
		}
		wake := planner.Wake(&state, clock)
		for i := range f.Tasks {
			t := &tasks[i]
			if t.ended || !wake.Due(i) {
				continue
			}
			clock.Wall = wall
			switch {
			case f.OutageAt <= now && now < f.OutageAt+f.Outage:
				wake.Failed(i)
			case t.fetches == 0:
				t.first, t.last, t.fetches = now, now, 1
			default:
				t.last, t.longest, t.fetches = now, max(t.longest, now-t.last), t.fetches+1
			}
			if now <= f.Duration {
				recorder.Load.Add(now)
			} else {
				recorder.Member(t.first, t.last, t.fetches-1, t.longest)
				t.ended, left = true, left-1
			}
		}
		nap := wake.Sleep(clock)
		now += nap + time.Duration(float64(nap)*slowBy)
	}
}
