// Package pause is the circuit breaker for an upstream that has said to wait or
// that keeps failing. It has three rules:
//
//   - A breaker opens over the narrowest scope, of path and credential, in which
//     enough calls in a row were refused (outcome.go).
//   - When its time is up, one call probes. A call with a better record than the
//     last one that was refused may probe sooner (turn.go, history.go).
//   - A probe that succeeds closes it, and one that is refused keeps it open for longer.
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
	// forgetAfter is how long a breaker is kept once its time is up.
	forgetAfter = time.Hour
	// maxEntries bounds each map, since callers choose paths and credentials.
	maxEntries = 100_000
)

// A Kind is a way in which an upstream refuses calls.
type Kind uint8

// The kinds.
const (
	Told    Kind = iota // it has said to wait
	Failing             // it has answered 5xx, or not at all
)

var policies = [...]struct {
	evidence    int           // how many refusals in a row open a breaker
	first, most time.Duration // how long it stays open, if the upstream does not say
	growth      float64       // of that time, with each probe that is refused
}{
	// Two paths may each have a limit of their own. Three point to a common one.
	Told: {evidence: 3, first: 2 * time.Second, most: 5 * time.Minute, growth: 2},
	// A few failures are chance, and nobody has asked to be left alone. So it takes
	// more of them, and an outage is noticed to be over within a fifth of its length.
	Failing: {evidence: 20, first: 200 * time.Millisecond, most: 30 * time.Second, growth: 1.2},
}

// backoff returns how long a breaker opens for the nth time in a row. If first is
// not zero, it replaces the policy's.
func (k Kind) backoff(n int, first time.Duration) time.Duration {
	p := policies[k]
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

// A breaker is what speaks against a scope since the last success in it.
type breaker struct {
	state
	refusals int
	opened   time.Time
	prober   *Turn // whose answer the other calls wait for
	// prefix is what all URLs that failed start with. If that is /item/old-, the
	// breaker of /item/ does not hold /item/7 back.
	prefix string
}

func (b *breaker) open() bool { return b.Strikes > 0 }

// A Table holds the breakers of one upstream. It is safe for use by many
// goroutines.
type Table struct {
	stores

	mu         sync.Mutex
	breakers   map[scope]*breaker
	history    history
	examples   map[scope]*example
	ramps      map[scope]*ramp
	probeEnded chan struct{} // is closed and replaced whenever one does
}

// Open returns a table that shares its pauses through Redis and keeps them in a
// file. Either may be nil.
func Open(name string, conn *redis.Conn, file *disk.Shared) *Table {
	t := &Table{
		stores: stores{name: name, redis: conn}, history: newHistory(), probeEnded: make(chan struct{}),
		breakers: map[scope]*breaker{}, examples: map[scope]*example{}, ramps: map[scope]*ramp{},
	}
	if file != nil {
		t.file = file.Watch()
	}
	t.load()
	return t
}

// find returns a scope's breaker, or nil.
func (t *Table) find(s scope) *breaker {
	if b := t.breakers[s]; b != nil && min(time.Since(b.Refused), time.Since(b.Until)) > forgetAfter {
		delete(t.breakers, s)
	}
	return t.breakers[s]
}

// breaker returns a scope's breaker, which is made if need be.
func (t *Table) breaker(s scope) *breaker {
	if t.find(s) == nil {
		put(t.breakers, s, &breaker{state: state{Refused: time.Now()}}, maxEntries)
	}
	return t.breakers[s]
}

// put sets an entry. If the map is full, a random one makes room.
func put[K comparable, V any](m map[K]V, key K, value V, most int) {
	m[key] = value
	if len(m) <= most {
		return
	}
	for other := range m {
		if other != key {
			delete(m, other)
			return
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
			status.Failing = status.Failing || -left < policies[Failing].most
		case left > 0:
			status.Paused, status.Pauses = max(status.Paused, left), status.Pauses+1
		}
	}
	return status
}
