package outage

import (
	"strings"

	"github.com/stagger/stagger/cmd/stagger/internal/setting"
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

// ParseStrategy reads a strategy's name.
func ParseStrategy(name string) (Strategy, error) {
	for _, s := range Strategies() {
		if strings.EqualFold(s.Name, strings.TrimSpace(name)) {
			return s, nil
		}
	}
	return Strategy{}, setting.Errorf("unknown %s %q; use fixed, exponential, jitter or budget", setting.Strategy, name)
}
