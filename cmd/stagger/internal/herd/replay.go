package herd

import (
	"math/rand/v2"
	"time"

	"github.com/stagger/stagger"
	"github.com/stagger/stagger/cmd/stagger/internal/logs"
)

// replay returns a herd's load had each member waited for its own slot.
func replay(runs []*run, period time.Duration, names *logs.Names, job string) Load {
	moved := tally{}
	for _, r := range runs {
		if r.member == nil {
			r.scatter(moved, period)
		} else {
			r.spread(moved, period, names, job)
		}
	}
	return moved.load()
}

// spread counts the run's requests, each wake moved to its member's next
// slot. The requests of one wake keep their distance from each other.
func (r *run) spread(moved tally, period time.Duration, names *logs.Names, job string) {
	type member struct {
		firstSlot int64
		beat      int   // of its latest wake, counted from 1
		woke      int64 // when that began
	}
	members := make([]member, names.Len())
	begins := time.UnixMicro(int64(r.origin * 1e6))
	for beat, burst := range r.requests {
		for _, e := range burst {
			m := &members[e.Client]
			if m.beat == 0 {
				m.firstSlot = stagger.Schedule{Period: period, Phase: stagger.PhaseOf(names.Name(int(e.Client)), job)}.Next(begins).UnixMicro()
			}
			if m.beat != beat+1 || e.Micro < m.woke {
				m.beat, m.woke = beat+1, e.Micro
			}
		}
		for _, e := range burst {
			m := &members[e.Client]
			moved.add(m.firstSlot + int64(beat)*period.Microseconds() + e.Micro - m.woke)
		}
	}
}

// scatter is spread for a log without names. It takes the nth request of every
// burst for one member, with a random phase, as a timer without an ID has.
func (r *run) scatter(moved tally, period time.Duration) {
	for beat, burst := range r.requests {
		phases := rand.NewPCG(1, uint64(r.origin))
		begins := int64(r.origin*1e6) + int64(beat)*period.Microseconds()
		for range burst {
			moved.add(begins + stagger.Phase(phases.Uint64()).Offset(period).Microseconds())
		}
	}
}
