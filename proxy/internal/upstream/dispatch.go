package upstream

import (
	"fmt"
	"time"

	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/proxy/internal/ledger"
)

// All of this file runs under the limiter's lock.

// A streak is a time during which a limit refuses calls for one reason. The log
// tells of its start and its end.
type streak struct {
	last    time.Time
	refused int
}

type streakKey struct {
	span   time.Duration // of the limit
	reason Reason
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
	for len(l.slots) < concurrency {
		// A call takes up quota for as long as it hangs, so such calls must not pile up.
		t := l.queue.next(len(l.running) < 2*concurrency)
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
	if denial := l.quota.Take(t.weight); denial != nil {
		l.blocked = blockage{Spent, denial.Briefly}
		return denial.Retry
	}
	l.queue.remove(t, true)
	l.slots[t], l.running[t] = true, true
	l.budget.count(t.call, usage, t.weight)
	l.endStreaks(usage)
	t.verdict <- nil
	return 0
}

// object returns why waiting cannot help a ticket, or nil.
func (l *limiter) object(t *ticket, usage []ledger.Usage, quotaTime ledger.Time) *objection {
	patience := max(time.Until(t.deadline), 0)
	for _, u := range usage {
		if t.weight > u.Limit {
			text := fmt.Sprintf("this request counts as %g calls, which is more than the upstream's whole limit of %s; ask for less at once", t.call.Weight, limitOf(u))
			return &objection{Refusal: Refusal{Reason: Spent, Text: text, Never: true}}
		}
	}
	for i := len(usage) - 1; i >= 0; i-- {
		u := &usage[i] // from the longest span, whose wait says most
		held := l.budget.object(t.call, *u, quotaTime)
		// The time in which the limit earns one such call.
		earned := time.Duration(float64(u.Span) * float64(t.weight) / float64(u.Limit))
		switch wait := u.Wait(quotaTime, t.weight); {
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
	o.Wait, o.cause = o.limit.Wait(now, t.weight), usedUp
	if o.limit.Remaining() >= t.weight {
		o.cause = l.quota.Obstacle(t.weight)
		if l.quota.Stranded() {
			o.Text = "the proxy cannot reach the store that counts the upstream's quota"
		}
	}
	return o
}

func (l *limiter) refuse(t *ticket, o *objection) {
	if t.lane != nil {
		l.queue.remove(t, false)
	}
	l.report.refused(o.Reason)
	if o.limit != nil {
		key := streakKey{o.limit.Span, o.Reason}
		if l.streaks[key] == nil {
			l.streaks[key] = &streak{}
			l.report.limitRefuses(limitOf(*o.limit), o.Reason, o.cause)
		}
		l.streaks[key].last = time.Now()
		l.streaks[key].refused++
	}
	t.verdict <- &o.Refusal
}

// endStreaks follows a call that went. A limit at its edge lets one go now and
// then, so it must also have refused none for a while.
func (l *limiter) endStreaks(usage []ledger.Usage) {
	for _, u := range usage {
		for key, s := range l.streaks {
			if key.span == u.Span && time.Since(s.last) >= max(time.Second, u.Span/100) {
				l.report.limitAllows(limitOf(u), key.reason, s.refused)
				delete(l.streaks, key)
			}
		}
	}
}

// settle ends a call's hold on quota.
func (l *limiter) settle(t *ticket, sent bool) {
	l.quota.Settle(t.weight, sent)
	if !sent {
		usage, _ := l.quota.Usage()
		l.budget.count(t.call, usage, -t.weight)
	}
}

func limitOf(u ledger.Usage) units.Limit {
	return units.Limit{Count: int(u.Limit.Calls()), Per: u.Span}
}
