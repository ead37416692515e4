package finding

import (
	"math"
	"slices"
	"time"

	floors "github.com/stagger/stagger/internal/load"

	"github.com/stagger/stagger/cmd/stagger/internal/traffic"
)

// A loggedHerd is a train, and the requests and clients that make it.
type loggedHerd struct {
	train
	owner   owner
	members clientSet // nil if their names do not last
	who     Who
}

// A logSearch takes one finding after another out of a log.
type logSearch struct {
	*timeline
	named   bool
	herds   []*loggedHerd
	sampled time.Duration
}

// InLog finds the herds in a log of at least one request, and replays them with
// the phases that their clients' names have for a job.
func InLog(log *traffic.Log, job string) Result {
	s := logSearch{timeline: newTimeline(log)}
	r := s.all.overview()
	r.Requests, r.Clients, r.Strays = len(log.Requests), log.Clients(), len(log.Requests)-len(s.requests)
	s.named = s.isMostlyNamed()
	r.TimingOnly = !s.named

	var loops []float64
	if s.named {
		habits, backoffs := s.habits()
		for _, storm := range s.storms(backoffs) {
			r.Spikes = append(r.Spikes, s.takeStorm(storm, habits))
		}
		for _, c := range s.cohorts(habits) {
			s.searchCohort(c)
			if fleet, spread := s.takeFleet(c, job); spread {
				r.Fleets = append(r.Fleets, fleet)
			}
		}
		slices.SortStableFunc(r.Fleets, func(a, b Fleet) int { return len(b.Members) - len(a.Members) })
		loops = s.loops(habits)
	}
	rest := s.searchRest(loops)
	r.Daily, r.SampledEvery = rest.followsTheDay(), s.sampled

	for _, b := range rest.spikes(r.Peak) {
		if s.giveToHerd(b) {
			rest.remove([]burst{b})
			continue
		}
		spike := s.all.describeSpike(b, r.Spikes)
		spike.Who = s.who([]span{b.window}, nil)
		r.Spikes = append(r.Spikes, spike)
	}
	slices.SortFunc(r.Spikes, func(a, b Spike) int { return a.At.Compare(b.At) })
	if len(s.herds) > 0 {
		s.describeHerds(&r, rest, job)
	}
	return r
}

// searchCohort takes out the herds of a cohort's own period. Each client counts
// once at a beat, so that only many of them together make a burst.
func (s *logSearch) searchCohort(c cohort) {
	all, inHerds := float64(c.clients.len()), 0.0
	for range maxHerds {
		t, found := s.wakes(c.clients).searchPeriod(c.period)
		if !found {
			return
		}
		members, relayed := s.members(t, c.clients)
		// Random phases would put this share of the cohort in a burst's window, wherever that lay.
		share := median(each(t.bursts, func(b burst) float64 { return float64(b.window.len()) })) / t.period
		inHerds += float64(members.len())
		if members.len() < MinClients || binomialLLR(inHerds, max(all, inHerds), share) < minOdds-math.Log(share) {
			return
		}
		s.take(t, s.loadOf(nil, members, nobody), members, relayed)
		for client, in := range members {
			c.clients[client] = c.clients[client] && !in
		}
		if c.clients.len() < MinClients {
			return
		}
	}
}

// searchRest takes out the herds that the remaining load shows, and returns what
// is left of it. A log may be too short for the search to rule out chance, so it
// also tries the periods of some clients that are known to loop.
func (s *logSearch) searchRest(loops []float64) load {
	rest := s.loadOf(nil, nil, nobody)
	for range maxHerds {
		t, found := rest.search(0)
		for ; !found && len(loops) > 0; loops = loops[1:] {
			t, found = rest.searchPeriod(loops[0])
		}
		if !found {
			break
		}
		members, relayed := s.members(t, nil)
		s.take(t, s.loadOf(rest.points, members, nobody), members, relayed)
		rest = s.loadOf(rest.points, nil, nobody)
	}
	return rest
}

// take gives a train's requests an owner: a new herd, or a known one. Rest is
// the load of its members, or of all clients if it has none. It measures the bursts
// again in that load, where other traffic no longer blurs them.
func (s *logSearch) take(t train, rest load, members clientSet, relayed bool) {
	h := &loggedHerd{train: t, members: members}
	if h.bursts = rest.bursts(spansOf(t.bursts)); len(h.bursts) < minBeats {
		h.bursts, h.members, rest = t.bursts, nil, s.loadOf(nil, nil, nobody)
	}
	usual := slices.DeleteFunc(slices.Clone(h.bursts), func(b burst) bool { return b.share < 1 })
	h.who = s.who(spansOf(usual), h.members)
	h.who.Relayed = relayed
	if s.named && s.isSample(t) {
		s.sampled = s.newFleet(fitPeriod(t.runs)).Period
		s.transfer(nobody, setAside)
		return
	}

	s.claim(h, rest)
	// A few clients with a request or two each have only met by chance, unless it is one that keeps the beat.
	alone := len(h.who.Senders) == 1 && members != nil
	if s.named && h.who.Clients < MinClients && h.who.Requests < manyRequests && !alone {
		s.transfer(pending, setAside)
		return
	}
	for _, known := range s.herds {
		if known.absorb(h) {
			s.transfer(pending, known.owner)
			return
		}
	}
	s.herds = append(s.herds, h)
	h.owner = owner(len(s.herds))
	s.transfer(pending, h.owner)
}

// claim marks a herd's share of the requests above the baseline in each burst as
// pending. It times the bursts by them, which is finer than by ticks.
func (s *logSearch) claim(h *loggedHerd, rest load) {
	var times []float64
	for i, b := range h.bursts {
		above := func(p point) float64 { return max(float64(p.value)-b.baseline, 0) }
		points := rest.within(b.window)
		// Noise lifts some ticks too, so not all that is above the baseline is the herd's.
		part := b.share * b.size / sum(each(points, above))
		due := 0.5 // the fractions of requests so far; each whole one claims the next
		times = times[:0]
		for place, r := range s.owned(nobody, b.window) {
			if !h.members.has(r.Client()) {
				continue
			}
			for int(points[0].tick) < s.tick(r) {
				points = points[1:]
			}
			if due += part * above(points[0]) / float64(points[0].value); due >= 1 {
				s.owners[place], times = pending, append(times, s.at(r))
				due--
			}
		}
		if len(times) > 0 { // the middle nine tenths leave stragglers out
			early, late := times[len(times)/20], times[len(times)-1-len(times)/20]
			h.bursts[i].width = (late - early) / 0.9
			h.bursts[i].start = max(early-h.bursts[i].width/20, times[0])
		}
	}
}

// giveToHerd gives a spike to the herd whose members sent it, if it is no larger
// than their usual burst. They have come early or late, and spreading them ends it.
func (s *logSearch) giveToHerd(spike burst) (given bool) {
	for _, h := range s.herds {
		var places []int
		for place, r := range s.owned(nobody, spike.window) {
			if h.members != nil && h.members[r.Client()] {
				places = append(places, place)
			}
		}
		if sent := float64(len(places)); sent >= spike.size && sent <= float64(h.who.Requests) {
			for _, place := range places {
				s.owners[place] = h.owner
			}
			return true
		}
	}
	return false
}

// absorb adds to a herd another that is more of the same, and reports whether it
// did. The same members on the same period are one herd, whenever they come.
func (h *loggedHerd) absorb(other *loggedHerd) bool {
	named, shared := h.members != nil && other.members != nil, 0
	for client, in := range other.members {
		if named && in && h.members[client] {
			shared++
		}
	}
	sameClients, onePeriod := 2*shared > other.members.len(), nearly(other.period, h.period)
	// Other clients are another herd, unless they come at the same moments.
	related := !named || sameClients || onePeriod && other.touches(h.train)
	absorbed := related && h.train.absorb(other.train) || sameClients && onePeriod
	if !absorbed {
		return false
	}
	for client, in := range other.members {
		if named && in {
			h.members[client] = true
		}
	}
	return true
}

// takeFleet sets aside what is left of a cohort once its herds are taken out.
// Its chance clumps would otherwise pass for herds.
func (s *logSearch) takeFleet(c cohort, job string) (_ Fleet, found bool) {
	f := s.newFleet(c.period, c.standardError)
	f.Members = s.names(c.clients)
	// A handful of visitors can share a period by chance. And what a herd leaves of
	// its cohort is stragglers, unless they are a quarter as many as the herd.
	least := 2 * MinClients
	for _, h := range s.herds {
		if math.Abs(h.period-c.period) < sameGap*c.period {
			least = max(least, h.who.Clients/4)
		}
	}
	if len(f.Members) < least {
		return f, false
	}
	lastSeen, requests := make([]float64, len(c.clients)), 0
	for place, r := range s.owned(nobody, s.whole()) {
		if c.clients[r.Client()] {
			s.owners[place], lastSeen[r.Client()] = pending, s.at(r)
			requests++
		}
	}
	if requests == 0 {
		return f, false
	}
	own := s.loadOf(nil, nil, pending)
	end := median(slices.DeleteFunc(lastSeen, func(at float64) bool { return at == 0 }))
	cycles := (end-float64(own.points[0].tick))/c.period + 0.5 // the median member's last wake is half way through one
	f.Peak = own.peak()
	f.Last, f.Floor = s.time(end), floors.Floor(int(float64(requests)/max(math.Round(cycles), 1)), f.Advised)
	f.SpreadPeak = s.replay(pending, c.clients, f.Advised, job).peak()
	s.transfer(pending, setAside)
	return f, true
}

// describeHerds adds the herds to a result, and the log's replay.
func (s *logSearch) describeHerds(r *Result, rest load, job string) {
	rest = s.loadOf(rest.points, nil, nobody, setAside)
	var moved counts
	usualPeak, busiest := rest.usualPeak(), int(s.in(r.PeakAt.Sub(s.start)))
	for _, found := range s.herds {
		own := s.loadOf(nil, nil, found.owner)
		h := found.describe(rest, usualPeak, func(from, width, n int) []float64 {
			bins := rest.bins(from, width, n)
			for i, value := range own.bins(from, width, n) {
				bins[i] += value
			}
			return bins
		})
		h.Who, h.Members, h.Width = found.who, s.names(found.members), h.Width.Round(time.Millisecond)
		h.Top = quantile(each(found.bursts, func(b burst) float64 {
			tick, top := own.top(b.window)
			return top + rest.bins(tick, 1, 1)[0]
		}), 0.95)
		h.Peak = own.peak()
		h.Floor, h.PeakShare = floors.Floor(h.Requests, h.Advised), own.bins(busiest, 1, 1)[0]/r.Peak

		// A few clients have no slots to share out, so each request gets its own.
		slotted := found.members
		if len(h.Members) < MinClients || h.Relayed {
			slotted = nil
		}
		replayed := s.replay(found.owner, slotted, h.Advised, job)
		h.SpreadPeak = replayed.peak()
		for tick, n := range replayed.all {
			moved.add(tick, n)
		}
		r.Herds = append(r.Herds, h)
	}
	sortHerds(r.Herds)
	for _, p := range rest.points {
		moved.add(int(p.tick), p.value)
	}
	replayed := load{s.axis, rest.points[:0]}
	for tick, n := range moved.all {
		replayed.add(tick, n)
	}
	r.Replayed, r.ReplayedPeak = replayed.curve(), replayed.peak()
}
