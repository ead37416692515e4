package pause

import (
	"hash/maphash"
	"slices"
)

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

// A doubt ranks calls by how likely they are to be refused: from 1, where both the
// path and the caller were served last time, to 9, where both were refused. An open
// breaker keeps the doubt of the last call that was refused, and a call with less may
// probe early. So an upstream that refuses everything gets only a few such probes.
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
