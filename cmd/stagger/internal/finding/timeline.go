package finding

import (
	"iter"
	"math"
	"sort"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/traffic"
)

// A timeline is the requests of a log, and whose each one is. Its ticks are seconds.
type timeline struct {
	axis
	log      *traffic.Log
	requests []traffic.Request // without strays
	origin   int64             // of the axis, in Unix milliseconds
	owners   []owner           // of each request
	all      load
}

// An owner says which finding has explained a request. It is the number of a herd,
// counted from 1, or one of these. There are at most maxHerds for each of maxFleets
// and for the rest, so a byte is enough.
type owner uint8

const (
	nobody   owner = 0
	pending  owner = math.MaxUint8 - 1 // of the finding that is being measured
	setAside owner = math.MaxUint8     // explained, but not by a herd
)

// A clientSet says of each client, by its number, whether it is in. A nil set
// has everyone.
type clientSet []bool

func (s clientSet) has(client uint32) bool { return s == nil || s[client] }

func (s clientSet) len() (n int) {
	for _, in := range s {
		if in {
			n++
		}
	}
	return n
}

func (t *timeline) newSet() clientSet { return make(clientSet, t.log.Clients()+1) }

func (t *timeline) names(s clientSet) (names []string) {
	for client, in := range s {
		if in {
			names = append(names, t.log.ClientName(uint32(client)))
		}
	}
	return names
}

func newTimeline(log *traffic.Log) *timeline {
	t := &timeline{log: log, requests: withoutStrays(log.Requests)}
	first, last := t.requests[0].Second(), t.requests[len(t.requests)-1].Second()
	t.axis = axis{start: time.Unix(first, 0).UTC(), step: time.Second, ticks: int(last-first) + 1, counted: true}
	t.origin, t.owners = 1000*first, make([]owner, len(t.requests))
	t.all = load{t.axis, make([]point, 0, min(t.ticks, len(t.requests)))}
	for _, r := range t.requests {
		t.all.add(t.tick(r), 1)
	}
	return t
}

// withoutStrays leaves out requests with a wrong clock, such as one in 1970. They
// are among the first or last hundredth, and further from the rest than the rest
// is long.
func withoutStrays(requests []traffic.Request) []traffic.Request {
	const longest = math.MaxInt32 / 2 // seconds to either side, so that ticks fit in 32 bits
	strays := min(max(len(requests)/100, 2), (len(requests)-1)/3)
	least := int64(3600)
	if len(requests) < 50 { // too few to show what is far
		least = 30 * 86400
	}
	low, middle, high := requests[strays].Second(), requests[len(requests)/2].Second(), requests[len(requests)-1-strays].Second()
	reach := max(high-low, least)
	return requests[placeOf(requests, max(low-reach, middle-longest)):placeOf(requests, min(high+reach+1, middle+longest))]
}

func placeOf(requests []traffic.Request, second int64) int {
	return sort.Search(len(requests), func(i int) bool { return requests[i].Second() >= second })
}

func (t *timeline) isMostlyNamed() bool {
	unnamed := 0
	for _, r := range t.requests {
		if r.Client() == 0 {
			unnamed++
		}
	}
	return 2*unnamed < len(t.requests)
}

func (t *timeline) whole() span { return span{0, t.ticks} }

func (t *timeline) at(r traffic.Request) float64 { return float64(r.Milli()-t.origin) / 1000 }
func (t *timeline) tick(r traffic.Request) int   { return int((r.Milli() - t.origin) / 1000) }

// owned yields the requests of an owner in a span, with their places.
func (t *timeline) owned(o owner, s span) iter.Seq2[int, traffic.Request] {
	return func(yield func(int, traffic.Request) bool) {
		from, to := placeOf(t.requests, t.origin/1000+int64(s.from)), placeOf(t.requests, t.origin/1000+int64(s.to))
		for place := from; place < to; place++ {
			if t.owners[place] == o && !yield(place, t.requests[place]) {
				return
			}
		}
	}
}

// transfer gives all of one owner's requests to another.
func (t *timeline) transfer(from, to owner) {
	for place, o := range t.owners {
		if o == from {
			t.owners[place] = to
		}
	}
}

// loadOf counts the requests of some clients that have one of some owners. To save
// memory it writes over the points of an old load, if it is given any.
func (t *timeline) loadOf(old []point, clients clientSet, owners ...owner) load {
	var wanted [math.MaxUint8 + 1]bool
	for _, o := range owners {
		wanted[o] = true
	}
	l := load{t.axis, old[:0]}
	if old == nil && clients == nil && wanted[nobody] { // nearly every second has some
		l.points = make([]point, 0, len(t.all.points))
	}
	for place, r := range t.requests {
		if wanted[t.owners[place]] && clients.has(r.Client()) {
			l.add(t.tick(r), 1)
		}
	}
	return l
}
