package calendar

import (
	"maps"
	"slices"
	"time"
)

// An order keeps a daily job from passing a later one in its file, which may
// depend on it. It holds, for each group, the batches that the group is in.
type order [][]*batch

// orderWeight is the price of passing a job, in sweeps of staying in a pile-up. A job
// pushes later ones along only when other moves have had time to end its pile-up.
const orderWeight = 6

// A batch is the daily jobs of a file that are written for the same minute. They
// have no order among themselves.
type batch struct {
	delays       []int // of its groups, sorted
	before, next *batch
	minute       int // of the day, in UTC
	gap          int // minutes to the next, as written
	weight       int // the price of passing one job of the next, in the search
}

// writtenOrder returns the order of the jobs as they are written, to be filled by [order.put].
func (c *Calendar) writtenOrder() order {
	// Summer time can change the sequence of jobs in different zones, so a file
	// has one for each half of the year.
	type sequence struct {
		file string
		half moment
	}
	january, july := c.nextFirst(time.January), c.nextFirst(time.July)
	sequences := map[sequence]map[int][]int{}
	for i := range c.groups {
		if g := &c.groups[i]; len(g.times) == 1 && !c.inSpan(g) {
			for _, j := range g.jobs {
				for _, half := range []moment{january, july} {
					starters := remember(sequences, sequence{c.jobs[j].File, half}, func() map[int][]int { return map[int][]int{} })
					_, minute := split(g.times[0] - c.patterns[j].clock.offsetAt(half))
					starters[minute] = append(starters[minute], i)
				}
			}
		}
	}
	o := make(order, len(c.groups))
	for key, starters := range sequences {
		if len(starters) == 1 || key.half == july && maps.EqualFunc(starters, sequences[sequence{key.file, january}], slices.Equal) {
			continue
		}
		minutes := slices.Sorted(maps.Keys(starters))
		batches := make([]batch, len(minutes))
		for n, minute := range minutes {
			b, next := &batches[n], (n+1)%len(minutes)
			b.next, batches[next].before = &batches[next], b
			b.minute = minute
			_, b.gap = split(minutes[next] - minute)
			for _, i := range slices.Compact(slices.Clone(starters[minute])) {
				o[i] = append(o[i], b)
			}
		}
	}
	return o
}

func (o order) put(group, delay int) {
	for _, b := range o[group] {
		b.delays = slices.Insert(b.delays, b.notAfter(delay), delay)
	}
}

func (o order) lift(group, delay int) {
	for _, b := range o[group] {
		after := b.notAfter(delay)
		b.delays = slices.Delete(b.delays, after-1, after)
	}
}

// cost returns the price of the jobs that a group is out of order with at a delay.
func (o order) cost(group, delay int) (cost int) {
	for _, b := range o[group] {
		cost += b.weight*b.next.notAfter(delay-b.gap) + b.before.weight*b.before.notBefore(delay+b.before.gap)
	}
	return cost
}

// notAfter counts the groups whose delay is at most this.
func (b *batch) notAfter(delay int) int {
	n, _ := slices.BinarySearch(b.delays, delay+1)
	return n
}

// notBefore counts the groups whose delay is at least this.
func (b *batch) notBefore(delay int) int { return len(b.delays) - b.notAfter(delay-1) }

// raise makes it dearer to pass the jobs that a group has passed.
func (o order) raise(group, delay int) {
	for _, b := range o[group] {
		b.weight += min(b.next.notAfter(delay-b.gap), 1)
	}
}
