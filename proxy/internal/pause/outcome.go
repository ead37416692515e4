package pause

import (
	"cmp"
	"time"
)

// retest is how long a breaker stays closed after a false alarm, which is a pause that
// an early probe has disproved. It is short, since a real limit also lets a call through
// now and then.
const retest = time.Second

// Served ends a turn that the upstream has served, and closes the breakers that it
// probed. It returns the length of the outage that this ends, if any.
func (u *Turn) Served() (outage time.Duration, recovered bool) {
	t := u.table
	t.mu.Lock()
	var cutShort []scope
	for s := range u.scopes(Told, Failing) {
		b := t.find(s)
		p, probed := u.probes[s]
		switch {
		case b == nil || !b.open():
			delete(t.breakers, s)
		case !probed: // the call left before the breaker opened
		case s.kind == Failing:
			outage, recovered = time.Since(b.opened), true
			put(t.ramps, s, rampAfter(outage), maxEntries)
			delete(t.breakers, s)
		case p.early:
			cutShort = append(cutShort, s)
			delete(t.breakers, s)
		case time.Until(b.Until) <= 0: // else a newer pause has begun
			delete(t.breakers, s)
		}
		// The wider scopes share a false alarm, or the same refusals would open them next.
		if s.kind == Told && len(cutShort) > 0 {
			t.history.update(s.subject(), func(r *record) { r.falseAlarm = t.history.now() })
		}
	}
	u.remember(served)
	u.end()
	t.mu.Unlock()
	t.save(cutShort)
	return outage, recovered
}

// A Pause is what has come of a call that was told to wait.
type Pause struct {
	Length                time.Duration
	ManyPaths, AllCallers bool // it covers more than the call's own path, or credential
}

// Told ends a turn that the upstream has told to wait. If it did not say for how
// long, length is zero, and the pause starts at first or else at 2 s.
func (u *Turn) Told(length, first time.Duration) Pause {
	t := u.table
	t.mu.Lock()
	r := refusal{Told, min(length, longest), first}
	pause := Pause{Length: cmp.Or(r.length, Told.backoff(1, first))}
	extended := u.refuse(r)
	for s := range u.scopes(Told) {
		if b := t.find(s); b != nil && time.Until(b.Until) > 0 {
			pause.Length = max(pause.Length, time.Until(b.Until))
			pause.ManyPaths, pause.AllCallers = pause.ManyPaths || s.path != u.paths[0], pause.AllCallers || s.account == everyone
		}
	}
	t.mu.Unlock()
	t.save(extended)
	return pause
}

// Failed ends a turn that got a 5xx or no answer. It reports whether that has opened
// a breaker, or keeps one open.
func (u *Turn) Failed() (open bool) {
	u.table.mu.Lock()
	defer u.table.mu.Unlock()
	return len(u.refuse(refusal{kind: Failing})) > 0
}

// Hangs notes that a call is taking long. Nobody should wait out its timeout, so if
// it is a probe, it counts as failed for now. A late success still closes its breakers.
func (u *Turn) Hangs() {
	t := u.table
	t.mu.Lock()
	defer t.mu.Unlock()
	for s := range u.scopes(Failing) {
		t.history.update(s.subject(), func(r *record) { r.speed = refused })
		if b := t.find(s); b != nil && b.prober == u {
			u.strike(s, refusal{kind: Failing})
		}
	}
	u.makeWay()
}

// A refusal is what the upstream has said to one call.
type refusal struct {
	kind   Kind
	length time.Duration // zero if it did not say
	first  time.Duration // of the backoff; zero for the policy's
}

// refuse opens the breakers that a refusal calls for, and returns those that have changed.
func (u *Turn) refuse(r refusal) (changed []scope) {
	t := u.table
	if u.lastTime(nil) == served {
		clear(t.examples) // a URL that has worked is refused, so repeating another would tell nothing new
	}
	narrowest, found := u.countAgainst(r.kind)
	for s := range u.scopes(r.kind) {
		if (found && s == narrowest || u.settles(s, r)) && u.strike(s, r) {
			changed = append(changed, s)
		}
	}
	toTest := narrowest
	if !found || len(u.probes) > 0 { // a wider scope is tested only when it opens
		toTest = u.own()
	}
	u.remember(refused)
	u.end()
	t.probeWithExample(toTest)
	return changed
}

// settles reports whether this one refusal is enough to hold a scope's calls back.
func (u *Turn) settles(s scope, r refusal) bool {
	_, probed := u.probes[s]
	if b := u.table.find(s); probed && b != nil && b.open() {
		return true
	}
	if s == u.own() {
		return r.length > 0 || u.table.believes(s)
	}
	// A pause of everyone is short, and this account must not probe it again.
	_, probedForAll := u.probes[scope{Told, everyone, s.path}]
	return probedForAll && s.kind == Told && s.account != everyone
}

// countAgainst counts a refusal in the scopes around the call's own, and returns the
// narrowest in which that makes enough.
func (u *Turn) countAgainst(kind Kind) (narrowest scope, found bool) {
	// A URL that fails again, or a path that is told again, says nothing about others.
	last := u.lastTime(nil)
	repeat := last == refused
	if kind == Told {
		repeat = u.table.history.get(u.own().subject()).last == refused
	}
	for s := range u.scopes(kind) {
		if s == u.own() || repeat && u.table.find(s) == nil {
			continue
		}
		b := u.table.breaker(s)
		if kind == Failing {
			if b.refusals == 0 {
				b.prefix = u.url
			}
			b.prefix = commonPrefix(b.prefix, u.url)
		}
		if !repeat {
			b.refusals++
		}
		// A URL that has been served is no bad ID.
		if !found && b.refusals >= policies[kind].evidence && (last == served || u.table.believes(s)) {
			narrowest, found = s, true
		}
	}
	return narrowest, found
}

// believes reports whether refusals speak for a whole scope. Failures do once its
// successes have stopped. An order to wait does at once, except just after a false alarm.
func (t *Table) believes(s scope) bool {
	if s.kind == Failing {
		return t.history.silent(s)
	}
	return t.history.sinceFalseAlarm(s) > retest
}

// strike opens a breaker, or keeps it open. It reports whether it now ends
// noticeably later, or lets other calls probe.
func (u *Turn) strike(s scope, r refusal) (changed bool) {
	b, now := u.table.breaker(s), time.Now()
	before := b.state
	p, probed := u.probes[s]
	switch {
	case !b.open():
		b.opened, b.Strikes, b.Doubt = now, 1, u.doubt(s)
	case probed:
		b.Strikes, b.Doubt = b.Strikes+1, p.doubt
	case r.length == 0:
		return false // calls that ran together are one offence
	}
	// For the call's own path, the upstream is taken at its word. If it states no time,
	// that holds for the first pause, unless the one before was a false alarm.
	if s == u.own() && (r.length > 0 || b.Strikes == 1 && u.table.history.sinceFalseAlarm(s) > 2*retest) {
		b.Doubt = 0
	}
	length := s.kind.backoff(b.Strikes, r.first)
	if r.length > 0 && (s.account != everyone || r.length < length) {
		length = r.length // a few spent keys look like a limit on everyone, so that is soon probed
	}
	b.Refused = now
	if until := now.Add(length); until.After(b.Until) {
		b.Until = until
	}
	return b.Until.Sub(before.Until) > length/100 || b.Doubt != before.Doubt
}
