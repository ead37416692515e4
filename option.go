package stagger

import (
	"math/rand/v2"
	"strings"
	"time"
)

// An Option sets up a timer made by [Every] or [NewTicker].
type Option func(*options)

type options struct {
	phase       Phase
	early       bool
	earlyWithin time.Duration
	onSkip      func(slots int)
}

// WithID gives the timer the phase [PhaseOf](id, job), so that it keeps its
// slot across restarts. An empty id, as from an unset variable, would put the
// whole fleet in one slot, so it leaves the phase random.
func WithID(id, job string) Option {
	if strings.TrimSpace(id) == "" {
		return func(*options) {}
	}
	return WithPhase(PhaseOf(id, job))
}

// WithPhase gives the timer the phase p, such as one from [Nth].
func WithPhase(p Phase) Option {
	return func(o *options) { o.phase = p }
}

// FirstWithin adds an early first run, for a cache that must warm up. It comes
// within d of the start, spread over d by phase. Slots before that run, or
// within half a period after it, are skipped. It panics if d is negative.
func FirstWithin(d time.Duration) Option {
	if d < 0 {
		panic("stagger: negative duration for FirstWithin")
	}
	return func(o *options) { o.early, o.earlyWithin = true, d }
}

// OnSkip has hook told how many slots were just skipped, for logs and metrics:
// a run outlasted its period, a ticker's receiver was not ready, the process was
// paused or the clock stepped forward. Slots that [FirstWithin] leaves out by
// design are not counted.
//
// The hook runs on a goroutine of its own, and may stop or reset the timer.
func OnSkip(hook func(slots int)) Option {
	return func(o *options) { o.onSkip = hook }
}

func newOptions(opts []Option) options {
	o := options{phase: Phase(rand.Uint64())}
	for _, opt := range opts {
		opt(&o)
	}
	return o
}
