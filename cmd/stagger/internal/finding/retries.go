package finding

import (
	"cmp"
	"math"
	"slices"
	"time"
)

const (
	// A backoff multiplies each wait by a factor in this range, jitter included.
	minGrowth, maxGrowth = 1.25, 4.5
	// The first attempts of clients that failed together lie within stormOnset seconds.
	stormOnset = 10
	// Growing gaps that come back more often than maxStorms are the steps of a
	// periodic job, which the search for herds will find.
	maxStorms = 3
)

// A backoff follows one client's gaps while they grow.
type backoff struct {
	last, gap, began float32 // seconds are enough here
	gaps             uint8   // in a row
}

// A storm is clients that began to back off together.
type storm struct {
	first   span // the seconds of their first attempts
	clients clientSet
}

// storms finds the moments at which many clients began three or more growing
// gaps. One wake in a hundred does that by chance.
func (t *timeline) storms() (storms []storm) {
	type start struct {
		at     float64
		client uint32
	}
	var starts []start
	backoffs := make([]backoff, t.log.Clients()+1)
	for _, r := range t.requests {
		b, at := &backoffs[r.Client()], float32(t.at(r))
		gap := at - b.last
		switch {
		case b.gaps == 0:
			b.gaps = 1
		case gap < wakeGap:
			continue
		case gap < minGrowth*b.gap || gap > maxGrowth*b.gap:
			b.gap, b.gaps, b.began = gap, 1, b.last
		default:
			b.gap, b.gaps = gap, min(b.gaps+1, minBeats+1)
			if b.gaps == minBeats && r.Client() != 0 {
				starts = append(starts, start{float64(b.began), r.Client()})
			}
		}
		b.last = at
	}
	slices.SortFunc(starts, func(a, b start) int { return cmp.Compare(a.at, b.at) })

	for range maxStorms + 1 {
		times := each(starts, func(s start) float64 { return s.at })
		crowd := densest(times, func(at float64) float64 { return at + stormOnset })
		odds := binomialLLR(float64(crowd.len()), float64(len(times)), min(stormOnset/float64(t.ticks), 0.5))
		if crowd.len() < MinClients || odds < math.Log(float64(len(times)))+minOdds {
			return storms
		}
		// Of any crowd a few back off by chance. In a storm they are the crowd.
		own := times[crowd.from:crowd.to]
		s := storm{span{int(quantile(own, 0.1)), int(quantile(own, 0.9)) + 1}, t.newSet()}
		// Jitter hides the first gaps of some, which then seem to begin later.
		late := between(times, own[0], own[0]+6*stormOnset)
		for _, begun := range starts[late.from:late.to] {
			s.clients[begun.client] = true
		}
		all, added := len(t.tally(s.first, nil).clients), t.who([]span{s.first}, nil).Clients
		if all < 5*crowd.len() && added < 2*crowd.len() && crowd.len() < 2*added {
			storms = append(storms, s)
		}
		starts = slices.Delete(starts, late.from, late.to)
	}
	if len(storms) > maxStorms {
		return nil
	}
	return storms
}

// takeStorm takes the attempts of a storm's clients out of the log, for as long
// as each one's gaps grow or stay at their cap, and describes them as one spike.
func (t *timeline) takeStorm(s storm) Spike {
	s.first.from -= stormOnset / 2
	who := t.who([]span{t.clip(s.first)}, s.clients)
	baseline := t.all.measure(s.first, math.MaxInt).baseline
	attempts := map[uint32][]float64{}
	end := s.first.to
	for place, r := range t.owned(nobody, span{s.first.from, t.ticks}) {
		if !s.clients[r.Client()] {
			continue
		}
		times, at := attempts[r.Client()], t.at(r)
		if len(times) == 0 && at >= float64(s.first.to+stormOnset/2) { // it was not among the first
			continue
		}
		if n := len(times); n == 0 || at-times[n-1] >= wakeGap {
			// Jitter may halve a wait. A shorter one is other work, and a far longer one comes after success.
			if n >= minBeats && (at-times[n-1] < (times[n-1]-times[n-2])/2 || at-times[n-1] > maxGrowth*(times[n-1]-times[n-2])) {
				continue
			}
			attempts[r.Client()] = append(times, at)
		}
		t.owners[place] = setAside
	}

	var gaps []time.Duration
	for n := 1; ; n++ {
		var waits, times []float64
		for _, own := range attempts {
			if n < len(own) {
				waits, times = append(waits, own[n]-own[n-1]), append(times, own[n])
			}
		}
		if 2*len(waits) <= len(attempts) {
			break
		}
		gaps, end = append(gaps, t.duration(median(waits))), int(median(times))+1
	}
	waves := span{s.first.from + stormOnset/2, end}
	spike := t.all.describeSpike(burst{window: waves, width: float64(waves.len()), baseline: baseline}, nil)
	who.Clients = len(attempts)
	spike.Who, spike.Gaps = who, gaps
	return spike
}
