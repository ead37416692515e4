package outage

import (
	"fmt"
	"slices"
	"strings"
)

// A Strategy is a way for clients to time their retries.
type Strategy struct {
	Name    string
	Meaning string // in a plain sentence

	doubles, jitter, budget bool
}

// Strategies returns them all, each adding one thing to the one before.
func Strategies() []Strategy {
	return []Strategy{
		{Name: "fixed", Meaning: "Every wait is the same."},
		{Name: "exponential", Meaning: "Each wait is twice the last, up to the cap.", doubles: true},
		{Name: "jitter", Meaning: "Each wait is drawn from zero up to the exponential one.", doubles: true, jitter: true},
		{Name: "budget", Meaning: "Jitter, and a budget that keeps retries to a tenth of calls.", doubles: true, jitter: true, budget: true},
	}
}

// Choose returns the named strategies, or all if there are no names.
func Choose(names []string) ([]Strategy, error) {
	all := Strategies()
	if len(names) == 0 {
		return all, nil
	}
	var chosen []Strategy
	for _, name := range names {
		i := slices.IndexFunc(all, func(s Strategy) bool { return strings.EqualFold(s.Name, strings.TrimSpace(name)) })
		if i < 0 {
			return nil, fmt.Errorf("--strategy %q is unknown; use fixed, exponential, jitter or budget", name)
		}
		if !slices.Contains(chosen, all[i]) {
			chosen = append(chosen, all[i])
		}
	}
	return chosen, nil
}
