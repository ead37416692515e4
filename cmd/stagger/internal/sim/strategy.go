package sim

import (
	"math"
	"strings"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/setting"
	"github.com/stagger/stagger/internal/load"
	"github.com/stagger/stagger/internal/units"
)

// A Strategy is a way for machines to time their runs.
type Strategy struct {
	name string // as typed
	kind kind
	span time.Duration // what follows the colon, or 0
}

type kind string

const (
	none      kind = "none"
	walk      kind = "walk"
	add       kind = "add"
	once      kind = "once"
	hashed    kind = "hash"
	staggered kind = "stagger"
	balanced  kind = "balanced"
)

// DefaultStrategies returns a herd, a common half cure, the best that other
// tools do, and stagger.
func DefaultStrategies(period time.Duration) []Strategy {
	jitter := Strategy{"walk:10s", walk, 10 * time.Second}
	if period <= jitter.span {
		jitter = Strategy{"add:" + units.FormatDuration(period/10), add, period / 10}
	}
	return []Strategy{{name: "none", kind: none}, jitter, {name: "hash", kind: hashed}, {name: "stagger", kind: staggered}}
}

// ParseStrategy reads a strategy such as none, walk:10s or stagger:60s.
func ParseStrategy(name string) (Strategy, error) {
	word, span, hasSpan := strings.Cut(strings.ToLower(strings.TrimSpace(name)), ":")
	s := Strategy{name: name, kind: kind(word)}
	switch s.kind {
	case none, hashed, balanced:
		if hasSpan {
			return s, setting.Errorf("%s %s takes no duration; use %s", setting.Strategy, name, word)
		}
	case walk, add, once:
		if !hasSpan {
			return s, setting.Errorf("%s %s needs a duration, like %s:10s", setting.Strategy, name, word)
		}
	case staggered:
	default:
		return s, setting.Errorf("unknown %s %q; use none, walk:10s, add:30s, once:60s, hash, stagger, stagger:60s or balanced", setting.Strategy, name)
	}
	if !hasSpan {
		return s, nil
	}
	var err error
	if s.span, err = units.ParseDuration(span); err != nil {
		return s, setting.Errorf("%s %s: %w", setting.Strategy, name, err)
	}
	if s.span == 0 {
		s.kind = none // no jitter, or no window to take an offset in
	}
	return s, nil
}

func (s Strategy) check(period time.Duration) error {
	p := units.FormatDuration(period)
	switch {
	case s.kind == walk && s.span%time.Second != 0:
		return setting.Errorf("%s %s draws whole seconds; use a whole number, like walk:10s", setting.Strategy, s.name)
	case s.kind == walk && s.span >= period:
		return setting.Errorf("%s %s could take the whole %s %s off a sleep; use less than %[4]s", setting.Strategy, s.name, setting.Period, p)
	case s.kind == add && s.span > MaxDuration:
		return setting.Errorf("%s %s is too large to simulate; use %dd or less", setting.Strategy, s.name, MaxDuration/units.Day)
	case s.kind != add && s.span > period:
		return setting.Errorf("the window of %s %s is longer than %s %s; use %[4]s or less", setting.Strategy, s.name, setting.Period, p)
	}
	return nil
}

func (s Strategy) meaning() string {
	span := units.FormatDuration(s.span)
	switch {
	case s.kind == walk:
		return "Each sleep is up to " + span + " longer or shorter, so the herd thins out slowly."
	case s.kind == add:
		return "Each sleep is up to " + span + " longer, so the herd thins out and the period grows."
	case s.kind == once:
		return "One random wait of up to " + span + " at the start, then the exact period."
	case s.kind == hashed:
		return "A hash of its name gives each machine a slot. Some seconds get crowded."
	case s.kind == staggered && s.span > 0:
		return "Its name gives each machine a slot in the first " + span + " of the period."
	case s.kind == staggered:
		return "Its name gives each machine a slot, and numbered names fill slots evenly."
	case s.kind == balanced:
		return "Exact spacing, which needs each machine to know its rank and the fleet's size."
	}
	return "A plain ticker. Machines that start together fire together for ever."
}

// floor is the peak of evenly spaced runs, in the strategy's window if it has one.
func (s Strategy) floor(f Fleet) int {
	floor := int(math.Ceil(float64(f.Machines) * float64(time.Second) / float64(f.Period)))
	if (s.kind == once || s.kind == staggered) && s.span > 0 {
		floor = max(floor, load.Floor(f.Machines, s.span))
	}
	return floor
}
