package upstream

import (
	"container/list"
	"time"

	"github.com/stagger/stagger/proxy/internal/ledger"
)

// maxQueue bounds the memory that waiting calls take. As many again are kept
// for callers who have none waiting.
const maxQueue = 10_000

// A ticket is a call in the limiter.
type ticket struct {
	call     *Call
	weight   ledger.Weight
	mayHang  bool // the last call like it did
	deadline time.Time

	lane    *lane         // while it waits
	element *list.Element // in the lane
	verdict chan error    // nil lets it go
}

// A queue decides who is next. Calls that may hang take turns with the others, so a
// path that hangs gets every second slot at most, however many callers ask for it.
type queue struct {
	due, other *roundRobin
	length     int
	weight     ledger.Weight
}

// A roundRobin has a lane for each caller's misses, and the lanes take turns.
// Refreshes serve everyone, so they share one lane, with the oldest copy first.
type roundRobin struct {
	mayHang   bool
	turns     list.List        // of *lane
	misses    map[string]*lane // by caller
	refreshes lane
}

type lane struct {
	tickets list.List
	turn    *list.Element
}

func newQueue() queue {
	return queue{due: &roundRobin{misses: map[string]*lane{}}, other: &roundRobin{mayHang: true, misses: map[string]*lane{}}}
}

func (q *queue) halfOf(t *ticket) *roundRobin {
	if q.due.mayHang == t.mayHang {
		return q.due
	}
	return q.other
}

// push reports false if the queue is full.
func (q *queue) push(t *ticket) bool {
	r := q.halfOf(t)
	l := &r.refreshes
	if t.call.Need == Miss {
		if l = r.misses[t.call.Caller]; l == nil {
			l = &lane{}
		}
	}
	if q.length >= maxQueue && l.turn != nil || q.length >= 2*maxQueue {
		return false
	}
	ahead := l.tickets.Back()
	if t.call.Need == Miss {
		r.misses[t.call.Caller] = l
	} else {
		for ahead != nil && ahead.Value.(*ticket).call.Age < t.call.Age {
			ahead = ahead.Prev()
		}
	}
	t.lane = l
	if ahead == nil {
		t.element = l.tickets.PushFront(t)
	} else {
		t.element = l.tickets.InsertAfter(t, ahead)
	}
	if l.turn == nil {
		l.turn = r.turns.PushBack(l)
	}
	q.length++
	q.weight += t.weight
	return true
}

// next returns the ticket whose turn it is, or nil. A caller's misses go before
// its refreshes.
func (q *queue) next(roomToHang bool) *ticket {
	for _, r := range [...]*roundRobin{q.due, q.other} {
		if r.mayHang && !roomToHang {
			continue
		}
		for turn := r.turns.Front(); turn != nil; turn = turn.Next() {
			if t := turn.Value.(*lane).tickets.Front().Value.(*ticket); t.call.Need == Miss || r.misses[t.call.Caller] == nil {
				return t
			}
		}
	}
	return nil
}

// remove takes a ticket out. If it was served, its lane has had its turn.
func (q *queue) remove(t *ticket, served bool) {
	r, l := q.halfOf(t), t.lane
	l.tickets.Remove(t.element)
	t.lane = nil
	q.length--
	q.weight -= t.weight
	switch {
	case l.tickets.Len() == 0:
		r.turns.Remove(l.turn)
		l.turn = nil
		if t.call.Need == Miss {
			delete(r.misses, t.call.Caller)
		}
	case served:
		r.turns.MoveToBack(l.turn)
	}
	if served && r == q.due {
		q.due, q.other = q.other, q.due
	}
}
