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

const (
	// slotTimeout is how long a call holds its slot at most, if no concurrency is
	// stated. It then runs on without one, so that calls that hang stop nobody else.
	// A stream always gives up its slot by then, as it may never end.
	slotTimeout = 2 * time.Second
	// streamTimeout is the same for a stream, if no concurrency is stated. It is long
	// enough for an ordinary body, and lets a hundred event streams start in a second.
	streamTimeout = slotTimeout / 8
	// bookkeeping is how long a call may wait past its deadline for quota that is
	// on its way from the disk or the store.
	bookkeeping = time.Second
)

// A limiter queues calls until there is a slot and quota for them. It needs no
// goroutine: whoever changes its state then serves the queue (dispatch.go).
type limiter struct {
	next     http.RoundTripper
	settings *atomic.Pointer[Settings]
	report   *reporter

	mu      sync.Mutex
	quota   *quota.Quota
	queue   queue
	slots   map[*ticket]bool // the calls that hold one
	running map[*ticket]bool // those, and the calls whose slot has timed out
	budget  *budget
	streaks map[streakKey]*streak
	blocked blockage
	timer   *time.Timer // serves the queue when only time is in the way
}

func newLimiter(next http.RoundTripper, settings *atomic.Pointer[Settings], report *reporter) *limiter {
	l := &limiter{
		next: next, settings: settings, report: report, queue: newQueue(),
		slots: map[*ticket]bool{}, running: map[*ticket]bool{}, streaks: map[streakKey]*streak{},
	}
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
	strict, turn := l.settings.Load().Concurrency > 0, x.turn // a second attempt gets another turn
	hangs := time.AfterFunc(slotTimeout, func() {
		turn.Hangs()
		if !strict {
			l.change(func() { delete(l.slots, t) })
		}
	})
	leave := func() {
		hangs.Stop()
		l.change(func() {
			delete(l.slots, t)
			delete(l.running, t)
		})
	}
	if err := x.stillWanted(req.Context()); err != nil {
		l.change(func() { l.settle(t, false) })
		leave()
		return nil, err
	}
	resp, err := l.next.RoundTrip(req)
	l.change(func() { l.settle(t, x.reached) })
	if err != nil {
		leave()
		return nil, err
	}
	resp.Body = closeHook{resp.Body, leave}
	forStream := streamTimeout
	if strict {
		forStream = slotTimeout
	}
	x.onStream = append(x.onStream, func() { time.AfterFunc(forStream, leave) })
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

// A closeHook is a body that tells when it has been closed.
type closeHook struct {
	io.ReadCloser
	closed func()
}

func (c closeHook) Close() error {
	defer c.closed()
	return c.ReadCloser.Close()
}
