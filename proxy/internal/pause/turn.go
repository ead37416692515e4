package pause

import (
	"context"
	"errors"
	"strings"
	"time"
)

// A Call is what breakers know a request by.
type Call struct {
	Account     string // a digest of its credential
	Path, Query string
	Caller      string // who sent it
	Address     string // where from
}

// A Turn is one call's passage through the breakers. After [Turn.Wait], it must
// end with [Turn.Served], [Turn.Told], [Turn.Failed] or [Turn.Abandon].
type Turn struct {
	Call
	table    *Table
	url      string
	paths    []string // of its scopes
	newcomer bool     // its caller has not asked before
	probes   map[scope]*probe
}

// A probe is a call that tests an open breaker.
type probe struct {
	breaker *breaker
	doubt   doubt
	started time.Time
	early   bool // it went before the breaker's time was up
	hangs   bool // it was sent a while ago, and has no answer
	done    chan struct{}
}

// A Held is the error of a call that may not go.
type Held struct {
	Kind Kind
	Left time.Duration // asking again any sooner is pointless

	// If it is worth waiting, the call tries again at the first of these.
	again time.Time
	probe <-chan struct{}
}

func (*Held) Error() string { return "a breaker is open" }

// ErrWaitAgain says that another call has begun to probe since [Turn.Wait].
var ErrWaitAgain = errors.New("another call is probing")

// Turn returns a turn for a call.
func (t *Table) Turn(c Call) *Turn {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.turn(c)
}

func (t *Table) turn(c Call) *Turn {
	_, known := t.history.get(subject{caller: c.Caller})
	if !known {
		t.history.set(subject{caller: c.Caller}, untried)
	}
	return &Turn{Call: c, table: t, url: c.Path + "?" + c.Query, paths: pathsOf(c.Path), newcomer: !known}
}

// Wait returns nil once the call may go, perhaps as a probe. It waits for the
// answer to another's probe, but not past the deadline, and never for a pause that
// its own credential was told. Its error is a [*Held] or that of ctx.
func (u *Turn) Wait(ctx context.Context, deadline time.Time) error {
	for {
		held := u.try()
		if held != nil && u.table.dueToListen() { // the pause may have been lifted
			u.listen()
			held = u.try()
		}
		switch {
		case held == nil:
			return u.awaitRamp(ctx, deadline)
		case held.again.IsZero() || !time.Now().Before(deadline) || held.probe == nil && held.again.After(deadline):
			return held
		}
		select {
		case <-held.probe:
		case <-time.After(min(time.Until(held.again), time.Until(deadline))):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Check looks for a breaker that has opened since Wait, here or on another
// replica. With Redis it costs one round trip. Its error is a [*Held] or
// [ErrWaitAgain].
func (u *Turn) Check() error {
	held := u.try()
	if held == nil {
		u.listen()
		held = u.try()
	}
	switch {
	case held == nil:
		return nil
	case held.again.IsZero():
		return held
	}
	return ErrWaitAgain
}

func (u *Turn) try() *Held {
	u.table.mu.Lock()
	defer u.table.mu.Unlock()
	return u.enter()
}

// enter returns what holds the call back. If nothing does, the call becomes the
// probe of every open breaker over it.
func (u *Turn) enter() (worst *Held) {
	now := time.Now()
	var due []scope
	for s := range u.scopes(Told, Failing) {
		b := u.table.find(s)
		if b == nil || !b.open() {
			continue
		}
		switch held := u.heldBy(s, b, now); {
		case held == nil:
			due = append(due, s)
		case worst == nil || held.again.IsZero() && (!worst.again.IsZero() || held.Left > worst.Left):
			worst = held
		}
	}
	if worst != nil {
		return worst
	}
	for _, s := range due {
		if u.probes == nil {
			u.probes = map[scope]*probe{}
		}
		if b := u.table.breakers[s]; u.probes[s] == nil {
			b.probe = &probe{breaker: b, doubt: u.doubt(s), started: now, early: now.Before(b.Until), done: make(chan struct{})}
			u.probes[s] = b.probe
		}
	}
	return nil
}

// heldBy returns nil if the call may probe an open breaker now.
func (u *Turn) heldBy(s scope, b *breaker, now time.Time) *Held {
	if !strings.HasPrefix(u.url, b.common) {
		return nil // no URL like this one has failed
	}
	mine, held := u.doubt(s), &Held{Kind: s.kind, Left: max(b.Until.Sub(now), 0)}
	if p := u.probes[s]; p != nil {
		mine = p.doubt
	} else if p := b.probe; p != nil {
		switch {
		case mine < p.doubt && now.Sub(p.started) >= brief, p.hangs && !u.mayHang(): // a better call takes over
		case p.hangs && s.kind == Failing: // nobody should wait out its timeout
			return held
		default:
			held.again, held.probe = now.Add(brief), p.done
			return held
		}
	}

	// Worse calls come last, or they would take each probe the moment that it is due.
	last := b.Until.Add(min(b.Until.Sub(b.Refused)/10, brief))
	switch {
	case mine < b.Doubt:
		return nil
	case held.Left > 0:
		if s.kind == Told && s.account == everyone {
			held.again = b.Until // it may only be a few spent keys
		}
		return held
	case mine > b.Doubt && b.Doubt > 0 && now.Before(last):
		held.again = last
		return held
	}
	return nil
}

// Abandon ends a turn that says nothing about the upstream, and makes way for
// another probe. It does nothing to a turn that has ended.
func (u *Turn) Abandon() {
	u.table.mu.Lock()
	defer u.table.mu.Unlock()
	u.endProbes()
}

// dropOvertakenProbes makes an ordinary call of a probe that a better one has taken
// over. Its refusal must not open again what that one has closed.
func (u *Turn) dropOvertakenProbes() {
	for s, p := range u.probes {
		if p.breaker.probe != p {
			close(p.done)
			delete(u.probes, s)
		}
	}
}

func (u *Turn) endProbes() {
	for _, p := range u.probes {
		close(p.done)
		if p.breaker.probe == p {
			p.breaker.probe = nil
		}
	}
	u.probes = nil
}
