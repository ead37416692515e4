package upstream

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/stagger/stagger/proxy/internal/ledger"
)

const (
	// portion is the part of a limit that any caller may use, and that is kept for
	// one who has asked within that part of the span. For a daily limit it is an
	// hour's worth: one smoke test takes little from the rest, and a dozen devices
	// are enough to have half of the limit kept.
	portion = 1.0 / 24
	// maxCallers bounds the table, since callers choose their names.
	maxCallers = 10_000
	// recountEvery spares a pass over all callers for each call of a heavy one.
	recountEvery = 100 * time.Millisecond
)

// A callerID is a digest of a caller's name, which may hold a credential.
type callerID uint64

func idOf(name string) callerID {
	sum := sha256.Sum256([]byte(name))
	return callerID(binary.BigEndian.Uint64(sum[:]))
}

// A spending keeps one caller from using up a limit that others need. Taking
// turns in the queue cannot, if the span is longer than anyone waits.
//
// A heavy caller leaves what the lighter ones would use in a span, each at its
// rate so far. But it never leaves more than it has had, so it gets half at
// least, and all if it is alone.
//
// The callers who share a credential are also counted together, as a group. It
// could otherwise spend the day of other credentials by naming many devices.
type spending map[callerID]*use

// A use is a caller's weight in about the last span. It fades with time.
type use struct {
	Group  callerID  `json:"group,omitempty"`
	Misses float64   `json:"misses"` // refreshes serve everyone, so they make nobody heavy
	All    float64   `json:"all"`
	First  time.Time `json:"first"` // when it asked
	Last   time.Time `json:"last"`

	leaves  ledger.Weight // to the others
	counted time.Time     // when that was worked out
}

func fade(elapsed, span time.Duration) float64 {
	return math.Exp(-float64(max(elapsed, 0)) / float64(span))
}

// at returns the use as it has faded by a time.
func (c use) at(now time.Time, span time.Duration) use {
	left := fade(now.Sub(c.Last), span)
	c.Misses, c.All = c.Misses*left, c.All*left
	return c
}

func (c use) isHeavy(u ledger.Usage) bool { return c.Misses >= portion*float64(u.Limit) }

// expected returns the weight that the caller would use in a span.
func (c use) expected(now time.Time, u ledger.Usage) float64 {
	// A caller who is new has used only a part of what it would in a span, so its use is
	// scaled up. It counts as known for a portion of the span at least, since a shorter
	// time says little about a rate.
	recently := time.Duration(portion * float64(u.Span))
	times := 1 / (1 - fade(max(now.Sub(c.First), recently), u.Span))
	// One call has no more than a portion kept for it, however small the limit.
	weight := c.at(now, u.Span).All * min(times, max(portion*u.Limit.Calls(), 1))
	if now.Sub(c.Last) < recently {
		return max(weight, portion*float64(u.Limit))
	}
	return weight
}

// touch notes that a caller has asked, and returns its use as of now.
func (s spending) touch(now time.Time, u ledger.Usage, id, group callerID) *use {
	if s[id] == nil {
		s[id] = &use{Group: group, First: now, Last: now}
	}
	mine := s[id]
	*mine = mine.at(now, u.Span)
	mine.Last = now
	return mine
}

// usesOf returns the use of a call's caller and then, if it has one, of its group.
func (s spending) usesOf(now time.Time, u ledger.Usage, c *Call) []*use {
	if len(s) >= maxCallers {
		for _, light := range s.heaviestFirst(now, u.Span)[maxCallers/2:] {
			delete(s, light)
		}
	}
	if c.Group == "" {
		return []*use{s.touch(now, u, idOf(c.Caller), 0)}
	}
	group := idOf("group " + c.Group)
	return []*use{s.touch(now, u, idOf(c.Caller), group), s.touch(now, u, group, 0)}
}

// count adds a call, or with a negative weight takes it back.
func (s spending) count(now time.Time, u ledger.Usage, c *Call, weight ledger.Weight) {
	var blamed bool
	for _, mine := range s.usesOf(now, u, c) {
		mine.All += float64(weight)
		if c.Need == Miss && !blamed {
			mine.Misses += float64(weight)
			blamed = mine.isHeavy(u) // one runaway device must not get its whole group held
		}
	}
}

// allows reports whether a call leaves enough for the other callers.
func (s spending) allows(now time.Time, u ledger.Usage, c *Call) bool {
	remaining := max(u.Remaining()-ledger.WeightOf(c.Weight), 0)
	for _, mine := range s.usesOf(now, u, c) {
		if c.Need == Miss && mine.isHeavy(u) && float64(remaining) < mine.Misses && remaining < s.leftBy(mine, now, u) {
			return false
		}
	}
	return true
}

// leftBy returns the whole calls that the lighter ones expect: those in a caller's
// own group, the other groups, and callers in none.
func (s spending) leftBy(mine *use, now time.Time, u ledger.Usage) ledger.Weight {
	if now.Sub(mine.counted) < recountEvery {
		return mine.leaves
	}
	var expected float64
	for id, other := range s {
		rival := other.Group == mine.Group || other.Group == 0 && id != mine.Group
		// Callers who ask about alike keep nothing from each other.
		if rival && other.at(now, u.Span).Misses < mine.Misses/2 {
			expected += other.expected(now, u)
		}
	}
	mine.leaves, mine.counted = ledger.Weight(expected)/ledger.Call*ledger.Call, now
	return mine.leaves
}

func (s spending) heaviestFirst(now time.Time, span time.Duration) []callerID {
	weights := make(map[callerID]float64, len(s))
	for id, c := range s {
		weights[id] = c.at(now, span).All
	}
	return slices.SortedFunc(maps.Keys(s), func(a, b callerID) int { return cmp.Compare(weights[b], weights[a]) })
}

// heaviest returns a copy with no more than n callers.
func (s spending) heaviest(now time.Time, span time.Duration, n int) spending {
	some := spending{}
	for _, id := range s.heaviestFirst(now, span)[:min(n, len(s))] {
		some[id] = new(*s[id])
	}
	return some
}
