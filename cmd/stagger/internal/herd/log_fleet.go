package herd

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/stagger/stagger"
	"github.com/stagger/stagger/internal/load"
)

// An ownTimer is the period that one client keeps, whatever the others do.
type ownTimer struct {
	client  uint32
	period  float64
	perWake float64 // requests
}

// findFleets groups the clients outside any herd by the period that each keeps
// on its own, and returns the largest groups.
func findFleets(t *timeline, inHerd clientSet, job string) (fleets []Fleet) {
	// Most logs have no fleet, and a sample of their clients is enough to show that.
	if every := t.log.Clients() / fleetSample; every > 1 {
		timers, judged := findOwnTimers(t, inHerd, every)
		if from, to := largestGroup(timers); to-from <= judged/250 && judged > fleetSample/4 {
			return nil
		}
	}
	timers, judged := findOwnTimers(t, inHerd, 1)
	for len(fleets) < maxFleets {
		from, to := largestGroup(timers)
		// Among many clients, a few are regular by chance.
		if to-from < minClients+judged/100 {
			break
		}
		fleets = append(fleets, measureFleet(t, timers[from:to], job))
		timers = slices.Delete(timers, from, to)
	}
	return fleets
}

// findOwnTimers looks at every nth client, and returns their timers in order of
// period, and how many had enough requests to judge by.
func findOwnTimers(t *timeline, inHerd clientSet, every int) (timers []ownTimer, judged int) {
	const enough = 48 // requests of one client
	wanted := make([]uint8, t.log.Clients()+1)
	for _, request := range t.ownedBy(nobody, t.whole()) {
		wanted[request.Client()] = min(wanted[request.Client()]+1, enough)
	}
	// The requests are sorted by client, some clients at a time, so that their
	// places take no more memory than a byte for each request of the log.
	places, next := make([]uint32, len(t.requests)/4/min(every, 4)+enough), make([]uint32, len(wanted))
	times := make([]float64, 0, enough)
	for from, to := 1, 1; from < len(wanted); from = to {
		used := 0
		for ; to < len(wanted) && used+enough <= len(places); to++ {
			if wanted[to] < minBeats || inHerd.has(uint32(to)) || to%every != 0 {
				wanted[to] = 0
			}
			next[to], used = uint32(used), used+int(wanted[to])
		}
		if used == 0 {
			continue
		}
		for place, request := range t.ownedBy(nobody, t.whole()) {
			if client := request.Client(); wanted[client] > 0 && int(client) >= from && int(client) < to {
				places[next[client]] = uint32(place)
				next[client]++
				wanted[client]--
			}
		}
		start := uint32(0)
		for client := from; client < to; client++ {
			times = times[:0]
			for ; start < next[client]; start++ {
				times = append(times, float64(t.requests[places[start]].Milli())/1000)
			}
			if len(times) == 0 {
				continue
			}
			judged++
			if h, ok := ownTimerOf(times); ok {
				h.client = uint32(client)
				timers = append(timers, h)
			}
		}
	}
	slices.SortStableFunc(timers, func(a, b ownTimer) int { return cmp.Compare(a.period, b.period) })
	return timers, judged
}

// ownTimerOf finds the period of a client's wakes, if most of them keep one.
func ownTimerOf(times []float64) (ownTimer, bool) {
	// A wake may have several requests. A pause ends it if it is over a quarter of
	// the typical pause. That is a mean weighted by length, so short ones hardly count.
	var squares float64
	for i := 1; i < len(times); i++ {
		squares += (times[i] - times[i-1]) * (times[i] - times[i-1])
	}
	least := squares / (times[len(times)-1] - times[0]) / 4
	gaps, woke := make([]float64, 0, 64), times[0]
	for i := 1; i < len(times); i++ {
		if times[i]-times[i-1] > least {
			gaps, woke = append(gaps, times[i]-woke), times[i]
		}
	}
	if len(gaps) < minBeats-1 {
		return ownTimer{}, false
	}
	wakes := len(gaps) + 1
	slices.Sort(gaps)
	usual := gaps[(len(gaps)-1)/2]
	gaps = slices.DeleteFunc(gaps, func(gap float64) bool { return math.Abs(gap-usual) > 0.1*usual })
	regular := len(gaps) >= minBeats-1 && 3*len(gaps) >= 2*(wakes-1) && usual > 1.5 && usual < maxPeriod.Seconds()
	return ownTimer{period: mean(gaps), perWake: float64(len(times)) / float64(wakes)}, regular
}

// largestGroup returns the longest range of the sorted timers whose periods are
// within a fifth of each other.
func largestGroup(timers []ownTimer) (from, to int) {
	low := 0
	for high, h := range timers {
		for timers[low].period < 0.8*h.period {
			low++
		}
		if high+1-low > to-from {
			from, to = low, high+1
		}
	}
	return from, to
}

func measureFleet(t *timeline, timers []ownTimer, job string) Fleet {
	periods := make([]float64, len(timers))
	for i, h := range timers {
		periods[i] = h.period
	}
	scatter := quantile(periods, 0.84) - quantile(periods, 0.5)
	f := Fleet{Period: roundPeriod(t.duration(median(periods)), t.duration(2*scatter/math.Sqrt(float64(len(periods)))))}
	f.Advised = advisedPeriod(f.Period)

	slices.SortFunc(timers, func(a, b ownTimer) int { return cmp.Compare(a.client, b.client) })
	var members clientSet
	slots := make([]float64, len(load.NewSeries(f.Advised)))
	for _, h := range timers {
		name := t.log.ClientName(h.client)
		members.add(h.client)
		f.Members = append(f.Members, name)
		slots[int(stagger.PhaseOf(name, job).Offset(f.Advised).Seconds())] += h.perWake
	}
	f.Peak = t.peakOf(func(place int) bool { return t.owners[place] == nobody && members.has(t.requests[place].Client()) })
	f.Last = t.lastSeen(members)
	f.Floor, f.SpreadPeak = load.Floor(int(math.Round(sum(slots))), f.Advised), math.Round(slices.Max(slots))
	return f
}

// lastSeen returns the last time from which a tenth of some clients still call.
// A few that stay on do not prolong a fleet that a deploy has replaced.
func (t *timeline) lastSeen(clients clientSet) time.Time {
	var seen clientSet
	wanted := clients.size()/10 + 1
	for _, request := range slices.Backward(t.requests) {
		if client := request.Client(); clients.has(client) && !seen.has(client) {
			seen.add(client)
			if wanted--; wanted == 0 {
				return t.time(request.Second())
			}
		}
	}
	return t.time(t.from)
}
