// Package pause holds calls back from an upstream that has said to wait or that
// keeps failing. Both are one mechanism, a circuit breaker, with three rules:
//
//   - A breaker opens over the narrowest scope, of path and credential, in which
//     enough calls were refused with no success between them (scope.go).
//   - When its time is up, one call probes. A call with a better history than the
//     last one that was refused need not wait for that (history.go).
//   - A probe that succeeds closes the breaker (outcome.go).
//
// Read turn.go first: it decides whether a call may go. Then example.go tells bad
// IDs from an outage, hang.go keeps slow calls out of the way, ramp.go spaces the
// calls after an outage, and store.go shares pauses with other processes.
//
// The package keeps no URL or credential in a store, only digests.
package pause

import (
	"cmp"
	"math"
	"sync"
	"time"

	"github.com/stagger/stagger/proxy/internal/disk"
	"github.com/stagger/stagger/proxy/internal/redis"
)

const (
	// longest keeps one absurd Retry-After from ending the service for good.
	longest = 24 * time.Hour
	// memory is how long a breaker is kept once its time is up.
	memory = time.Hour
	// brief is a wait that a caller hardly notices, and that is over by the end of
	// a restart.
	brief = time.Second
	// maxEntries bounds each table, since callers choose paths and credentials.
	maxEntries = 100_000
)

// A Kind is a way in which an upstream refuses calls.
type Kind uint8

// The kinds.
const (
	Told    Kind = iota // it has said to wait
	Failing             // it has answered 5xx, or not at all
)

// A policy is all that differs between the kinds.
type policy struct {
	evidence    int           // how many refusals in a row open a breaker
	first, most time.Duration // how long it stays open, if the upstream does not say
	growth      float64       // of that time, with each probe that is refused
}

var policies = [...]policy{
	// Two paths may each have a limit of their own. Three point to a common one.
	Told: {evidence: 3, first: 2 * time.Second, most: 5 * time.Minute, growth: 2},
	// A few failures are chance, and nobody has asked to be left alone. So it takes
	// more of them, and an outage is noticed to be over within a fifth of its length.
	Failing: {evidence: 20, first: 200 * time.Millisecond, most: 30 * time.Second, growth: 1.2},
}

// backoff returns how long a breaker opens for the nth time in a row. If first is
// not zero, it replaces the policy's.
func (p policy) backoff(n int, first time.Duration) time.Duration {
	first = cmp.Or(first, p.first)
	return time.Duration(min(float64(first)*math.Pow(p.growth, float64(n-1)), float64(max(p.most, first))))
}

// A state is the part of a breaker that is stored.
type state struct {
	Refused time.Time `json:"refused"` // the last call in its scope
	Until   time.Time `json:"until"`
	Strikes int       `json:"strikes"` // how many times in a row it has opened; zero if it is closed
	Doubt   doubt     `json:"doubt"`   // a call with less may probe before Until; zero lets none
}

// A breaker is what is known against one scope.
type breaker struct {
	state
	opened time.Time
	probe  *probe // that is under way
	ramp   ramp

	refusals int // since the last success
	// common is what all URLs that failed start with. If that is /item/old-, the
	// breaker of /item/ does not hold /item/7 back.
	common string
	// falseAlarms counts the probes that succeeded before Until. Each shows that a
	// run of refusals means little here, so the next run must be four times as long.
	falseAlarms int
}

func (b *breaker) open() bool { return b.Strikes > 0 }

func (b *breaker) forgotten() bool {
	return b.probe == nil && min(time.Since(b.Refused), time.Since(b.Until)) > memory
}

// A Table holds the breakers of one upstream. It is safe for use by many
// goroutines.
type Table struct {
	name  string
	redis *redis.Conn
	file  *disk.Watch

	mu       sync.Mutex
	breakers map[scope]*breaker
	history  history
	examples map[scope]*example

	listened      time.Time // when the stores were last read
	lifted        time.Time // the last lift that has been applied
	liftedInRedis int64     // the same, by Redis's clock
	written       int       // pauses, since the file was last pruned
}

// Open returns a table that shares its pauses through Redis and keeps them in a
// file. Either may be nil.
func Open(name string, conn *redis.Conn, file *disk.Shared) *Table {
	t := &Table{name: name, redis: conn, breakers: map[scope]*breaker{}, history: newHistory(), examples: map[scope]*example{}}
	if file != nil {
		t.file = file.Watch()
	}
	t.load()
	return t
}

// find returns a scope's breaker, or nil.
func (t *Table) find(s scope) *breaker {
	b := t.breakers[s]
	if b != nil && b.forgotten() {
		delete(t.breakers, s)
		return nil
	}
	return b
}

// breaker returns a scope's breaker, which is made if need be.
func (t *Table) breaker(s scope) *breaker {
	b := t.find(s)
	if b == nil {
		t.makeRoom()
		b = &breaker{state: state{Refused: time.Now()}}
		t.breakers[s] = b
	}
	return b
}

// makeRoom forgets a tenth of a full table, first the breakers that hold nothing
// back.
func (t *Table) makeRoom() {
	if len(t.breakers) < maxEntries {
		return
	}
	for _, running := range []bool{false, true} {
		for s, b := range t.breakers {
			widest := s.account == everyone && s.path == everywhere
			if len(t.breakers) > maxEntries*9/10 && !widest && (running || time.Until(b.Until) <= 0) {
				delete(t.breakers, s)
			}
		}
	}
}

// A Status says what is being held back.
type Status struct {
	Paused  time.Duration // until the last pause ends
	Pauses  int
	Failing bool // calls give way to probes, in some scope that is still in use
}

// Status returns what is being held back now.
func (t *Table) Status() (status Status) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	for s, b := range t.breakers {
		switch left := b.Until.Sub(now); {
		case !b.open():
		case s.kind == Failing:
			status.Failing = status.Failing || b.probe != nil || -left < policies[Failing].most
		case left > 0:
			status.Paused, status.Pauses = max(status.Paused, left), status.Pauses+1
		}
	}
	return status
}
