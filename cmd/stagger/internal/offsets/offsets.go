// Package offsets gives each member of a known fleet its offset in a window,
// and measures how well that spreads the fleet.
package offsets

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/stagger/stagger"
	"github.com/stagger/stagger/cmd/stagger/internal/members"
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
	// The order owes nothing to that of the rows, so that Balanced does not either.
	byPhase := make([]member, len(ids))
	for row, id := range ids {
		byPhase[row] = member{method.phase(id, job), row}
	}
	slices.SortFunc(byPhase, func(a, b member) int {
		if a.phase != b.phase {
			return cmp.Compare(a.phase, b.phase)
		}
		return cmp.Or(strings.Compare(ids[a.row], ids[b.row]), a.row-b.row)
	})
	s := Spread{Offsets: make([]time.Duration, len(ids)), Shared: shared(ids, byPhase), window: window}

	first := members.FirstRows(ids)
	distinct := slices.DeleteFunc(byPhase, func(m member) bool { return first[m.row] != m.row })
	s.starts = make([]time.Duration, len(distinct))
	for i, m := range distinct {
		s.starts[i] = method.offset(ids[m.row], m.phase, stagger.Nth(i, len(distinct)), window)
		s.Offsets[m.row] = s.starts[i]
	}
	for row := range ids {
		s.Offsets[row] = s.Offsets[first[row]]
	}
	slices.Sort(s.starts)
	return s, nil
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
