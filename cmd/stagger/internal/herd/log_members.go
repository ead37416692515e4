package herd

import (
	"iter"
	"math"
	"math/bits"
)

// A clientSet has a bit for each client's number. The zero value is empty.
type clientSet []uint64

func (s clientSet) has(client uint32) bool {
	return int(client/64) < len(s) && s[client/64]>>(client%64)&1 != 0
}

func (s *clientSet) add(client uint32) {
	for int(client/64) >= len(*s) {
		*s = append(*s, 0)
	}
	(*s)[client/64] |= 1 << (client % 64)
}

func (s *clientSet) addAll(other clientSet) {
	for client := range other.all() {
		s.add(client)
	}
}

func (s clientSet) size() int { return s.shared(s) }

func (s clientSet) shared(other clientSet) (n int) {
	for i := range min(len(s), len(other)) {
		n += bits.OnesCount64(s[i] & other[i])
	}
	return n
}

func (s clientSet) all() iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for client := range uint32(64 * len(s)) {
			if s.has(client) && !yield(client) {
				return
			}
		}
	}
}

// An attendance is what one client did during a run. Cycles and tiles count
// from 1 here, so that the zero value is a client not yet seen.
type attendance struct {
	first, last int32 // the cycles in which it was seen at all
	beats       int32 // that it kept
	inARow      int32 // beats that it kept right after another
	offBeat     int32 // other windows of the same width in which it was seen

	lastBeat, lastTile int32
}

func (a *attendance) cycles() float64 { return float64(a.last - a.first + 1) }

// onlyLate reports whether a client has no more requests off the beat than beats
// that it missed. Those are then its timer's too, only late.
func (a *attendance) onlyLate() bool {
	return float64(a.offBeat) <= a.cycles()-float64(a.beats)
}

// findMembers returns the clients that keep a run's beats, and every client's
// attendance, which the next call overwrites.
func (t *timeline) findMembers(r *run) (members clientSet, attended []attendance) {
	if t.attended == nil {
		t.attended = make([]attendance, t.log.Clients()+1)
	}
	attended = t.attended
	clear(attended)
	tiles := int(r.period)/r.width + 2
	for beat := range r.beats {
		opens := r.window(beat).from
		tile, ends := 0, int64(math.MinInt64)
		for _, request := range t.ownedBy(nobody, r.cycle(beat)) {
			if request.Milli() >= ends {
				tile = int(request.Second()-opens+int64(tiles*r.width)) / r.width
				ends = (opens + int64((tile+1-tiles)*r.width)) * 1000
			}
			attended[request.Client()].note(int32(beat+1), int32(beat*2*tiles+tile+1), tile == tiles)
		}
	}
	attended[0] = attendance{} // requests without a client
	return chooseMembers(attended, r.period/float64(r.width)-1), attended
}

func (a *attendance) note(cycle, tile int32, onBeat bool) {
	if a.lastTile == tile {
		return
	}
	if a.first == 0 {
		a.first = cycle
	}
	a.last, a.lastTile = cycle, tile
	if !onBeat {
		a.offBeat++
		return
	}
	if a.beats > 0 && a.lastBeat == cycle-1 {
		a.inARow++
	}
	a.beats, a.lastBeat = a.beats+1, cycle
}

// chooseMembers sorts the clients into members, who keep most beats, and passers-by,
// who are in a burst as often as in any other of a cycle's windows. The share of
// members, and of the beats that they keep, is estimated from the log itself by
// expectation-maximisation.
func chooseMembers(attended []attendance, otherWindows float64) (members clientSet) {
	type regular struct {
		client               int
		kept, missed, chance float64 // the last is a log likelihood
		belief               float64
	}
	var likely []regular
	population := 0.0
	for client, a := range attended {
		if a.cycles() < 3 {
			continue
		}
		population++
		// p is the chance that the client is in any one window, judged by those off the beat.
		kept, p := float64(a.beats), (float64(a.offBeat)+0.5)/(a.cycles()*otherWindows+1)
		// A client on a multiple of the period keeps no two beats in a row.
		regularly := a.beats >= minRoundBeats && 4*a.inARow >= a.beats-1 && kept > p*a.cycles()
		// A busy client, such as a gateway, is in most windows anyway, so it needs more evidence.
		if regularly && (p < 0.5 || p < 0.9 && shareSurprise(kept, a.cycles(), p) > 1.5*oddsAgainstChance) {
			missed := a.cycles() - kept
			likely = append(likely, regular{client, kept, missed, kept*math.Log(p) + missed*math.Log1p(-p), 0})
		}
	}

	share, reliability := 0.5, 0.9
	for range 8 {
		believed, kept, due := 0.0, 1.0, 2.0
		prior, logKeep, logMiss := math.Log(share/(1-share)), math.Log(reliability), math.Log1p(-reliability)
		for i := range likely {
			c := &likely[i]
			c.belief = 1 / (1 + math.Exp(c.chance-prior-c.kept*logKeep-c.missed*logMiss))
			believed, kept, due = believed+c.belief, kept+c.belief*c.kept, due+c.belief*(c.kept+c.missed)
		}
		// Without the cap, a member that was down for a few beats would be ruled out.
		share, reliability = (believed+1)/(population+2), min(kept/due, 0.95)
	}
	for _, c := range likely {
		if c.belief > 0.5 {
			members.add(uint32(c.client))
		}
	}
	return members
}
