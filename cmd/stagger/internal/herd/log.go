package herd

import (
	"cmp"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/traffic"
	"github.com/stagger/stagger/internal/load"
)

// AnalyzeLog finds the herds in a log of at least one request, and replays them
// with the phases that their clients' names have for job.
func AnalyzeLog(log *traffic.Log, job string) Analysis {
	t := newTimeline(log)
	a := t.overview()

	if !a.TimingOnly {
		search(newByClient(t))
	}
	timing := newLogByTiming(t, !a.TimingOnly)
	search(timing)
	a.Lookalikes = timing.lookalikes

	// From here on the timeline is only read, so two goroutines may share it.
	t.attended = nil
	var fleets sync.WaitGroup
	if !a.TimingOnly {
		fleets.Go(func() { a.Fleets = findFleets(t, t.herds.members(), job) })
	}
	spikes := t.findSpikes(a.Peak)
	for _, s := range spikes {
		s.Breakdowns = t.breakDownSpike(s.ticks)
		a.Spikes = append(a.Spikes, s.Spike)
	}
	replayed := tally{}
	for i, runs := range t.herds {
		o, r := owner(i+1), join(runs)
		if bursts := t.measureBursts(o, r); len(bursts) > 0 {
			h := t.describe(o, r, bursts, spikes)
			moved := t.replay(o, r.members, bursts, h.Fleet, job)
			h.SpreadPeak, h.PeakShare = moved.peak(), t.shareAt(o, a.PeakAt.Unix())
			a.Herds = append(a.Herds, h)
			replayed.merge(moved)
		}
	}
	slices.SortStableFunc(a.Herds, func(x, y Herd) int { return cmp.Compare(y.Peak, x.Peak) })
	if len(a.Herds) > 0 {
		a.Replayed, a.ReplayedPeak = t.replayedLoad(replayed)
	}
	fleets.Wait()
	return a
}

func (t *timeline) findSpikes(peak float64) []locatedSpike {
	least := max(spikeShare*peak, minSpikePeak)
	if t.rest.peak() < least {
		return nil
	}
	return slices.DeleteFunc(findSpikes(spikeSearch{t.axis, &t.rest, t.rest.values, t.all.values, least}), func(s locatedSpike) bool {
		return t.rest.between(s.ticks.from, s.ticks.to) < minSpikeSize
	})
}

// overview measures the log as a whole.
func (t *timeline) overview() Analysis {
	a := Analysis{
		From: t.time(t.from), To: t.time(t.to), Periods: t.periods(), Mean: float64(len(t.requests)) / t.length(),
		Requests: len(t.log.Requests), Clients: t.log.Clients(), Strays: len(t.log.Requests) - len(t.requests),
	}
	unnamed := 0
	for _, request := range t.requests {
		if request.Client() == 0 {
			unnamed++
		}
	}
	a.TimingOnly = 2*unnamed >= len(t.requests)

	curve, raise := newCurve(t.axis, t.from, t.to)
	clear(curve.Values)
	for i, second := range t.all.ticks {
		n := float64(t.all.at(i))
		if raise(second, n); n > a.Peak {
			a.Peak, a.PeakAt = n, t.time(second)
		}
	}
	a.Load = curve
	return a
}

// A loggedBurst is the requests that a herd made at one beat.
type loggedBurst struct {
	measuredBurst
	cycle             interval // the seconds that are nearer to its beat than to any other
	first, last       time.Time
	requests, clients int
}

// measureBursts returns the bursts of a herd, leaving out beats that have none.
func (t *timeline) measureBursts(o owner, r *run) (bursts []loggedBurst) {
	var times []float64
	lastSeen := make([]int32, t.log.Clients()+1) // the beat, counted from 1
	for beat := range r.beats {
		b := loggedBurst{cycle: t.nearestTo(r, beat)}
		times = times[:0]
		for _, request := range t.ownedBy(o, b.cycle) {
			times = append(times, float64(request.Milli())/1000)
			if client := request.Client(); client != 0 && lastSeen[client] != int32(beat+1) {
				lastSeen[client] = int32(beat + 1)
				b.clients++
			}
		}
		if b.requests = len(times); b.requests == 0 {
			continue
		}
		// The middle nine tenths leave stragglers out.
		start, end, tenth := sortedQuantile(times, 0.05), sortedQuantile(times, 0.95), len(times)/10
		b.measuredBurst = measuredBurst{start, mean(times[tenth : len(times)-tenth]), (end - start) / 0.9}
		b.first, b.last = t.time(int64(math.Floor(times[0]))), t.time(int64(math.Floor(times[len(times)-1])))
		bursts = append(bursts, b)
	}
	return bursts
}

// describe says when a herd comes, how large it is and who is in it.
func (t *timeline) describe(o owner, r *run, bursts []loggedBurst, spikes []locatedSpike) (h Herd) {
	var (
		measured       []measuredBurst
		sizes, clients []float64
	)
	for _, b := range bursts {
		measured, sizes, clients = append(measured, b.measuredBurst), append(sizes, float64(b.requests)), append(clients, float64(b.clients))
	}
	measureTiming(&h, measured, r.period, t.axis)
	h.Began, h.Last = bursts[0].first, bursts[len(bursts)-1].last
	h.Cycle = meanCycle(withoutSpikes(t.restWith(o), spikes), measured, &h, t.axis)

	h.PerBurst, h.Clients = int(math.Round(median(sizes))), int(math.Round(median(clients)))
	h.Peak = t.peakOf(func(place int) bool { return t.owners[place] == o })
	h.Floor = load.Floor(h.PerBurst, h.Advised)

	for client := range r.members.all() {
		h.Members = append(h.Members, t.log.ClientName(client))
	}
	if h.Members != nil {
		h.Clients = len(h.Members)
	}
	h.Breakdowns = t.breakDown(t.sample(o, t.whole(), int(sum(sizes))), nil, 0)
	return h
}

// restWith returns the load per second without any herd but one.
func (t *timeline) restWith(o owner) loadFunc {
	return func(from, to int64) []float64 {
		values := t.rest.values(from, to)
		for _, request := range t.ownedBy(o, interval{from, to}) {
			values[request.Second()-from]++
		}
		return values
	}
}

// nearestTo returns the seconds that are nearer to a beat than to any other.
func (t *timeline) nearestTo(r *run, beat int) interval {
	seconds := t.whole()
	if beat > 0 {
		seconds.from = int64(math.Round((r.beats[beat-1] + r.beats[beat]) / 2))
	}
	if beat+1 < len(r.beats) {
		seconds.to = int64(math.Round((r.beats[beat] + r.beats[beat+1]) / 2))
	}
	return seconds
}

// shareAt returns an owner's share of the requests in one second.
func (t *timeline) shareAt(o owner, second int64) float64 {
	n := 0.0
	for range t.ownedBy(o, interval{second, second + 1}) {
		n++
	}
	return n / t.all.between(second, second+1)
}
