package gate

import (
	"container/list"
	"context"
	"sync"
	"time"
)

const (
	// maxQueue bounds the memory that waiting calls take.
	maxQueue = 10_000

	// Quota can come free sooner than it said, as when a call goes unsent or
	// another replica gives some up, so the first in line keeps asking.
	minPoll = 20 * time.Millisecond
	maxPoll = 250 * time.Millisecond
)

// A queue hands out quota and places among the running calls: to misses before
// refreshes, and otherwise in order of arrival. It needs no goroutine, because
// whoever is first in line does the asking.
type queue struct {
	quota       Quota
	concurrency int

	mu                sync.Mutex
	misses, refreshes list.List // of chan struct{}, which wakes the waiter
	running           int
	paces             []pace
}

// wait returns nil once the call has quota and a place, to be given back with
// settle and leave.
func (q *queue) wait(ctx context.Context, call Call, deadline time.Time) error {
	line, wake := &q.misses, make(chan struct{}, 1)
	if call.Refresh {
		line = &q.refreshes
	}
	q.mu.Lock()
	if line.Len() >= maxQueue {
		q.mu.Unlock()
		return &Refusal{Reason: Busy}
	}
	turn := line.PushBack(wake)
	q.mu.Unlock()
	defer func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		line.Remove(turn)
		q.wakeFirst()
	}()

	for {
		refusal, first := q.try(call, turn)
		if refusal == nil {
			return nil
		}
		nap := time.Until(deadline)
		if refusal.Wait >= nap {
			return refusal
		}
		if first {
			nap = min(nap, max(refusal.Wait, minPoll), maxPoll)
		}
		select {
		case <-wake:
		case <-time.After(nap):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// try admits the call if it can. If not, first says whether only time is in
// its way, so that nobody will wake it.
func (q *queue) try(call Call, turn *list.Element) (refusal *Refusal, first bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.first() != turn || q.running >= q.concurrency {
		return &Refusal{Reason: Busy}, false
	}
	if wait := q.paceWait(); call.Refresh && wait > 0 {
		return &Refusal{Reason: Spent, Wait: wait}, true
	}
	q.running++
	q.mu.Unlock() // the quota may be a round trip away
	wait, ok := q.quota.Take(call.Weight)
	q.mu.Lock()
	if !ok {
		q.running--
		if q.first() != turn {
			q.wakeFirst() // a miss came meanwhile, and may have found no place
		}
		return &Refusal{Reason: Spent, Wait: wait}, true
	}
	q.movePace(call.Weight)
	return nil, true
}

func (q *queue) first() *list.Element {
	if q.misses.Len() > 0 {
		return q.misses.Front()
	}
	return q.refreshes.Front()
}

func (q *queue) wakeFirst() {
	if first := q.first(); first != nil {
		select {
		case first.Value.(chan struct{}) <- struct{}{}:
		default:
		}
	}
}

func (q *queue) paceWait() (wait time.Duration) {
	now := time.Now()
	for i := range q.paces {
		wait = max(wait, q.paces[i].wait(now))
	}
	return wait
}

// movePace counts a call against the pace, or with a negative weight takes
// one back. Each replica paces its own part of the quota.
func (q *queue) movePace(weight Weight) {
	weight *= Weight(q.quota.Replicas())
	for i := range q.paces {
		q.paces[i].spend(time.Now(), weight)
	}
}

func (q *queue) settle(weight Weight, sent bool) {
	q.quota.Settle(weight, sent)
	if !sent {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.movePace(-weight)
	}
}

func (q *queue) leave() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.running--
	q.wakeFirst()
}
