package upstream

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/stagger/stagger/proxy/internal/httpcache"
	"github.com/stagger/stagger/proxy/internal/pause"
	"github.com/stagger/stagger/retry"
)

const (
	// signalWindow is how much of a body is searched for a route's signal.
	signalWindow = 16 << 10
	// refreshPatience is how long a caller waits who could have a stale copy.
	refreshPatience = time.Second
)

// A pauser makes no call that an open breaker covers.
type pauser struct {
	next     http.RoundTripper
	settings *atomic.Pointer[Settings]
	table    *pause.Table
	report   *reporter
	lifetime context.Context // of the probes that no caller waits for
}

func (p pauser) RoundTrip(req *http.Request) (*http.Response, error) {
	x := exchangeOf(req)
	turn := p.table.Turn(pause.Call{
		Account: pause.Digest(fmt.Sprintf("%q", x.Account)), Path: req.URL.Path, Query: req.URL.RawQuery,
		Caller: x.Caller, Address: x.Address,
	})
	resp, err := p.send(req, turn)
	// Some APIs take commands by GET. But if a cache may answer in the upstream's
	// place, it cannot matter how often the upstream is asked.
	if err == nil && isPlainRead(req) && resp.StatusCode < http.StatusBadRequest && httpcache.Reusable(resp.Header, x.HasTTL) {
		p.offer(req, turn)
	}
	return resp, err
}

func (p pauser) send(req *http.Request, turn *pause.Turn) (*http.Response, error) {
	x, patience := exchangeOf(req), p.settings.Load().Queue
	if x.Need == Refresh {
		patience = min(patience, refreshPatience)
	}
	x.turn, x.deadline = turn, time.Now().Add(patience)
	for {
		var resp *http.Response
		err := turn.Wait(req.Context(), x.deadline)
		if err == nil {
			resp, err = p.next.RoundTrip(req)
		}
		turn.Abandon()
		if held, ok := errors.AsType[*pause.Held](err); ok {
			p.report.refused(Paused)
			refusal := &Refusal{Reason: Paused, Wait: held.Left}
			if held.Kind == pause.Failing {
				refusal.Text = "the upstream is failing"
			}
			return nil, refusal
		}
		if !errors.Is(err, pause.ErrWaitAgain) {
			return resp, err
		}
	}
}

// offer lets a breaker that opens later repeat a request as its probe.
func (p pauser) offer(req *http.Request, turn *pause.Turn) {
	call := *exchangeOf(req).Call
	call.Need, call.Needless = Miss, call.Outdated
	req = req.Clone(p.lifetime) // so that nothing of the first call is kept
	turn.Repeatable(func(probe *pause.Turn) {
		go func() {
			if resp, err := p.send(req.WithContext(WithCall(p.lifetime, &call)), probe); err == nil {
				_ = resp.Body.Close()
			}
		}()
	})
}

// A listener tells the breakers how each call went. The call still holds its slot
// then, so no other starts before a pause is known.
type listener struct {
	next     http.RoundTripper
	settings *atomic.Pointer[Settings]
	report   *reporter
}

func (l listener) RoundTrip(req *http.Request) (*http.Response, error) {
	x := exchangeOf(req)
	resp, err := l.next.RoundTrip(req)
	if err != nil {
		if errors.As(err, new(*Failure)) { // else it is the caller's doing
			l.failed(x)
		}
		return nil, err
	}
	status := resp.StatusCode
	wait, stated := retry.ParseWait(resp, time.Now())
	stop := stated && (status == http.StatusForbidden || status == http.StatusServiceUnavailable)
	switch {
	case stop || status == http.StatusTooManyRequests || x.Signal.isIn(resp):
		length := l.told(x, status, wait)
		_ = resp.Body.Close()
		l.report.refused(Paused)
		return nil, &Refusal{Reason: Paused, Wait: length, Status: status}
	case status >= http.StatusInternalServerError:
		l.report.failed(x.Route, "the upstream answered "+strconv.Itoa(status))
		l.failed(x)
	case status < http.StatusBadRequest && wait > 0: // it took the last of a quota
		l.told(x, status, wait)
	default:
		if outage, recovered := x.turn.Served(); recovered {
			l.report.recovered(x.Route, outage)
		}
	}
	return resp, nil
}

func (l listener) told(x *exchange, status int, wait time.Duration) time.Duration {
	p := x.turn.Told(wait, l.settings.Load().Pause)
	l.report.paused(x.Call, status, p)
	return p.Length
}

func (l listener) failed(x *exchange) {
	if x.turn.Failed() {
		l.report.tripped(x.Route)
	}
}

// isIn leaves the body to be read from its start.
func (s *Signal) isIn(resp *http.Response) bool {
	if s == nil || resp.StatusCode != s.Status {
		return false
	}
	buffered := bufio.NewReaderSize(resp.Body, signalWindow)
	resp.Body = readCloser{buffered, resp.Body}
	head, _ := buffered.Peek(signalWindow) // a broken body fails again when it is read
	return bytes.Contains(head, []byte(s.Contains))
}
