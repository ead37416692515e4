package upstream

import (
	"time"

	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/proxy/internal/ledger"
)

// All of this file runs under the limiter's lock.

// A limitState is how one limit is shared out.
type limitState struct {
	refusal map[Reason]*spell
}

// A spell is a time during which a limit refuses calls for one reason.
type spell struct {
	last    time.Time
	refused int
}

// A blockage is what keeps the first in the queue waiting.
type blockage struct {
	reason  Reason
	briefly bool
}

// An objection is a refusal, with what the operator is told of it.
type objection struct {
	Refusal
	limit *ledger.Usage // nil if none is the cause
	cause string
}

func (l *limiter) limit(span time.Duration) *limitState {
	if l.limits[span] == nil {
		l.limits[span] = &limitState{refusal: map[Reason]*spell{}}
	}
	return l.limits[span]
}

func (l *limiter) enqueue(t *ticket) {
	usage, now := l.quota.Usage()
	if o := l.object(t, usage, now); o != nil {
		l.refuse(t, o)
	} else if !l.queue.push(t) {
		l.refuse(t, &objection{Refusal: Refusal{Reason: Busy}})
	}
}

// dispatch serves the queue for as long as it can.
func (l *limiter) dispatch() {
	concurrency := l.settings.Load().concurrency()
	l.blocked = blockage{reason: Busy}
	for l.places.free(concurrency) {
		t := l.queue.next(func(t *ticket) bool { return l.places.freeFor(t, concurrency) })
		if t == nil {
			break
		}
		if retry := l.serve(t); retry > 0 {
			l.timer.Reset(retry)
			break
		}
	}
	l.quota.Want(l.queue.weight)
}

// serve lets a ticket go or refuses it, or else returns when to try again.
func (l *limiter) serve(t *ticket) (retry time.Duration) {
	usage, now := l.quota.Usage()
	if o := l.object(t, usage, now); o != nil {
		l.refuse(t, o)
		return 0
	}
	if wait, _ := l.breaker.wait(time.Now(), t); wait > 0 {
		l.blocked.reason = Failing
		return wait
	}
	if denial := l.quota.Take(t.weight); denial != nil {
		l.blocked = blockage{Spent, denial.Briefly}
		return denial.Retry
	}
	t.quota = l.quota
	l.queue.remove(t, true)
	l.places.take(t)
	l.breaker.started(time.Now(), t)
	l.budget.count(t.call, usage, t.weight)
	l.endSpells(usage)
	t.verdict <- nil
	return 0
}

// object returns why waiting cannot help a ticket, or nil.
func (l *limiter) object(t *ticket, usage []ledger.Usage, quotaTime ledger.Time) *objection {
	now := time.Now()
	patience := max(t.deadline.Sub(now), 0)
	if wait, worthIt := l.breaker.wait(now, t); wait > 0 && (!worthIt || wait > patience) {
		return &objection{Refusal: Refusal{Reason: Failing, Wait: wait}}
	}
	for i := len(usage) - 1; i >= 0; i-- {
		u := &usage[i]
		held := l.budget.object(t.call, *u, quotaTime)
		earned := time.Duration(float64(u.Span) * float64(t.weight) / float64(u.Limit))
		switch wait := u.Wait(quotaTime, t.weight); {
		case t.weight > u.Limit:
			return &objection{Refusal{Reason: Spent, Wait: wait}, u, "one call weighs more than the limit"}
		case wait > patience:
			return &objection{Refusal{Reason: Spent, Wait: wait}, u, usedUp}
		case held == Unfair:
			return &objection{Refusal{Reason: Unfair, Wait: earned}, u, "one caller has used its part, and the rest is kept for others"}
		case held == Paced:
			return &objection{Refusal{Reason: Paced, Wait: earned}, u, ""}
		}
	}
	return nil
}

const usedUp = "it is used up"

// overdue returns the objection to a ticket whose turn did not come in time.
func (l *limiter) overdue(t *ticket) *objection {
	o := &objection{Refusal: Refusal{Reason: l.blocked.reason}}
	usage, now := l.quota.Usage()
	if o.Reason != Spent || len(usage) == 0 {
		return o
	}
	o.limit = &usage[0]
	for i := range usage {
		if usage[i].Remaining() < o.limit.Remaining() {
			o.limit = &usage[i]
		}
	}
	if o.Wait, o.cause = o.limit.Wait(now, t.weight), usedUp; o.limit.Remaining() >= t.weight {
		o.cause = l.quota.Obstacle(t.weight)
		if l.quota.Stranded() {
			o.Reason = NoShare
		}
	}
	return o
}

func (l *limiter) refuse(t *ticket, o *objection) {
	if t.line != nil {
		l.queue.remove(t, false)
	}
	l.report.refused(o.Reason)
	if o.limit != nil {
		spells := l.limit(o.limit.Span).refusal
		if spells[o.Reason] == nil {
			spells[o.Reason] = &spell{}
			l.report.limitRefuses(limitOf(*o.limit), o.Reason, o.cause)
		}
		spells[o.Reason].last = time.Now()
		spells[o.Reason].refused++
	}
	t.verdict <- &o.Refusal
}

// endSpells follows a call that went. A limit at its edge lets one go now and
// then, so it must also have refused none for a while.
func (l *limiter) endSpells(usage []ledger.Usage) {
	for _, u := range usage {
		spells := l.limit(u.Span).refusal
		for reason, s := range spells {
			if time.Since(s.last) >= max(time.Second, u.Span/100) {
				l.report.limitAllows(limitOf(u), reason, s.refused)
				delete(spells, reason)
			}
		}
	}
}

// settle ends a call's hold on quota.
func (l *limiter) settle(t *ticket, sent bool) {
	t.quota.Settle(t.weight, sent)
	if !sent {
		usage, _ := l.quota.Usage()
		l.budget.count(t.call, usage, -t.weight)
	}
}

func limitOf(u ledger.Usage) units.Limit {
	return units.Limit{Count: int(u.Limit.Calls()), Per: u.Span}
}
