package admit

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/stagger/stagger/internal/gate"
)

// Work is a call that a [Limiter] has let in. It has a place there until Done or
// Fail is called. Only the first such call counts, from whichever goroutine.
type Work struct {
	limiter *Limiter // nil if it does not count work
	ticket  gate.Ticket
	ended   atomic.Bool
}

// Done reports that the server has finished the work. For a connection that stays
// open, that is when it has been set up.
func (w *Work) Done() { w.end(true) }

// Fail reports that the server could not do the work, because it or something behind
// it is down or overloaded. Turning down a bad request is work that is Done.
func (w *Work) Fail() { w.end(false) }

func (w *Work) end(done bool) {
	l := w.limiter
	if l == nil || w.ended.Swap(true) {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.auto.End(l.now(), &w.ticket, done)
}

// pause frees the place of work that waits for its caller.
func (w *Work) pause() {
	l := w.limiter
	l.mu.Lock()
	defer l.mu.Unlock()
	l.auto.Pause(l.now(), &w.ticket)
}

// resume undoes pause, if there was one.
func (w *Work) resume() {
	l := w.limiter
	l.mu.Lock()
	defer l.mu.Unlock()
	l.auto.Resume(l.now(), &w.ticket)
}

// Begin decides on a caller of any protocol, as [Limiter.Handler] does for HTTP. It
// may hold the caller for up to a second. The context should end if the caller leaves.
//
// If the caller is to be served, Begin returns its Work, which must be ended.
// Otherwise it returns nil and the wait to tell the caller, which is 0 if ctx ended.
func (l *Limiter) Begin(ctx context.Context) (work *Work, wait time.Duration) {
	work = new(Work)
	if ok, wait := l.begin(ctx, work); !ok {
		return nil, wait
	}
	return work, 0
}

func (l *Limiter) begin(ctx context.Context, w *Work) (ok bool, wait time.Duration) {
	if l.fixed != nil {
		return l.beginAtRate(ctx)
	}
	w.limiter, w.ticket.Caller = l, ctx
	l.mu.Lock()
	defer l.mu.Unlock()
	wait = l.auto.Arrive(l.now(), &w.ticket)
	if w.ticket.State() == gate.Held && !l.awaitPlace(&w.ticket, ctx.Done()) {
		if ctx.Err() != nil {
			return false, 0
		}
		wait = l.auto.Book(l.now())
	}
	l.count(wait)
	return wait == 0, wait
}

func (l *Limiter) beginAtRate(ctx context.Context) (ok bool, wait time.Duration) {
	l.mu.Lock()
	turn, wait := l.fixed.request(l.now())
	l.count(wait)
	l.mu.Unlock()
	return wait == 0 && l.await(turn, ctx.Done()), wait
}

// awaitPlace waits out the hold of a ticket, or until done closes, and reports
// whether the ticket has a place. It lets go of the lock meanwhile.
func (l *Limiter) awaitPlace(t *gate.Ticket, done <-chan struct{}) bool {
	placed := make(chan struct{})
	t.Wake = func() { close(placed) }
	l.mu.Unlock()
	select {
	case <-placed:
	case <-done:
	case <-time.After(gate.MaxHold):
	}
	l.mu.Lock()
	return !l.auto.Withdraw(l.now(), t)
}
