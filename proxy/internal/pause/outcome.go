package pause

import (
	"cmp"
	"time"
)

// Served ends a turn that the upstream has served, and closes the breakers that it
// probed. It returns the length of the outage that this ends, if any.
func (u *Turn) Served() (outage time.Duration, recovered bool) {
	t := u.table
	t.mu.Lock()
	u.countFalseAlarms()
	var over []scope
	for s := range u.scopes(Told, Failing) {
		b, p := t.find(s), u.probes[s]
		switch {
		case b == nil:
			continue
		case !b.open():
		case p == nil:
			continue // the call left before the breaker opened
		case s.kind == Told && !p.early && time.Until(b.Until) > 0:
			continue // a newer pause has begun
		case s.kind == Failing:
			outage, recovered = time.Since(b.opened), true
			b.ramp = rampAfter(outage)
		case p.early:
			over = append(over, s)
		}
		b.state, b.refusals, b.probe = state{Refused: b.Refused}, 0, nil
		if b.falseAlarms == 0 && !b.ramp.active(time.Now()) {
			delete(t.breakers, s)
		}
	}
	u.record(served)
	u.recordSpeed(served)
	u.endProbes()
	t.mu.Unlock()
	t.save(over)
	return outage, recovered
}

// countFalseAlarms follows a success. The scopes around a false alarm share it, or the
// same refusals would open those next.
func (u *Turn) countFalseAlarms() {
	var alarms [len(policies)]int
	for s := range u.scopes(Told, Failing) {
		if p := u.probes[s]; p != nil && p.early && p.breaker.open() {
			alarms[s.kind] = max(alarms[s.kind], p.breaker.falseAlarms+1)
		}
		if n := alarms[s.kind]; n > 0 {
			b := u.table.breaker(s)
			b.falseAlarms = max(b.falseAlarms, n)
		}
	}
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
	changed, _ := u.refuse(r)
	pause := Pause{Length: cmp.Or(r.length, policies[Told].backoff(1, first))}
	for s := range u.scopes(Told) {
		if b := t.find(s); b != nil && time.Until(b.Until) > 0 {
			pause.Length = max(pause.Length, time.Until(b.Until))
			pause.ManyPaths, pause.AllCallers = pause.ManyPaths || s.path != u.paths[0], pause.AllCallers || s.account == everyone
		}
	}
	t.mu.Unlock()
	t.save(changed)
	return pause
}

// Failed ends a turn that got a 5xx or no answer. It reports whether a breaker has
// opened.
func (u *Turn) Failed() (opened bool) {
	u.table.mu.Lock()
	defer u.table.mu.Unlock()
	_, opened = u.refuse(refusal{kind: Failing})
	return opened
}

// A refusal is what the upstream has said to one call.
type refusal struct {
	kind   Kind
	length time.Duration // zero if it did not say
	first  time.Duration // of the backoff; zero for the policy's
}

// refuse opens the breakers that a refusal calls for. It returns those that now end
// later, and whether any was closed before.
func (u *Turn) refuse(r refusal) (changed []scope, opened bool) {
	t := u.table
	u.dropOvertakenProbes()
	scopes := u.countAgainst(r.kind)
	for s := range u.probes {
		if s.kind != r.kind {
			continue
		}
		scopes[s] = true
		if s.kind == Told && s.account == everyone {
			// A pause of everyone is short, and this account must not probe it again.
			scopes[scope{Told, u.Account, s.path}] = true
		}
	}
	var toTest []scope
	for s := range u.scopes(r.kind) {
		if !scopes[s] {
			continue
		}
		b := t.breaker(s)
		// The first evidence is put to the test: that which opens a breaker or, on the
		// call's own path, its first probe.
		if !b.open() && len(u.probes) == 0 || s == u.own() && b.Strikes == 1 && u.probes[s] != nil {
			toTest = append(toTest, s)
		}
		opened = opened || !b.open()
		if u.strike(s, b, r) {
			changed = append(changed, s)
		}
	}
	u.record(refused)
	u.endProbes()
	for _, s := range toTest {
		if b := t.find(s); b != nil && b.probe == nil {
			t.probeWithExample(s, u.Call)
		}
	}
	return changed, opened
}

// countAgainst counts a refusal in each scope of the call. It returns the narrowest
// that has enough of them, and the call's own if the upstream said to wait.
func (u *Turn) countAgainst(kind Kind) map[scope]bool {
	t, enough := u.table, map[scope]bool{}

	// A repeat says nothing about others. Waits are told by path, and failures
	// come by URL.
	repeat := u.lastTime(nil) == refused
	if kind == Told {
		own := t.find(u.own())
		repeat = own != nil && (own.open() || own.refusals > 0)
	}
	var found bool
	for s := range u.scopes(kind) {
		if repeat && s != u.own() && t.find(s) == nil {
			continue
		}
		b := t.breaker(s)
		if kind == Failing {
			if b.refusals == 0 {
				b.common = u.url
			}
			b.common = commonPrefix(b.common, u.url)
		}
		if !repeat || s == u.own() {
			b.refusals++
		}
		weight := b.refusals >> (2 * b.falseAlarms)
		switch {
		case s == u.own():
			if weight >= 1 {
				enough[s] = true
			}
		case !found && !repeat && weight >= policies[kind].evidence:
			enough[s], found = true, true
		}
		if !b.open() {
			b.Refused = time.Now()
		}
	}
	return enough
}

// strike opens a breaker, or keeps it open. It reports whether it now ends
// noticeably later, or lets other calls probe.
func (u *Turn) strike(s scope, b *breaker, r refusal) (changed bool) {
	now, p, before := time.Now(), u.probes[s], b.state
	switch {
	case !b.open():
		b.opened, b.Strikes = now, 1
		if s != u.own() || b.falseAlarms > 0 { // else the upstream is taken at its word
			b.Doubt = u.doubt(s)
		}
	case p != nil:
		b.Doubt = p.doubt
		if !p.early {
			b.Strikes++
		}
	case r.length == 0:
		return false // calls that ran together are one offence
	}
	length := policies[s.kind].backoff(b.Strikes, r.first)
	if r.length > 0 && (s.account != everyone || r.length < length) {
		length = r.length // a few spent keys look like a limit on everyone, so that is soon probed
	}
	b.Refused = now
	if until := now.Add(length); until.After(b.Until) {
		b.Until = until
	}
	return b.Until.Sub(before.Until) > length/100 || b.Doubt != before.Doubt
}
