// Package pause remembers whom an upstream has told to wait, and ends each
// pause with one call that probes.
package pause

import (
	"sync"
	"time"

	"github.com/stagger/stagger/proxy/internal/disk"
	"github.com/stagger/stagger/proxy/internal/redis"
	"github.com/stagger/stagger/retry"
)

const (
	// longest keeps one absurd Retry-After from ending the service for good.
	longest = 24 * time.Hour
	// memory is how long after its end a pause still calls for a probe.
	memory = time.Hour
	// maxPauses bounds the table, since callers choose their credentials.
	maxPauses = 100_000

	// everyone is the account of a pause that covers all.
	everyone = "all"
	// evidence is how many accounts must be refused in a row, with no success
	// between, to show that the upstream means the address and not them.
	evidence = 5
)

// Backoff returns a random delay that doubles with the failures up to a cap.
// Unlike a client's, it is never under floor: the proxy has a herd behind it,
// and a delay near zero would be taken up at once.
func Backoff(failures int, floor, limit time.Duration) time.Duration {
	return floor + retry.Policy{Base: floor, Cap: limit - floor}.Delay(failures)
}

func backoff(strikes int) time.Duration { return Backoff(strikes, 2*time.Second, 5*time.Minute) }

// A Table holds the pauses of one upstream, by a digest of the account. It is
// safe for use by many goroutines.
type Table struct {
	name  string
	redis *redis.Conn
	file  *disk.Watch

	mu      sync.Mutex
	pauses  map[string]*pause
	refused int // accounts, since the last success
	written int // pauses, since the file was last pruned
}

type pause struct {
	Until   time.Time `json:"until"`
	Strikes int       `json:"strikes"` // how many times in a row the upstream has said no

	probe chan struct{} // closed when the probe that is under way ends
}

func (p *pause) forgotten() bool { return p.probe == nil && time.Since(p.Until) > memory }

// Open returns a table that shares its pauses through Redis and keeps them in a
// file. Either may be nil.
func Open(name string, conn *redis.Conn, file *disk.Shared) *Table {
	t := &Table{name: name, redis: conn, pauses: map[string]*pause{}}
	if file != nil {
		t.file = file.Watch()
	}
	t.load()
	return t
}

// get returns an account's pause, or nil.
func (t *Table) get(account string) *pause {
	p := t.pauses[account]
	if p != nil && p.forgotten() {
		delete(t.pauses, account)
		return nil
	}
	return p
}

// extend starts a pause, or makes one longer. It reports by how much.
func (t *Table) extend(account string, length time.Duration, strikes int) (more time.Duration) {
	p := t.get(account)
	if p == nil {
		t.makeRoom()
		p = &pause{Until: time.Now()}
		t.pauses[account] = p
	}
	if more = length - max(time.Until(p.Until), 0); more > 0 {
		p.Until = time.Now().Add(length)
	}
	p.Strikes = max(p.Strikes, strikes)
	return more
}

// makeRoom forgets a tenth of a full table, first the pauses that are over.
func (t *Table) makeRoom() {
	if len(t.pauses) < maxPauses {
		return
	}
	for _, running := range []bool{false, true} {
		for account, p := range t.pauses {
			if len(t.pauses) > maxPauses*9/10 && account != everyone && (running || time.Until(p.Until) <= 0) {
				delete(t.pauses, account)
			}
		}
	}
}

// Longest returns the time left of the longest pause, and how many there are.
func (t *Table) Longest() (left time.Duration, pauses int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	for _, p := range t.pauses {
		if p.Until.After(now) {
			left, pauses = max(left, p.Until.Sub(now)), pauses+1
		}
	}
	return left, pauses
}

// A Turn is one call's passage through the pauses. It must end with
// [Turn.Answered], [Turn.Refused] or [Turn.Abandon].
type Turn struct {
	table   *Table
	account string
	probes  map[string]*pause // that this call is to end
}

// Turn returns a turn for a call that has yet to [Turn.Enter].
func (t *Table) Turn(account string) *Turn { return &Turn{table: t, account: account} }

// Enter reports how long the call's account is still paused, or else a channel
// to wait for while another call probes. With neither, the call may go, perhaps
// as the probe. It can be called again, to look for newer pauses.
func (u *Turn) Enter() (left time.Duration, probing <-chan struct{}) {
	t := u.table
	t.mu.Lock()
	defer t.mu.Unlock()
	due := map[string]*pause{}
	for _, account := range []string{u.account, everyone} {
		if p := t.get(account); p != nil {
			if left = max(left, time.Until(p.Until)); p.probe == nil {
				due[account] = p
			} else if u.probes[account] != p {
				probing = p.probe
			}
		}
	}
	if left > 0 {
		return left, nil
	}
	if probing != nil {
		return 0, probing
	}
	for account, p := range due {
		if p.probe = make(chan struct{}); u.probes == nil {
			u.probes = map[string]*pause{}
		}
		u.probes[account] = p
	}
	return 0, nil
}

// Abandon ends a turn that brought no answer, and makes way for another probe.
func (u *Turn) Abandon() {
	u.table.mu.Lock()
	defer u.table.mu.Unlock()
	u.endProbes()
}

func (u *Turn) endProbes() {
	for _, p := range u.probes {
		close(p.probe)
		p.probe = nil
	}
	u.probes = nil
}

// Answered ends a turn that the upstream has served. If that took the last of
// the account's quota, wait is how long until it has more.
func (u *Turn) Answered(wait time.Duration) {
	t := u.table
	t.mu.Lock()
	t.refused = 0
	for account, p := range u.probes {
		if time.Until(p.Until) <= 0 && t.pauses[account] == p { // else a newer pause has begun
			delete(t.pauses, account)
		}
	}
	var changed []string
	if wait > 0 && t.extend(u.account, min(wait, longest), 1) > 0 {
		changed = append(changed, u.account)
	}
	u.endProbes()
	t.mu.Unlock()
	t.keep(changed)
}

// Refused ends a turn that the upstream has told to wait, for so long or, given
// zero, for a backoff. It returns the length of the account's pause, and
// whether all others are paused too.
func (u *Turn) Refused(told time.Duration) (length time.Duration, all bool) {
	t := u.table
	t.mu.Lock()
	// An account that was paused before says nothing about the others.
	if t.get(u.account) == nil {
		t.refused++
		all = t.refused >= evidence || u.probes[everyone] != nil
	}
	if length = min(told, longest); length <= 0 {
		length = backoff(u.strikes(u.account))
	}
	lengths := map[string]time.Duration{u.account: length}
	if all {
		// Five spent keys look the same, so others may soon probe.
		lengths[everyone] = min(length, backoff(u.strikes(everyone)))
	}
	var changed []string
	for account, length := range lengths {
		if t.extend(account, length, u.strikes(account)) > length/100 {
			changed = append(changed, account)
		}
	}
	u.endProbes()
	t.mu.Unlock()
	t.keep(changed)
	return length, all
}

// strikes returns an account's strikes with this one. Only a probe adds to
// them, as calls that ran together are one offence.
func (u *Turn) strikes(account string) int {
	if p := u.probes[account]; p != nil {
		return p.Strikes + 1
	}
	return 1
}
