package outage

import (
	"context"
	"time"

	"github.com/stagger/stagger/admit"
	"github.com/stagger/stagger/internal/gate"
	"github.com/stagger/stagger/retry"
)

// Timeout is how long a client waits for an answer.
const Timeout = 5 * time.Second

// A server is one life of the server, with whatever stands in front of it. It gives
// each call to the world's answer, at once or later.
type server interface {
	call(c client)
	// step brings the server up to now, before the calls of that step.
	step(now time.Duration)
}

func (w *world) newServer() server {
	switch w.Strategy.guard {
	case unguarded:
		return &queueing{world: w}
	case auto:
		s := &adaptive{queueing: queueing{world: w}, line: gate.Line{MaxWait: gate.DefaultMaxWait}}
		s.gate = gate.NewAuto(&s.line)
		return s
	case booked:
		return &limited{world: w, limiter: admit.New(float64(w.Capacity))}
	default:
		return &limited{world: w}
	}
}

// limited is a server behind a limiter that knows its capacity, so that it never slows.
type limited struct {
	*world
	limiter *admit.Limiter // if it books

	second time.Duration // the one that served counts
	served int
}

func (s *limited) step(time.Duration) {}
func (s *limited) call(c client)      { s.answer(c, s.refusal(c.at)) }

func (s *limited) refusal(at time.Duration) error {
	if s.limiter != nil {
		if wait := s.limiter.Book(time.Unix(0, int64(at))); wait > 0 {
			return retry.Booked(errRefused, wait)
		}
		return nil
	}
	if second := at.Truncate(time.Second); second != s.second {
		s.second, s.served = second, 0
	}
	switch {
	case s.served < s.Capacity:
		s.served++
		return nil
	case s.Strategy.guard == fixedAfter:
		return retry.Booked(errRefused, s.Cap) // clients obey it exactly
	}
	return errRefused
}

// queueing is a server that takes every call, and works through them in order at its
// capacity. So it slows under load, and finishes work whose client has left.
type queueing struct {
	*world
	free time.Duration // when it will have finished all that it has
}

func (s *queueing) step(time.Duration) {}
func (s *queueing) call(c client)      { s.work(c, c.at) }

// work queues a call at now, and returns when it will be finished.
func (s *queueing) work(c client, now time.Duration) (end time.Duration) {
	s.free = min(max(s.free, now)+gate.Interval(float64(s.Capacity)), s.Duration)
	if deadline := c.at + Timeout; s.free > deadline {
		c.at = deadline
		s.answer(c, context.DeadlineExceeded)
	} else if s.free < s.Duration {
		c.at = max(c.at, s.free)
		s.answer(c, nil)
	}
	return s.free
}

// adaptive is a queueing server behind the core of admit.Auto.
type adaptive struct {
	queueing
	gate          *gate.Auto
	line          gate.Line
	now           time.Duration
	held, working []*request // oldest first
}

type request struct {
	gate.Ticket
	server *adaptive
	client client
	end    time.Duration
}

// Err makes a request a gate.Caller.
func (r *request) Err() error {
	if r.server.now > r.client.at+Timeout {
		return context.DeadlineExceeded
	}
	return nil
}

func (r *request) begin() {
	r.end = r.server.work(r.client, r.server.now)
	r.server.working = append(r.server.working, r)
}

func (s *adaptive) call(c client) {
	r := &request{server: s, client: c}
	r.Caller = r
	switch wait := s.gate.Arrive(s.now, &r.Ticket); r.State() {
	case gate.Working:
		r.begin()
	case gate.Held:
		r.Wake = r.begin
		s.held = append(s.held, r)
	default:
		s.answer(c, retry.Booked(errRefused, wait))
	}
}

func (s *adaptive) step(now time.Duration) {
	s.now = now
	for len(s.working) > 0 && s.working[0].end <= now {
		r := s.working[0]
		s.working = s.working[1:]
		s.gate.End(now, &r.Ticket, true)
	}
	for len(s.held) > 0 && s.held[0].client.at+gate.MaxHold <= now {
		r := s.held[0]
		s.held = s.held[1:]
		if s.gate.Withdraw(now, &r.Ticket) {
			r.client.at = now
			s.answer(r.client, retry.Booked(errRefused, s.gate.Book(now)))
		}
	}
}
