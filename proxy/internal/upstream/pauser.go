package upstream

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/stagger/stagger/proxy/internal/pause"
	"github.com/stagger/stagger/retry"
)

const (
	// signalWindow is how much of a body is searched for a route's signal.
	signalWindow = 16 << 10
	// refreshPatience is how long a caller waits who could have a stale copy.
	refreshPatience = time.Second
)

// errBehindProbe sends a call back from the head of the queue.
var errBehindProbe = errors.New("another call is probing")

// A pauser makes no call while the upstream has said to wait, and listens for
// it saying so.
type pauser struct {
	next     http.RoundTripper
	settings *atomic.Pointer[Settings]
	table    *pause.Table
	report   *reporter
}

func (p pauser) RoundTrip(req *http.Request) (*http.Response, error) {
	x, patience := exchangeOf(req), p.settings.Load().Queue
	if x.Need == Refresh {
		patience = min(patience, refreshPatience)
	}
	x.deadline = time.Now().Add(patience)

	turn := p.table.Turn(digest(fmt.Sprintf("%q", x.Account)))
	x.lastCheck = func() error { return p.recheck(turn) }
	for {
		if err := p.await(req.Context(), turn, x.deadline); err != nil {
			return nil, err
		}
		resp, err := p.next.RoundTrip(req)
		if err == nil {
			return p.listen(resp, turn)
		}
		if turn.Abandon(); !errors.Is(err, errBehindProbe) {
			return nil, err
		}
	}
}

// await returns nil once the call may queue.
func (p pauser) await(ctx context.Context, turn *pause.Turn, deadline time.Time) error {
	for {
		left, probing := turn.Enter()
		switch {
		case left > 0:
			return p.refuse(left)
		case probing == nil:
			return nil
		}
		select {
		case <-probing:
		case <-time.After(time.Until(deadline)):
			return p.refuse(0)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// recheck looks for a pause that began while the call queued, or on another
// replica.
func (p pauser) recheck(turn *pause.Turn) error {
	left, probing := turn.Enter()
	if left <= 0 && probing == nil {
		turn.Listen()
		left, probing = turn.Enter()
	}
	switch {
	case left > 0:
		return p.refuse(left)
	case probing != nil:
		return errBehindProbe
	}
	return nil
}

func (p pauser) refuse(wait time.Duration) *Refusal {
	p.report.refused(Paused)
	return &Refusal{Reason: Paused, Wait: wait}
}

// listen ends the turn by what the response says. The call still counts as
// running, so no other takes its place before the pause is known.
func (p pauser) listen(resp *http.Response, turn *pause.Turn) (*http.Response, error) {
	x, status := exchangeOf(resp.Request), resp.StatusCode
	told, stated := retry.ParseWait(resp, time.Now())
	stop := stated && (status == http.StatusForbidden || status == http.StatusServiceUnavailable)
	if stop || status == http.StatusTooManyRequests || x.Signal.isIn(resp) {
		length, all := turn.Refused(told)
		_ = resp.Body.Close()
		p.report.paused(x.Call, status, length, all)
		refusal := p.refuse(length)
		refusal.Status = status
		return nil, refusal
	}
	if status >= http.StatusBadRequest {
		told = 0 // it is about this URL
	}
	if turn.Answered(told); told > 0 {
		p.report.paused(x.Call, status, told, false)
	}
	return resp, nil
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
