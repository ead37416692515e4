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
	fixedAfter, books       bool // the server
}

// Strategies returns them all: four for the clients, each adding one thing to
// the one before, and two for the server.
func Strategies() []Strategy {
	return []Strategy{
		{Name: "fixed", Meaning: "Every wait is the same."},
		{Name: "exponential", Meaning: "Each wait is twice the last, up to the cap.", doubles: true},
		{Name: "jitter", Meaning: "Each wait is drawn from zero up to the exponential one.", doubles: true, jitter: true},
		{Name: "budget", Meaning: "Jitter, and a budget that keeps retries to a tenth of calls.", doubles: true, jitter: true, budget: true},
		{Name: "limiter", Meaning: "Jitter, and a server that tells all whom it refuses the same Retry-After.", doubles: true, jitter: true, fixedAfter: true},
		{Name: "booked", Meaning: "Jitter, and a server that books each one whom it refuses a moment of its own.", doubles: true, jitter: true, books: true},
	}
}

// ParseStrategy reads a strategy's name.
func ParseStrategy(name string) (Strategy, error) {
	for _, s := range Strategies() {
		if strings.EqualFold(s.Name, strings.TrimSpace(name)) {
			return s, nil
		}
	}
	return Strategy{}, setting.Errorf("unknown %s %q; use fixed, exponential, jitter, budget, limiter or booked", setting.Strategy, name)
}
