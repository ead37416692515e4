package finding

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/stagger/stagger"
)

// replay returns an owner's load had each member waited for its own slot. The
// requests of one wake keep their distance from each other. Any other request
// gets a random delay, as a timer without an ID has.
func (t *timeline) replay(o owner, members clientSet, period time.Duration, job string) counts {
	type member struct{ woke, slot float64 } // its latest wake, and where that went
	moved, known, random := counts{}, make([]*member, len(members)), rand.New(rand.NewPCG(1, 1))
	length := t.in(period)
	for _, r := range t.owned(o, t.whole()) {
		at := t.at(r)
		if members == nil || !members[r.Client()] {
			moved.add(int(at+random.Float64()*length), 1)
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
		moved.add(int(m.slot+at-m.woke), 1)
	}
	return moved
}

// counts holds requests by their tick, in any order. It keeps the ticks in pages,
// so that time without requests costs little.
type counts []*[pageSize]float32

const pageSize = 64

func (c *counts) add(tick int, n float32) {
	for tick/pageSize >= len(*c) {
		*c = append(*c, nil)
	}
	page := &(*c)[tick/pageSize]
	if *page == nil {
		*page = new([pageSize]float32)
	}
	(*page)[tick%pageSize] += n
}

func (c counts) peak() (peak float64) {
	for _, page := range c {
		if page != nil {
			peak = max(peak, float64(slices.Max(page[:])))
		}
	}
	return peak
}

// all yields the ticks that have requests, in order.
func (c counts) all(yield func(tick int, n float32) bool) {
	for number, page := range c {
		for i := 0; page != nil && i < pageSize; i++ {
			if page[i] > 0 && !yield(number*pageSize+i, page[i]) {
				return
			}
		}
	}
}
