package upstream

import (
	"context"
	"errors"
	"hash/maphash"
	"io"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stagger/stagger/proxy/internal/ledger"
	"github.com/stagger/stagger/proxy/internal/quota"
)

// bookkeeping is how long a call may wait past its deadline for quota that is
// on its way from the disk or the store.
const bookkeeping = time.Second

// A limiter queues calls until there is a place and quota for them. It needs no
// goroutine: whoever changes its state then serves the queue (dispatch.go).
type limiter struct {
	next     http.RoundTripper
	settings *atomic.Pointer[Settings]
	report   *reporter
	seed     maphash.Seed

	mu      sync.Mutex
	quota   *quota.Quota
	queue   queue
	places  places
	breaker breaker
	budget  *budget
	limits  map[time.Duration]*limitState // by span
	blocked blockage
	timer   *time.Timer // serves the queue when only time is in the way
}

func newLimiter(next http.RoundTripper, settings *atomic.Pointer[Settings], report *reporter) *limiter {
	l := &limiter{
		next: next, settings: settings, report: report, seed: maphash.MakeSeed(), limits: map[time.Duration]*limitState{},
		queue: queue{misses: map[uint64]*line{}}, places: places{byCaller: map[uint64]int{}},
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
	t := &ticket{
		caller: maphash.String(l.seed, x.Caller), url: maphash.String(l.seed, req.URL.RequestURI()),
		endpoint: maphash.String(l.seed, endpoint(req.URL.Path)),
		weight:   ledger.WeightOf(x.Weight), need: x.Need, age: x.Age, call: x.Call,
		deadline: x.deadline, verdict: make(chan *Refusal, 1),
	}
	if err := l.await(req.Context(), t); err != nil {
		return nil, err
	}
	if err := x.stillWanted(req.Context()); err != nil {
		l.change(func() {
			l.settle(t, false)
			l.places.leave(t)
		})
		return nil, err
	}

	run := &running{limiter: l, ticket: t}
	grace := statedStreamGrace
	if l.settings.Load().Concurrency == 0 {
		run.overdue = time.AfterFunc(overdueAfter, func() { l.change(func() { l.places.markOverdue(t) }) })
		grace = streamGrace
	}
	resp, err := l.next.RoundTrip(req)
	l.change(func() {
		l.settle(t, x.reached)
		l.judge(x, t, resp, err)
	})
	if err != nil {
		run.leave()
		return nil, err
	}
	run.ReadCloser, resp.Body = resp.Body, run
	x.onStream = append(x.onStream, func() { time.AfterFunc(grace, run.leave) })
	return resp, nil
}

// await returns nil once the ticket has a place and quota.
func (l *limiter) await(ctx context.Context, t *ticket) error {
	l.change(func() { l.enqueue(t) })
	deadline := time.NewTimer(time.Until(t.deadline))
	defer deadline.Stop()
	for gone := ctx.Done(); ; {
		select {
		case refusal := <-t.verdict:
			if refusal != nil {
				return refusal
			}
			return nil
		case <-deadline.C:
			l.change(func() {
				if late := time.Since(t.deadline); l.blocked.briefly && late < bookkeeping {
					deadline.Reset(bookkeeping / 10)
				} else if t.line != nil {
					l.refuse(t, l.overdue(t))
				}
			})
		case <-gone:
			var waiting bool
			l.change(func() {
				if waiting = t.line != nil; waiting {
					l.queue.remove(t, false)
				}
			})
			if gone = nil; waiting {
				return ctx.Err()
			}
		}
	}
}

// judge tells the breaker how a call went.
func (l *limiter) judge(x *exchange, t *ticket, resp *http.Response, err error) {
	switch {
	case err == nil && resp.StatusCode < http.StatusInternalServerError:
		if outage, recovered := l.breaker.answered(time.Now(), t); recovered {
			l.report.recovered(outage)
		}
		return
	case err == nil:
		l.report.failed(x.Route, "the upstream answered "+strconv.Itoa(resp.StatusCode))
	case !errors.As(err, new(*Failure)):
		return // the caller's doing
	}
	if l.breaker.failed(time.Now(), t) {
		l.report.tripped()
	}
}

// running is the body of a call that holds a place.
type running struct {
	io.ReadCloser
	limiter *limiter
	ticket  *ticket
	overdue *time.Timer // nil if the concurrency is stated
}

func (r *running) leave() {
	if r.overdue != nil {
		r.overdue.Stop()
	}
	r.limiter.change(func() { r.limiter.places.leave(r.ticket) })
}

func (r *running) Close() error {
	defer r.leave()
	return r.ReadCloser.Close()
}
