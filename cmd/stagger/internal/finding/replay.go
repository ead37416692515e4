package finding

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/stagger/stagger"
)

// replay returns an owner's load had each member waited for its own slot. The
// requests of one wake keep their distance from each other. Any other request
// gets a random delay, as a timer without an ID has.
func (t *timeline) replay(o owner, members clientSet, period time.Duration, job string) load {
	type member struct{ woke, slot float64 } // its latest wake, and where that went
	moved, known, random := map[uint32]float32{}, make([]*member, len(members)), rand.New(rand.NewPCG(1, 1))
	length := t.in(period)
	for _, r := range t.owned(o, t.whole()) {
		at := t.at(r)
		if members == nil || !members[r.Client()] {
			moved[uint32(at+random.Float64()*length)]++
			continue
		}
		m := known[r.Client()]
		if m == nil {
			schedule := stagger.Schedule{Period: period, Phase: stagger.PhaseOf(t.log.ClientName(r.Client()), job)}
			m = &member{at, t.in(schedule.Next(t.time(at)).Sub(t.start))}
			known[r.Client()] = m
		} else if cycles := math.Round((at - m.woke) / length); cycles > 0 {
			m.woke, m.slot = at, m.slot+cycles*length
		}
		moved[uint32(m.slot+at-m.woke)]++
	}
	l := load{t.axis, make([]point, 0, len(moved))}
	for _, tick := range slices.Sorted(maps.Keys(moved)) {
		l.add(int(tick), moved[tick])
	}
	return l
}
