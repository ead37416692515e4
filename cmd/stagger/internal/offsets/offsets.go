// Package offsets gives each member of a known fleet its offset in a window,
// and measures how well that spreads the fleet.
package offsets

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stagger/stagger"
	"github.com/stagger/stagger/internal/load"
)

// A Spread is the offsets of a list of members.
type Spread struct {
	Offsets []time.Duration // in the order of the list
	// Shared holds each group of IDs with one phase: a repeated ID, or spellings
	// such as web-7 and WEB-007. No window can part them.
	Shared [][]string

	window time.Duration
	starts []time.Duration // sorted, and with a repeated MAC address only once
}

type member struct {
	phase stagger.Phase
	row   int
}

// Assign spreads the members over window by the given method.
func Assign(ids []string, job string, window time.Duration, method Method) (Spread, error) {
	if err := method.check(ids); err != nil {
		return Spread{}, err
	}
	members := byPhase(ids, job, method)
	// Two machines can carry one name, but two rows with one MAC are one device.
	repeats := func(i int) bool {
		if i == 0 || members[i].phase != members[i-1].phase {
			return false
		}
		_, isMAC := stagger.ParseMAC(ids[members[i].row])
		return isMAC
	}
	distinct := 0
	for i := range members {
		if !repeats(i) {
			distinct++
		}
	}

	s := Spread{
		Offsets: make([]time.Duration, len(ids)),
		Shared:  shared(ids, members),
		window:  window,
		starts:  make([]time.Duration, 0, distinct),
	}
	for i, m := range members {
		if !repeats(i) {
			s.starts = append(s.starts, method.offset(ids[m.row], m.phase, stagger.Nth(len(s.starts), distinct), window))
		}
		s.Offsets[m.row] = s.starts[len(s.starts)-1]
	}
	slices.Sort(s.starts)
	return s, nil
}

// byPhase returns the members in an order that owes nothing to the order of the
// rows, so that Balanced does not either. Hashing and sorting are most of the
// work for a long list, so each is done in two halves at once.
func byPhase(ids []string, job string, method Method) []member {
	members := make([]member, len(ids))
	inHalves := func(middle int, work func(from, to int)) {
		var other sync.WaitGroup
		other.Go(func() { work(0, middle) })
		work(middle, len(members))
		other.Wait()
	}
	inHalves(len(ids)/2, func(from, to int) {
		for row := from; row < to; row++ {
			members[row] = member{method.phase(ids[row], job), row}
		}
	})
	early := 0 // members in the first half of the cycle
	for i, m := range members {
		if m.phase < 1<<63 {
			members[i], members[early] = members[early], m
			early++
		}
	}
	inHalves(early, func(from, to int) {
		slices.SortFunc(members[from:to], func(a, b member) int {
			if a.phase != b.phase {
				return cmp.Compare(a.phase, b.phase)
			}
			return cmp.Or(strings.Compare(ids[a.row], ids[b.row]), a.row-b.row)
		})
	})
	return members
}

func shared(ids []string, sorted []member) [][]string {
	var groups [][]string
	for i := 1; i < len(sorted); i++ {
		if sorted[i].phase != sorted[i-1].phase {
			continue
		}
		if i == 1 || sorted[i].phase != sorted[i-2].phase {
			groups = append(groups, []string{ids[sorted[i-1].row]})
		}
		last := &groups[len(groups)-1]
		*last = append(*last, ids[sorted[i].row])
	}
	return groups
}

// Members returns the size of the fleet.
func (s Spread) Members() int { return len(s.starts) }

// Peak returns the starts in the window's busiest second.
func (s Spread) Peak() int {
	seconds := make([]time.Duration, len(s.starts))
	for i, start := range s.starts {
		seconds[i] = start.Truncate(time.Second)
	}
	return load.Overlap(seconds, time.Second)
}

// Floor returns the peak that even spacing would give.
func (s Spread) Floor() int { return load.Floor(s.Members(), s.window) }

// AtOnce returns the most members that run at once if each is busy for the
// given time, and the number that even spacing would give.
func (s Spread) AtOnce(busy time.Duration) (peak, floor int) {
	return load.Overlap(s.starts, busy), load.EvenOverlap(s.Members(), s.window, busy)
}
