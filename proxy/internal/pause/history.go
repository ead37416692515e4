package pause

import (
	"hash/maphash"
	"slices"
	"time"
)

const (
	// missedSuccesses is how many must be overdue before a scope counts as silent.
	missedSuccesses = 20
	// longestGap makes any scope silent after 10 s without a success.
	longestGap = 500 * time.Millisecond
)

// A mark says how the last call of some sort went. Less is better.
type mark int8

const served, untried, refused mark = -1, 0, 1

// A subject is a sort of call: to a URL or a path with an account, or by a caller.
type subject struct{ account, url, path, caller string }

func (s scope) subject() subject { return subject{account: s.account, path: s.path} }

// A record is what is remembered of a subject. Its times are by [history.now].
type record struct {
	last       mark
	speed      mark          // refused if the last call hung
	success    time.Duration // the latest
	gap        time.Duration // between successes, on a moving average
	falseAlarm time.Duration // when a call was last served in spite of a pause
}

// A history keeps the records of subjects, by their hashes.
type history struct {
	seed    maphash.Seed
	epoch   time.Time
	records map[uint64]record
}

// newHistory sets the epoch back, so that the times of a zero record are long ago.
func newHistory() history {
	return history{maphash.MakeSeed(), time.Now().Add(-forgetAfter), map[uint64]record{}}
}

func (h history) now() time.Duration { return time.Since(h.epoch) }

func (h history) get(s subject) record { return h.records[maphash.Comparable(h.seed, s)] }

// update changes a subject's record, and reports whether it had none.
func (h history) update(s subject, change func(*record)) (isNew bool) {
	key := maphash.Comparable(h.seed, s)
	r, known := h.records[key]
	change(&r)
	put(h.records, key, r, maxEntries)
	return !known
}

// silent reports whether a scope's successes have stopped. Refusals in a row do not
// show that: among 50 bad IDs a second, one good ID a second goes on being served.
func (h history) silent(s scope) bool {
	r := h.get(s.subject())
	return h.now()-r.success >= missedSuccesses*r.gap
}

func (h history) sinceFalseAlarm(s scope) time.Duration {
	return h.now() - h.get(s.subject()).falseAlarm
}

// remember notes how a call went, for its URL, its caller and each of its scopes.
func (u *Turn) remember(m mark) {
	h := u.table.history
	for _, s := range []subject{{account: u.Account, url: u.url}, {caller: u.Caller}, {caller: u.Address}} {
		h.update(s, func(r *record) { r.last = m })
	}
	var stranger bool // the account has no record on this path
	for s := range u.scopes(Failing) {
		h.update(s.subject(), func(r *record) {
			r.last = m
			if m != served {
				return
			}
			r.gap, r.success = min(r.gap+(h.now()-r.success-r.gap)/8, longestGap), h.now()
			// Strangers go by everyone's speed, so only they can clear it. Or each
			// success of a known account would let in more tokens that hang.
			if s.account != everyone {
				stranger, r.speed = r.speed == untried, served
			} else if stranger {
				r.speed = served
			}
		})
	}
}

// A doubt ranks calls by how likely they are to be refused: from 1, where both the
// path and the caller were served last time, to 9, where both were refused. Each
// probe that goes early has less than the one before, so there are only a few.
type doubt int

// doubt returns how a call differs from the others in a scope: first by what it
// asks for, and then by who asks.
func (u *Turn) doubt(s scope) doubt {
	narrower := slices.Index(u.paths, s.path)
	if s.account == everyone {
		narrower++
	}
	caller := u.table.history.get(subject{caller: u.Caller}).last
	if u.newcomer && caller == untried {
		// Or a client with a new token for each request would never have failed.
		caller = u.table.history.get(subject{caller: u.Address}).last
	}
	target := u.lastTime(u.paths[:narrower])
	if u.mayHang() {
		target = refused
	}
	return doubt(5 + 3*target + caller)
}

// lastTime returns the mark of the call's URL, or else of the narrowest of some
// paths that has one.
func (u *Turn) lastTime(paths []string) mark {
	m := u.table.history.get(subject{account: u.Account, url: u.url}).last
	for i := 0; m == untried && i < len(paths); i++ {
		m = u.table.history.get(subject{account: u.Account, path: paths[i]}).last
	}
	return m
}

// MayHang reports whether a call to this path or folder has hung, and none was
// served there since.
func (u *Turn) MayHang() bool {
	u.table.mu.Lock()
	defer u.table.mu.Unlock()
	return u.mayHang()
}

func (u *Turn) mayHang() bool {
	for s := range u.scopes(Failing) {
		if m := u.table.history.get(s.subject()).speed; m != untried && s.path != everywhere {
			return m == refused
		}
	}
	return false
}
