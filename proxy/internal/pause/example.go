package pause

import "time"

// maxExamples bounds the requests that are kept to be repeated.
const maxExamples = 256

// An example is the last request in a scope that is harmless to repeat.
//
// Three new IDs that are told to wait look just like a limit on their folder, and a
// probe with one more would not tell the two apart. One with an ID that has worked does.
type example struct {
	call   Call
	served time.Time
	repeat func(*Turn)
}

// Repeatable offers a call that was served as the probe for a later breaker.
// repeat must make it again with the turn that it is given, and not block.
func (u *Turn) Repeatable(repeat func(*Turn)) {
	u.table.mu.Lock()
	defer u.table.mu.Unlock()
	e := &example{u.Call, time.Now(), repeat}
	for s := range u.scopes(Told, Failing) {
		put(u.table.examples, s, e, maxExamples)
	}
}

// probeWithExample repeats a scope's example, if that may probe.
func (t *Table) probeWithExample(s scope) {
	e := t.examples[s]
	if e == nil || time.Since(e.served) > forgetAfter {
		return
	}
	if u := t.turn(e.call); u.lastTime(nil) == served && u.enter() == nil && len(u.probes) > 0 {
		e.repeat(u)
	}
}
