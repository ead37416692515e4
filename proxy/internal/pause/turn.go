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
	probes   map[scope]probe
}

// A probe is a call's test of one open breaker.
type probe struct {
	doubt doubt
	early bool // it went before the breaker's time was up
}

// A Held is the error of a call that may not go.
type Held struct {
	Kind Kind
	Left time.Duration // asking again any sooner is pointless

	probing    bool // another call is, so the breaker may soon close
	ofEveryone bool // the pause may come from a few spent keys, and so be short
	probeEnded <-chan struct{}
}

func (*Held) Error() string { return "a breaker is open" }

// ErrWaitAgain says that a call has been held since [Turn.Wait], perhaps briefly.
var ErrWaitAgain = errors.New("a breaker has opened")

// Turn returns a turn for a call.
func (t *Table) Turn(c Call) *Turn {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.turn(c)
}

func (t *Table) turn(c Call) *Turn {
	newcomer := t.history.update(subject{caller: c.Caller}, func(*record) {})
	return &Turn{Call: c, table: t, url: c.Path + "?" + c.Query, paths: pathsOf(c.Path), newcomer: newcomer}
}

// Wait returns nil once the call may go, perhaps as a probe. Until the deadline, it
// waits for the answer to another's probe, and for the end of a pause of everyone.
// Its error is a [*Held] or that of ctx.
func (u *Turn) Wait(ctx context.Context, deadline time.Time) error {
	for {
		held := u.try()
		if held != nil && u.table.dueToListen() { // the pause may have been lifted
			u.listen()
			held = u.try()
		}
		patience := time.Until(deadline)
		switch {
		case held == nil:
			return u.awaitRamp(ctx, deadline)
		case held.probing && patience > 0:
		case held.ofEveryone && patience > held.Left:
			patience = held.Left
		default:
			return held
		}
		select {
		case <-held.probeEnded:
		case <-time.After(patience):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Check returns [ErrWaitAgain] if a breaker has opened since Wait, here or on
// another replica. With Redis it costs one round trip.
func (u *Turn) Check() error {
	if u.try() == nil {
		u.listen()
	}
	if u.try() != nil {
		return ErrWaitAgain
	}
	return nil
}

func (u *Turn) try() *Held {
	u.table.mu.Lock()
	defer u.table.mu.Unlock()
	return u.enter()
}

// enter returns what holds the call back longest. If nothing does, the call becomes
// the probe of every open breaker over it.
func (u *Turn) enter() (held *Held) {
	var probes map[scope]probe
	for s := range u.scopes(Told, Failing) {
		b := u.table.find(s)
		if b == nil || !b.open() {
			continue
		}
		left := max(time.Until(b.Until), 0)
		p := probe{u.doubt(s), left > 0}
		if b.prober == u {
			p = u.probes[s]
		}
		switch {
		case u.mayProbe(s, b, p.doubt):
			if probes == nil {
				probes = map[scope]probe{}
			}
			probes[s] = p
		case held == nil || left > held.Left:
			held = &Held{s.kind, left, b.prober != nil, s.kind == Told && s.account == everyone, u.table.probeEnded}
		}
	}
	if held != nil {
		return held
	}
	u.probes = probes
	for s := range probes {
		u.table.breakers[s].prober = u
	}
	return nil
}

func (u *Turn) mayProbe(s scope, b *breaker, mine doubt) bool {
	switch {
	case !strings.HasPrefix(u.url, b.prefix):
		return true // no URL like this one has failed
	case b.prober != nil && b.prober != u:
		return b.Doubt > 0 && mine < b.prober.probes[s].doubt // a bad caller must not hold the probe
	}
	return mine < b.Doubt || time.Until(b.Until) <= 0
}

// Abandon ends a turn that says nothing about the upstream. It does nothing to a
// turn that has ended.
func (u *Turn) Abandon() {
	u.table.mu.Lock()
	defer u.table.mu.Unlock()
	u.end()
}

func (u *Turn) end() {
	u.makeWay()
	u.probes = nil
}

// makeWay lets another call probe, and wakes those that wait.
func (u *Turn) makeWay() {
	if len(u.probes) == 0 {
		return
	}
	for s := range u.probes {
		if b := u.table.breakers[s]; b != nil && b.prober == u {
			b.prober = nil
		}
	}
	u.table.wake()
}

func (t *Table) wake() {
	close(t.probeEnded)
	t.probeEnded = make(chan struct{})
}
