package pause

import (
	"hash/maphash"
	"slices"
	"time"
)

// maxExamples bounds the requests that are kept to be repeated.
const maxExamples = 64

// A mark says how the last call of some sort went.
type mark uint8

const (
	served mark = iota
	untried
	refused
	marks
)

// A subject is a sort of call: to a URL or a path with an account, or by a caller.
type subject struct {
	account, url, path, caller string
	speed                      bool // the mark says only whether the call hung
}

// A history remembers the marks of subjects, by their hashes.
type history struct {
	seed  maphash.Seed
	marks map[uint64]mark
}

func newHistory() history { return history{maphash.MakeSeed(), map[uint64]mark{}} }

func (h history) get(s subject) (m mark, known bool) {
	if m, known = h.marks[maphash.Comparable(h.seed, s)]; !known {
		return untried, false
	}
	return m, true
}

// set forgets a tenth of a full history, at random.
func (h history) set(s subject, m mark) {
	if len(h.marks) >= maxEntries {
		for key := range h.marks {
			if len(h.marks) > maxEntries*9/10 {
				delete(h.marks, key)
			}
		}
	}
	h.marks[maphash.Comparable(h.seed, s)] = m
}

// A doubt ranks calls by how likely they are to be refused. It is 1 or more.
type doubt int

// doubt returns how a call differs from the others in a scope: first by what it
// asks for, and then by who asks.
func (u *Turn) doubt(s scope) doubt {
	narrower := slices.Index(u.paths, s.path)
	if s.account == everyone {
		narrower++
	}
	caller, _ := u.table.history.get(subject{caller: u.Caller})
	if u.newcomer && caller == untried {
		// Or a client with a new token for each request would never have failed.
		caller, _ = u.table.history.get(subject{caller: u.Address})
	}
	return doubt(1 + u.lastTime(u.paths[:narrower])*marks + caller)
}

// lastTime returns the mark of the call's URL, or else of the narrowest of some
// paths that has one.
func (u *Turn) lastTime(paths []string) mark {
	m, known := u.table.history.get(subject{account: u.Account, url: u.url})
	for i := 0; !known && i < len(paths); i++ {
		m, known = u.table.history.get(subject{account: u.Account, path: paths[i]})
	}
	return m
}

func (u *Turn) record(m mark) {
	for _, path := range u.paths {
		u.table.history.set(subject{account: u.Account, path: path}, m)
	}
	u.table.history.set(subject{account: u.Account, url: u.url}, m)
	u.table.history.set(subject{caller: u.Caller}, m)
	u.table.history.set(subject{caller: u.Address}, m)
}

// speeds yields the subjects that say whether a call will hang, from the narrowest.
func (u *Turn) speeds(yield func(subject) bool) {
	for s := range u.scopes(Failing) {
		if s.path == everywhere || !yield(subject{account: s.account, path: s.path, speed: true}) {
			return
		}
	}
}

func (u *Turn) recordSpeed(m mark) {
	for s := range u.speeds {
		u.table.history.set(s, m)
	}
}

// Hangs notes that a call is taking long, before it is known how it ends.
func (u *Turn) Hangs() {
	u.table.mu.Lock()
	defer u.table.mu.Unlock()
	u.recordSpeed(refused)
}

// MayHang reports whether a call like this one has hung, and none was served since.
func (u *Turn) MayHang() bool {
	u.table.mu.Lock()
	defer u.table.mu.Unlock()
	for s := range u.speeds {
		if m, known := u.table.history.get(s); known {
			return m == refused
		}
	}
	return false
}

// An example is a call that was served, and that is safe to make again.
//
// Twenty unknown IDs that fail look just like an outage, and a probe with one more
// such ID would not tell the two apart. One with an ID that has worked does.
type example struct {
	call   Call
	paths  []string
	served time.Time
	repeat func(*Turn)
}

// Repeatable offers a call that was served as the probe for a later breaker.
// repeat must make it again with the turn that it is given, and not block.
func (u *Turn) Repeatable(repeat func(*Turn)) {
	t := u.table
	t.mu.Lock()
	defer t.mu.Unlock()
	t.examples[scope{account: u.Account, path: u.paths[1]}] = &example{u.Call, u.paths, time.Now(), repeat}
	if len(t.examples) <= maxExamples {
		return
	}
	var oldest scope
	for folder, e := range t.examples {
		if t.examples[oldest] == nil || e.served.Before(t.examples[oldest].served) {
			oldest = folder
		}
	}
	delete(t.examples, oldest)
}

// probeWithExample repeats a call that a scope has served, if there is one that
// may go. Calls that come meanwhile wait for its answer.
func (t *Table) probeWithExample(s scope) {
	for _, e := range t.examples {
		if s.account != everyone && s.account != e.call.Account || !slices.Contains(e.paths, s.path) {
			continue
		}
		if u := t.turn(e.call); u.lastTime(nil) == served && u.enter() == nil {
			e.repeat(u)
			return
		}
	}
}
