package upstream

import (
	"context"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stagger/stagger/proxy/internal/ledger"
	"github.com/stagger/stagger/proxy/internal/quota"
)

// bookkeeping is how long a call may wait past its deadline for quota that is
// on its way from the disk or the store.
const bookkeeping = time.Second

// A limiter queues calls until there is a slot and quota for them. It needs no
// goroutine: whoever changes its state then serves the queue (dispatch.go).
type limiter struct {
	next     http.RoundTripper
	settings *atomic.Pointer[Settings]
	report   *reporter

	mu      sync.Mutex
	quota   *quota.Quota
	queue   queue
	slots   semaphore
	budget  *budget
	streaks map[streakKey]*streak
	blocked blockage
	timer   *time.Timer // serves the queue when only time is in the way
}

func newLimiter(next http.RoundTripper, settings *atomic.Pointer[Settings], report *reporter) *limiter {
	l := &limiter{next: next, settings: settings, report: report, queue: newQueue(), streaks: map[streakKey]*streak{}}
	l.timer = time.AfterFunc(time.Hour, l.wake)
	l.timer.Stop()
	return l
}

// change alters the limiter's state, and serves the queue.
func (l *limiter) change(f func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f()
	l.dispatch()
}

func (l *limiter) wake() { l.change(func() {}) }

func (l *limiter) RoundTrip(req *http.Request) (*http.Response, error) {
	x := exchangeOf(req)
	t := &ticket{call: x.Call, weight: ledger.WeightOf(x.Weight), mayHang: x.turn.MayHang(), deadline: x.deadline, verdict: make(chan error, 1)}
	if err := l.await(req.Context(), t); err != nil {
		return nil, err
	}
	if err := x.stillWanted(req.Context()); err != nil {
		l.change(func() {
			l.settle(t, false)
			t.slot.end()
		})
		return nil, err
	}

	run := &running{limiter: l, ticket: t}
	strict, forStream := l.settings.Load().Concurrency > 0, streamTimeout
	if strict {
		forStream = slotTimeout
	}
	turn := x.turn // a repeat of the call gets another
	run.timeout = time.AfterFunc(slotTimeout, func() {
		turn.Hangs()
		if !strict {
			l.change(t.slot.release)
		}
	})
	resp, err := l.next.RoundTrip(req)
	l.change(func() { l.settle(t, x.reached) })
	if err != nil {
		run.leave()
		return nil, err
	}
	run.ReadCloser, resp.Body = resp.Body, run
	x.onStream = append(x.onStream, func() { time.AfterFunc(forStream, run.leave) })
	return resp, nil
}

// await returns nil once the ticket has a slot and quota.
func (l *limiter) await(ctx context.Context, t *ticket) error {
	l.change(func() { l.enqueue(t) })
	deadline := time.NewTimer(time.Until(t.deadline))
	defer deadline.Stop()
	for gone := ctx.Done(); ; {
		select {
		case err := <-t.verdict:
			return err
		case <-deadline.C:
			l.change(func() {
				if late := time.Since(t.deadline); l.blocked.briefly && late < bookkeeping {
					deadline.Reset(bookkeeping / 10)
				} else if t.lane != nil {
					l.refuse(t, l.overdue(t))
				}
			})
		case <-gone:
			var waiting bool
			l.change(func() {
				waiting = t.lane != nil
				if waiting {
					l.queue.remove(t, false)
				}
			})
			if waiting {
				return ctx.Err()
			}
			gone = nil // its verdict is on the way
		}
	}
}

// running is the body of a call that holds a slot.
type running struct {
	io.ReadCloser
	limiter *limiter
	ticket  *ticket
	timeout *time.Timer
}

func (r *running) leave() {
	r.timeout.Stop()
	r.limiter.change(r.ticket.slot.end)
}

func (r *running) Close() error {
	defer r.leave()
	return r.ReadCloser.Close()
}
