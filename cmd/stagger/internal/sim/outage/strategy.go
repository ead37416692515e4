package outage

import (
	"strings"

	"github.com/stagger/stagger/cmd/stagger/internal/setting"
)

// A Strategy is a way for clients to time their retries, and for the server to
// refuse them.
type Strategy struct {
	Name    string
	Meaning string // in a plain sentence

	doubles, jitter, budget bool // the clients
	guard                   guard
}

// A guard is what stands in front of the server.
type guard uint8

const (
	plain      guard = iota // a limiter at the server's capacity, which only refuses
	fixedAfter              // the same, with one Retry-After for all
	booked                  // admit.New, at the server's capacity
	unguarded               // nothing
	auto                    // admit.Auto
)

// KnowsCapacity reports whether the strategy has a limiter that is told what the server can take.
func (s Strategy) KnowsCapacity() bool { return s.guard != unguarded && s.guard != auto }

// Strategies returns them all: four for the clients, each adding one thing to
// the one before, and four for the server.
func Strategies() []Strategy {
	return []Strategy{
		{Name: "fixed", Meaning: "Every wait is the same."},
		{Name: "exponential", Meaning: "Each wait is twice the last, up to the cap.", doubles: true},
		{Name: "jitter", Meaning: "Each wait is drawn from zero up to the exponential one.", doubles: true, jitter: true},
		{Name: "budget", Meaning: "Jitter, and a budget that keeps retries to a tenth of calls.", doubles: true, jitter: true, budget: true},
		{Name: "limiter", Meaning: "Jitter, and a server that tells all whom it refuses the same Retry-After.", doubles: true, jitter: true, guard: fixedAfter},
		{Name: "booked", Meaning: "Jitter, and admit.New, which books each one whom it refuses a moment of its own.", doubles: true, jitter: true, guard: booked},
		{Name: "unguarded", Meaning: "Jitter, and a server that takes every call and slows down.", doubles: true, jitter: true, guard: unguarded},
		{Name: "auto", Meaning: "Jitter, and admit.Auto, which finds the server's pace and books callers at it.", doubles: true, jitter: true, guard: auto},
	}
}

// ParseStrategy reads a strategy's name.
func ParseStrategy(name string) (Strategy, error) {
	for _, s := range Strategies() {
		if strings.EqualFold(s.Name, strings.TrimSpace(name)) {
			return s, nil
		}
	}
	return Strategy{}, setting.Errorf("unknown %s %q; use fixed, exponential, jitter, budget, limiter, booked, unguarded or auto", setting.Strategy, name)
}
