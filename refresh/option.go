package refresh

import (
	"log/slog"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/stagger/stagger"
)

const (
	defaultPeriod = 5 * time.Minute

	// defaultTimeout ends a hung load soon enough to leave a one-hour token
	// many more tries.
	defaultTimeout = time.Minute
)

// An Option sets up a [Value]. A period, age or timeout that is zero or
// negative leaves the default.
type Option func(*options)

type options struct {
	period      time.Duration
	maxAge      time.Duration // 0: none
	firstWithin time.Duration
	timeout     time.Duration
	phase       stagger.Phase
	onError     func(error)
}

// WithPeriod sets how often a value with no expiry is renewed. The default is
// five minutes.
func WithPeriod(d time.Duration) Option {
	return func(o *options) { setPositive(&o.period, d) }
}

// WithMaxAge makes a value expire d after it was loaded, unless it expires
// sooner. Without it, a value with no expiry is served however long renewal
// fails.
func WithMaxAge(d time.Duration) Option {
	return func(o *options) { setPositive(&o.maxAge, d) }
}

// WithTimeout sets when the context of a load ends. The default is one minute.
func WithTimeout(d time.Duration) Option {
	return func(o *options) { setPositive(&o.timeout, d) }
}

// FirstWithin spreads the first load over d, by phase, for a fleet that starts
// together. Until then [Value.Get] waits. It panics if d is negative.
func FirstWithin(d time.Duration) Option {
	if d < 0 {
		panic("refresh: negative duration for FirstWithin")
	}
	return func(o *options) { o.firstWithin = d }
}

// WithID takes the phase for [WithPeriod] and [FirstWithin] from
// [stagger.PhaseOf]. Without it, or with an empty id, the phase is random.
func WithID(id, job string) Option {
	if strings.TrimSpace(id) == "" {
		return func(*options) {}
	}
	return WithPhase(stagger.PhaseOf(id, job))
}

// WithPhase sets the phase for [WithPeriod] and [FirstWithin] to p, such as one
// from [stagger.Nth].
func WithPhase(p stagger.Phase) Option {
	return func(o *options) { o.phase = p }
}

// OnError has hook told of each failed load, in place of the warning that goes
// to the default [slog.Logger]. The hook may call the Value's methods. Readers
// who wait for that load also wait for the hook.
func OnError(hook func(error)) Option {
	return func(o *options) {
		if hook != nil {
			o.onError = hook
		}
	}
}

func newOptions(opts []Option) options {
	o := options{period: defaultPeriod, timeout: defaultTimeout, phase: randomPhase(), onError: warn}
	for _, opt := range opts {
		opt(&o)
	}
	return o
}

func setPositive(setting *time.Duration, d time.Duration) {
	if d > 0 {
		*setting = d
	}
}

func randomPhase() stagger.Phase { return stagger.Phase(rand.Uint64()) }

func warn(err error) { slog.Warn("refresh: load failed", "error", err) }
