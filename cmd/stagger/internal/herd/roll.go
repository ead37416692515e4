package herd

import (
	"math"

	"github.com/stagger/stagger/cmd/stagger/internal/logs"
)

// A roll says which clients keep a train's beat.
type roll struct {
	member []bool
	size   int
	of     []attendance
}

// An attendance is what one client did during a train. Beats and tiles count
// from 1 here, so that the zero value is a client not yet seen.
type attendance struct {
	first, last int32 // the cycles in which it was seen at all
	beats       int32 // that it kept
	inARow      int32 // those that followed another
	offBeat     int32 // other windows of the same width in which it was seen

	lastBeat, lastTile int32
}

func (a *attendance) cycles() float64 { return float64(a.last - a.first + 1) }

// eachCycle visits the seconds of each cycle, which reaches halfway to the
// beats on either side. into counts from the opening of the burst's window.
func (s *search) eachCycle(t *train, burst window, visit func(beat, into, first int, events []logs.Event)) {
	centres := t.centres(0, t.beats())
	from := int64(math.Floor(centres[0] + burst.shift - t.period/2))
	for beat, centre := range centres {
		opens := burst.opening(centre)
		to := max(int64(math.Floor(centre+burst.shift+t.period/2)), opens+int64(burst.width))
		s.rest.eachSecond(from, to, func(second int64, first int, events []logs.Event) {
			visit(beat, int(second-opens), first, events)
		})
		from = to
	}
}

func (s *search) callRoll(t *train, burst window) roll {
	r := roll{of: make([]attendance, s.clients), member: make([]bool, s.clients)}
	tiles := t.tiles(burst.width) + 2
	s.eachCycle(t, burst, func(beat, into, _ int, events []logs.Event) {
		cycle := int32(beat + 1)
		tile := int32(beat*2*tiles + (into+tiles*burst.width)/burst.width + 1)
		onBeat := 0 <= into && into < burst.width
		for _, e := range events {
			r.of[e.Client].note(cycle, tile, onBeat)
		}
	})
	r.of[0] = attendance{} // requests without a client
	r.choose(t.period/float64(burst.width) - 1)
	return r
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

// choose sorts the clients into members, who keep most beats, and passers-by,
// who are in a burst as often as in any other of a cycle's windows. How many
// are members and how faithful they are comes from the log itself, by
// expectation-maximisation.
func (r *roll) choose(otherWindows float64) {
	type candidate struct {
		client               int
		kept, missed, chance float64 // the last is a log likelihood
		belief               float64
	}
	var candidates []candidate
	population := 0.0
	for client, a := range r.of {
		if a.cycles() < 3 {
			continue
		}
		population++
		kept, p := float64(a.beats), (float64(a.offBeat)+0.5)/(a.cycles()*otherWindows+1)
		// A client on a multiple of the period keeps no two beats in a row.
		if a.beats >= 3 && 4*a.inARow >= a.beats-1 && p < 0.9 && kept > p*a.cycles() {
			missed := a.cycles() - kept
			candidates = append(candidates, candidate{client, kept, missed, kept*math.Log(p) + missed*math.Log1p(-p), 0})
		}
	}

	share, faithful := 0.5, 0.9
	for range 8 {
		members, kept, due := 0.0, 1.0, 2.0
		prior, logKeep, logMiss := math.Log(share/(1-share)), math.Log(faithful), math.Log1p(-faithful)
		for i := range candidates {
			c := &candidates[i]
			c.belief = 1 / (1 + math.Exp(c.chance-prior-c.kept*logKeep-c.missed*logMiss))
			members, kept, due = members+c.belief, kept+c.belief*c.kept, due+c.belief*(c.kept+c.missed)
		}
		// The cap spares a member that was away for a while.
		share, faithful = (members+1)/(population+2), min(kept/due, 0.95)
	}
	for _, c := range candidates {
		if c.belief > 0.5 {
			r.member[c.client] = true
			r.size++
		}
	}
}
