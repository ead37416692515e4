package finding

import (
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

// A backoff is the first attempt of a client whose gaps then grew.
type backoff struct {
	at     float32 // seconds are enough here
	client uint32
}

// backsOff notes a gap, and reports whether it is the third in a row to grow. One
// gap in a hundred is that by chance.
func (h *habit) backsOff(gap float32) bool {
	if gap < minGrowth*h.gap || gap > maxGrowth*h.gap {
		h.growing, h.began = 0, float32(h.woke)-gap
	}
	h.gap, h.growing = gap, min(h.growing+1, minBeats+1)
	return h.growing == minBeats
}

// A storm is clients that began to back off together.
type storm struct {
	first   span // the seconds of their first attempts
	clients clientSet
}

// storms finds the moments at which many clients began to back off.
func (t *timeline) storms(starts []backoff) (storms []storm) {
	times := each(starts, func(s backoff) float64 { return float64(s.at) })
	for range maxStorms + 1 {
		crowd := densest(times, func(at float64) float64 { return at + stormOnset })
		// The crowd could have begun at any of the times, which the odds must make up for.
		odds := binomialLLR(float64(crowd.len()), float64(len(times)), min(stormOnset/float64(t.ticks), 0.5))
		if crowd.len() < MinClients || odds < math.Log(float64(len(times)))+minOdds {
			return storms
		}
		own := times[crowd.from:crowd.to]
		s := storm{span{int(quantile(own, 0.1)), int(quantile(own, 0.9)) + 1}, t.newSet()}
		// Jitter hides the first gaps of some, which then seem to begin up to a minute later.
		late := between(times, own[0], own[0]+6*stormOnset)
		for _, begun := range starts[late.from:late.to] {
			s.clients[begun.client] = true
		}
		// In any burst a few clients back off by chance. In a storm they are a fifth or more
		// of all who came then, and about as many as the burst added.
		all, added := len(t.tally(s.first, nil).clients), t.who([]span{s.first}, nil).Clients
		if all < 5*crowd.len() && added < 2*crowd.len() && crowd.len() < 2*added {
			storms = append(storms, s)
		}
		starts, times = slices.Delete(starts, late.from, late.to), slices.Delete(times, late.from, late.to)
	}
	if len(storms) > maxStorms {
		return nil
	}
	return storms
}

// takeStorm takes the attempts of a storm's clients out of the log, for as long
// as each one's gaps grow or stay at their cap, and describes them as one spike.
func (t *timeline) takeStorm(s storm, habits []habit) Spike {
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
		t.owners[place], habits[r.Client()] = setAside, habit{} // waves at the cap are no period of its own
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
