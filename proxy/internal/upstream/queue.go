package upstream

import (
	"container/list"
	"time"

	"github.com/stagger/stagger/proxy/internal/ledger"
	"github.com/stagger/stagger/proxy/internal/quota"
)

// maxQueue bounds the memory that waiting calls take. As many again are kept
// for callers who have none waiting.
const maxQueue = 10_000

// A ticket is a call in the limiter. Callers and URLs are known by hashes.
type ticket struct {
	caller, url, endpoint uint64
	weight                ledger.Weight
	need                  Need
	age                   time.Duration
	call                  *Call
	deadline              time.Time

	line    *line         // while it waits
	place   *list.Element // in the line
	verdict chan *Refusal // nil lets it go

	quota         *quota.Quota // that it took from
	overdue, left bool
}

// A queue decides who is next. Each caller's misses wait in a line, and the
// lines take turns. Refreshes serve everyone, so they share one line, with the
// oldest copy first.
type queue struct {
	turns     list.List // of *line
	misses    map[uint64]*line
	refreshes line

	length int
	weight ledger.Weight
}

type line struct {
	tickets list.List
	turn    *list.Element
}

func (l *line) first() *ticket { return l.tickets.Front().Value.(*ticket) }

// push reports false if the queue is full.
func (q *queue) push(t *ticket) bool {
	l := &q.refreshes
	if t.need == Miss {
		if l = q.misses[t.caller]; l == nil {
			l = &line{}
		}
	}
	if q.length >= maxQueue && l.turn != nil || q.length >= 2*maxQueue {
		return false
	}
	ahead := l.tickets.Back()
	if t.need == Miss {
		q.misses[t.caller] = l
	} else {
		for ahead != nil && ahead.Value.(*ticket).age < t.age {
			ahead = ahead.Prev()
		}
	}
	if t.line = l; ahead == nil {
		t.place = l.tickets.PushFront(t)
	} else {
		t.place = l.tickets.InsertAfter(t, ahead)
	}
	if l.turn == nil {
		l.turn = q.turns.PushBack(l)
	}
	q.length++
	q.weight += t.weight
	return true
}

// next returns the ticket whose turn it is, among those that may run, or nil. A
// caller's misses go before its refreshes.
func (q *queue) next(mayRun func(*ticket) bool) *ticket {
	for turn := q.turns.Front(); turn != nil; turn = turn.Next() {
		if t := turn.Value.(*line).first(); mayRun(t) && (t.need == Miss || q.misses[t.caller] == nil) {
			return t
		}
	}
	return nil
}

// remove takes a ticket out. If it was served, its line has had its turn.
func (q *queue) remove(t *ticket, served bool) {
	l := t.line
	l.tickets.Remove(t.place)
	t.line = nil
	q.length--
	q.weight -= t.weight
	switch {
	case l.tickets.Len() == 0:
		q.turns.Remove(l.turn)
		if l.turn = nil; t.need == Miss {
			delete(q.misses, t.caller)
		}
	case served:
		q.turns.MoveToBack(l.turn)
	}
}
