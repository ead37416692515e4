package finding

import (
	"cmp"
	"math"
	"slices"
)

const (
	// Requests less than wakeGap seconds apart are one wake. A log of whole
	// seconds cannot show a shorter wait.
	wakeGap = 0.9
	// minGap lies between the shortest period, two seconds, and the one second that a
	// wake seems to pause if it straddles two whole seconds.
	minGap = 1.5
	// Gaps within sameGap of each other are the same wait, with its jitter.
	sameGap = 0.2
	// maxFleets are searched, the largest first. Each costs a pass over the log.
	maxFleets = 6
)

// A habit is what one client's gaps have shown so far.
//
// Its period is found by Boyer and Moore's majority vote, which needs no list of
// the gaps. A gap has as many votes as its square root. By count, the steps within
// a wake would outvote the period, and by length, the nights between office hours.
type habit struct {
	woke, last float64 // when its latest wake began, and its latest request
	period     float32 // the mean of the gaps that lead the vote
	lead, cast float32 // votes
	requests   uint32
	gaps       uint16 // that agree with the period
	seen       bool
	growing    uint8   // gaps in a row, each longer than the last as in a backoff
	gap, began float32 // the latest gap, and when those began
}

// wake notes a request. If that begins a wake, it returns the time since the
// last one began, and otherwise 0.
func (h *habit) wake(at float64) (gap float64) {
	switch {
	case !h.seen:
		h.woke, h.seen = at, true
	case at-h.last >= wakeGap:
		gap, h.woke = at-h.woke, at
	}
	h.last = at
	h.requests++
	return gap
}

func (h *habit) vote(gap float32) {
	votes := float32(math.Sqrt(float64(gap)))
	h.cast += votes
	switch {
	case max(gap-h.period, h.period-gap) <= sameGap*h.period:
		h.gaps = min(h.gaps+1, math.MaxUint16-1)
		h.period += (gap - h.period) / float32(h.gaps)
		h.lead += votes
	case votes > h.lead:
		h.period, h.gaps, h.lead = gap, 1, votes-h.lead
	default:
		h.lead -= votes
	}
}

// regular reports whether the period has a clear majority, and has lasted longer
// than a visitor's few clicks: for a dozen gaps, or an eighth of the log.
func (h *habit) regular(length int) bool {
	lasted := h.gaps >= 12 || 8*float32(h.gaps)*h.period >= float32(length)
	// A client that is busy all the time has gaps of one second, which are no period.
	return h.period > minGap && h.gaps >= minBeats && h.lead > h.cast/5 && lasted
}

// A cohort is the clients of one period.
type cohort struct {
	period, standardError float64
	clients               clientSet
}

// habits follows each client's gaps through the log. It also returns each time
// that a client began to back off, in order.
func (t *timeline) habits() (habits []habit, backoffs []backoff) {
	habits, backoffs = make([]habit, t.log.Clients()+1), make([]backoff, 0, len(t.requests)/25)
	for _, r := range t.requests {
		h := &habits[r.Client()]
		if gap := float32(h.wake(t.at(r))); gap > 0 && r.Client() != 0 {
			h.vote(gap)
			if h.backsOff(gap) {
				backoffs = append(backoffs, backoff{h.began, r.Client()})
			}
		}
	}
	slices.SortFunc(backoffs, func(a, b backoff) int { return cmp.Compare(a.at, b.at) })
	return habits, backoffs
}

// cohorts groups the regular clients by period, the shortest first.
func (t *timeline) cohorts(habits []habit) (cohorts []cohort) {
	var periods []float64
	for _, h := range habits {
		if h.regular(t.ticks) {
			periods = append(periods, float64(h.period))
		}
	}
	slices.Sort(periods)

	for len(cohorts) < maxFleets {
		// Jitter makes each client's own estimate rough, so the band is generous.
		const band = 1 + sameGap/2
		densest := densest(periods, func(period float64) float64 { return period * band })
		if densest.len() < MinClients {
			break
		}
		c := cohort{period: median(periods[densest.from:densest.to]), clients: t.newSet()}
		// Among many visitors a few are regular by chance, on all periods alike. The
		// band would then hold only a quarter of those in a range four times as wide.
		near := between(periods, c.period/band/band, c.period*band*band)
		if binomialLLR(float64(densest.len()), float64(near.len()), 0.25) < MinClients {
			break
		}
		low, high := c.period/band, c.period*band
		var sent []float64
		for client, h := range habits {
			if period := float64(h.period); h.regular(t.ticks) && low <= period && period <= high {
				c.clients[client], sent = true, append(sent, float64(h.requests))
			}
		}
		// A client that sends five times as much as the others is no part of their fleet, but may be a controller.
		most := manyRequests / 2 * quantile(sent, 0.25)
		for client, h := range habits {
			c.clients[client] = c.clients[client] && float64(h.requests) < most
		}
		own := periods[densest.from:densest.to] // these quantiles lie two standard deviations apart
		c.standardError = (quantile(own, 0.84) - quantile(own, 0.16)) / 2 / math.Sqrt(float64(len(own)))
		cohorts, periods = append(cohorts, c), slices.Delete(periods, near.from, near.to)
	}
	slices.SortFunc(cohorts, func(a, b cohort) int { return int(math.Round(a.period - b.period)) })
	return cohorts
}

// loops returns the short periods of clients that send a burst all by themselves
// at each wake, as a controller does.
func (t *timeline) loops(habits []habit) (periods []float64) {
	for _, h := range habits {
		period := float64(h.period)
		known := slices.ContainsFunc(periods, func(other float64) bool { return nearly(period, other) })
		if h.regular(t.ticks) && period < shortCycle && h.requests >= manyRequests*uint32(h.gaps) && !known && len(periods) < maxFleets {
			periods = append(periods, period)
		}
	}
	return periods
}

// between returns which of some sorted values lie in [low, high).
func between(sorted []float64, low, high float64) span {
	from, _ := slices.BinarySearch(sorted, low)
	to, _ := slices.BinarySearch(sorted, high)
	return span{from, to}
}

// densest returns the most of some sorted values that lie between one of them
// and its limit.
func densest(sorted []float64, limit func(float64) float64) (best span) {
	to := 0
	for from, value := range sorted {
		for to < len(sorted) && sorted[to] <= limit(value) {
			to++
		}
		if to-from > best.len() {
			best = span{from, to}
		}
	}
	return best
}

// wakes counts each wake of some clients once, however many requests it has.
func (t *timeline) wakes(clients clientSet) load {
	l, last := load{axis: t.axis}, make([]float32, len(clients))
	for _, r := range t.owned(nobody, t.whole()) {
		if client, at := r.Client(), float32(t.at(r))+2; clients[client] {
			if at-last[client] > minGap {
				l.add(t.tick(r), 1)
			}
			last[client] = at
		}
	}
	return l
}
