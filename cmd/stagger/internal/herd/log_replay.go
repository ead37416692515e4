package herd

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/stagger/stagger"
)

// replay returns a herd's load had each member waited for its own slot. The
// requests of one wake keep their distance from each other.
//
// A request that is no member's gets a random phase, as a timer without an ID
// has. The nth such request of every burst is taken for the same client.
func (t *timeline) replay(o owner, members clientSet, bursts []loggedBurst, f Fleet, job string) tally {
	type member struct {
		shift int64 // in milliseconds, of its latest wake
		slot  int32 // in milliseconds after the start of each cycle
		burst int32 // of that wake, counted from 1
	}
	moved, known := tally{}, make([]member, 64*len(members))
	first := time.UnixMilli(int64(bursts[0].start * 1000))
	begins := first
	for i, b := range bursts {
		if i > 0 {
			begins = begins.Add(f.Advised * time.Duration(max(math.Round((b.centre-bursts[i-1].centre)/f.Period.Seconds()), 1)))
		}
		phases := rand.NewPCG(1, uint64(first.Unix()))
		for _, request := range t.ownedBy(o, b.cycle) {
			client := request.Client()
			if !members.has(client) {
				moved.add(begins.Add(stagger.Phase(phases.Uint64()).Offset(f.Advised)).Unix(), 1)
				continue
			}
			m := &known[client]
			if m.burst == 0 {
				schedule := stagger.Schedule{Period: f.Advised, Phase: stagger.PhaseOf(t.log.ClientName(client), job)}
				m.slot = int32(schedule.Next(first).Sub(first).Milliseconds())
			}
			if m.burst != int32(i+1) {
				m.burst, m.shift = int32(i+1), begins.UnixMilli()+int64(m.slot)-request.Milli()
			}
			moved.add(time.UnixMilli(request.Milli()+m.shift).Unix(), 1)
		}
	}
	return moved
}

// replayedLoad adds to the moved requests those that stayed where they were.
func (t *timeline) replayedLoad(moved tally) (curve Curve, peak float64) {
	curve, raise := newCurve(t.axis, t.from, t.to)
	clear(curve.Values)
	note := func(second int64, n uint32) {
		raise(second, float64(n))
		peak = max(peak, float64(n))
	}
	for number, page := range moved {
		for i, n := range page {
			note(number<<pageBits+int64(i), n)
		}
	}
	for i, second := range t.all.ticks {
		n := moved.at(second)
		for _, o := range t.owners[t.all.before[i]:t.all.before[i+1]] {
			if o == nobody || o == lookalike {
				n++
			}
		}
		note(second, n)
	}
	return curve, peak
}

// A tally counts requests by their second, in any order. It holds the seconds
// in pages, which takes an eighth of the memory that single ones would.
type tally map[int64]*[1 << pageBits]uint32

const pageBits = 5

func (t tally) add(second int64, n uint32) {
	page := t[second>>pageBits]
	if page == nil {
		page = new([1 << pageBits]uint32)
		t[second>>pageBits] = page
	}
	page[second&(1<<pageBits-1)] += n
}

func (t tally) at(second int64) uint32 {
	if page := t[second>>pageBits]; page != nil {
		return page[second&(1<<pageBits-1)]
	}
	return 0
}

func (t tally) merge(other tally) {
	for number, page := range other {
		for i, n := range page {
			t.add(number<<pageBits+int64(i), n)
		}
	}
}

func (t tally) peak() (peak float64) {
	for _, page := range t {
		peak = max(peak, float64(slices.Max(page[:])))
	}
	return peak
}
