// Package ledger keeps a group of replicas within one quota. It is a state
// machine with no clock, disk or network: its caller brings the time, and
// carries its records to a shared store and to the replica's own disk.
//
// The upstream counts a call at some moment between its start and its answer,
// so a call takes up quota from its start until one span after its end. The
// limit then holds because of two rules:
//
//  1. A replica keeps its own calls within its share ([Replica.Take]). It asks
//     nobody for that, so it goes on when it is cut off.
//  2. A share grows only by what no other member claims in the group's record
//     ([Replica.Plan]), and the record is replaced only if it has not changed.
//
// The rest deals with loss. A silent member is taken to have used all of its
// share ([Member.claim]). A record that the store has lost is restored by
// whoever remembers it ([merge]). A replica's own calls are reserved on its
// disk before they are made ([Journal]), and stay on record for limits that are
// set later ([History]).
package ledger

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/stagger/stagger/internal/units"
)

// Config holds what does not change while a replica runs.
type Config struct {
	Name    string // new at each start; a journal brings back the old one
	Alone   bool   // there is no store, and the share is the whole limit
	Journal bool   // calls are reserved in a journal

	// Lease is how long a replica keeps its share without reaching the store.
	Lease time.Duration
	// Grace is how long the others may take to restore a record. No share
	// grows until the store has been in reach for so long.
	Grace time.Duration
}

// A Replica is one process's part in a quota. It is not safe for use by several
// goroutines.
type Replica struct {
	config  Config
	timeout time.Duration // the longest that a call runs

	windows []window // by span
	history History
	running Weight
	until   Time // when the shares end, unless they are renewed

	waiting Weight // what the queue asks for
	unit    Weight // the weight of the latest call that asked
	starved Time   // since when calls have waited while none counted; 0 if not

	name      string
	version   uint64        // of its latest entry in the record
	record    Record        // as last seen
	ahead     time.Duration // how far the store's clock is ahead of the replica's
	connected bool
	settled   Time // when the grace ends

	recent   Buckets  // the calls that began within rateSpan
	taken    Weight   // by all calls since the start
	reserved Weight   // how far taken may go by the journal
	saved    *Journal // nil before the first
}

type window struct {
	Window
	limit Weight
}

// New returns a replica that has made no calls. Unless it is alone, it has no
// share until it has met the others.
func New(c Config, limits []units.Limit, timeout time.Duration) *Replica {
	r := &Replica{config: c, name: c.Name, unit: Call}
	if c.Alone {
		r.until = math.MaxInt64
	}
	r.SetLimits(limits, timeout)
	return r
}

// SetLimits changes the limits, and how long a call may run. The calls so far
// go on counting.
func (r *Replica) SetLimits(limits []units.Limit, timeout time.Duration) {
	var old []Window
	for _, w := range r.windows {
		old = append(old, w.Window)
	}
	r.timeout, r.windows = timeout, nil
	for _, limit := range Strictest(limits) {
		r.windows = append(r.windows, window{Window{Span: limit.Per}, WeightOf(float64(limit.Count))})
	}
	r.adopt(old)
}

// Strictest returns one limit for each span, from the shortest to the longest.
func Strictest(limits []units.Limit) []units.Limit {
	limits = slices.SortedFunc(slices.Values(limits), func(a, b units.Limit) int {
		return cmp.Or(cmp.Compare(a.Per, b.Per), cmp.Compare(a.Count, b.Count))
	})
	return slices.CompactFunc(limits, func(a, b units.Limit) bool { return a.Per == b.Per })
}

// adopt fills the windows from those of earlier limits, or else from the history.
func (r *Replica) adopt(old []Window) {
	for i := range r.windows {
		w := &r.windows[i]
		w.Window = windowFor(w.Span, old, r.history)
		w.Ended = slices.Clone(w.Ended)
		if w.Share = min(w.Share, w.limit); r.config.Alone {
			w.Share = w.limit
		}
	}
}

// Take starts a call if the replica's shares and journal have room for it.
// [Replica.Settle] must follow.
func (r *Replica) Take(now Time, weight Weight) bool {
	r.unit = max(weight, 1)
	if len(r.windows) > 0 && (!r.Fits(now, weight) || r.config.Journal && r.taken+weight > r.reserved) {
		return false
	}
	r.running += weight
	r.taken += weight
	r.recent = r.recent.after(now).with(now, rateSpan, weight)
	r.starved = 0
	return true
}

// Fits reports whether the replica's shares have room for a call.
func (r *Replica) Fits(now Time, weight Weight) bool {
	for i := range r.windows {
		w := &r.windows[i]
		if w.Ended = w.Ended.after(now); now >= r.until || w.Ended.sum()+r.running+weight > w.Share {
			return false
		}
	}
	return true
}

// HasShare reports whether the replica has some of every limit, used or not.
func (r *Replica) HasShare(now Time) bool {
	return !slices.ContainsFunc(r.windows, func(w window) bool { return w.Share == 0 || now >= r.until })
}

// NextExpiry returns when the next of the replica's own calls stops counting
// under a share that has no room for a weight.
func (r *Replica) NextExpiry(now Time, weight Weight) (at Time, ok bool) {
	for _, w := range r.windows {
		if ended := w.Ended.after(now); len(ended) > 0 && ended.sum()+r.running+weight > w.Share {
			at, ok = max(at, ended[0].Expires), true
		}
	}
	return at, ok
}

// Settle ends a call: it has been answered, or given up. If it was never sent,
// its quota is free again.
func (r *Replica) Settle(now Time, weight Weight, sent bool) {
	r.running -= weight
	if sent {
		r.count(now, weight)
	}
}

func (r *Replica) count(now Time, weight Weight) {
	for i := range r.windows {
		w := &r.windows[i]
		w.Ended = w.Ended.with(now, w.Span, min(weight, w.limit))
	}
	r.history = r.history.with(now, weight)
}

// Want sets the weight of the calls that are waiting for quota.
func (r *Replica) Want(now Time, waiting Weight) {
	if r.waiting = waiting; waiting == 0 {
		r.starved = 0
	} else if r.starved == 0 {
		r.starved = now
	}
}

// AssumeSpent counts every limit as used up at a time. It is for a replica
// that knows that all records have been lost.
func (r *Replica) AssumeSpent(at Time) {
	var largest Weight
	for _, w := range r.windows {
		largest = max(largest, w.limit)
	}
	r.count(at, largest)
}
