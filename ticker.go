package stagger

import (
	"runtime"
	"sync"
	"time"

	"github.com/stagger/stagger/internal/pace"
)

// A Ticker is a [time.Ticker] that ticks in its member's own slot of each
// period. Its methods are safe for use by several goroutines.
//
// As with time.Ticker, one tick waits for a slow receiver and later ones are
// dropped. For work that can outlast its period prefer [Every], which waits
// for the next slot instead.
type Ticker struct {
	C <-chan time.Time // the channel on which the ticks are delivered

	c      chan time.Time
	sender *sender
}

// NewTicker returns at once with a Ticker whose first tick comes within one
// period. The garbage collector recovers it once neither it nor its channel is
// referenced, even if it was not stopped. It panics if period is not positive.
func NewTicker(period time.Duration, opts ...Option) *Ticker {
	now := time.Now()
	c := make(chan time.Time, 1)
	s := &sender{c: makeWeak(c), pacer: newPacer(now, period, newOptions(opts))}
	// A time with no monotonic reading comes from testing/synctest, whose timers a
	// cleanup may not touch. There the sender ends when it next wakes.
	if now != now.Round(0) {
		runtime.AddCleanup(addressOf(c), (*sender).stop, s)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.arm(now)
	return &Ticker{C: c, c: c, sender: s}
}

// Stop turns the ticker off. No tick is received after it returns.
// It does not close C.
func (t *Ticker) Stop() { t.sender.stop() }

// Reset changes the period and keeps the phase. It restarts a stopped ticker.
// Unlike [time.Ticker.Reset] it does not put the next tick off: with an
// unchanged period, a running ticker goes on as it was. For an idle timeout
// that is reset on activity, use package time.
// It panics if period is not positive.
func (t *Ticker) Reset(period time.Duration) { t.sender.reset(period) }

// A sender is the part of a Ticker that the runtime's timer keeps alive, so it
// holds the channel weakly. It follows the channel and not the Ticker because a
// loop over NewTicker(d).C keeps nothing else.
type sender struct {
	c weakChan

	mu     sync.Mutex
	pacer  pacer
	timer  *pace.Timer // nil while stopped
	arming uint64      // tells the current timer from one that fired just before it was stopped
}

func (s *sender) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.disarm()
}

func (s *sender) reset(period time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if period == s.pacer.period && s.timer != nil {
		return
	}
	now := time.Now()
	s.pacer.setPeriod(now, period)
	s.disarm()
	s.arm(now)
}

func (s *sender) arm(now time.Time) {
	arming := s.arming
	s.timer = pace.AfterNap(s.pacer.nap(now), func() { s.pacer.report(s.wake(arming)) })
}

func (s *sender) disarm() {
	if s.timer == nil {
		return
	}
	s.arming++
	s.timer.Stop()
	s.timer = nil
	select {
	case <-s.c.value():
	default:
	}
}

func (s *sender) wake(arming uint64) (skipped int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.c.value()
	if arming != s.arming || c == nil {
		return 0
	}
	now := time.Now()
	run, skipped := s.pacer.wake(now)
	if run {
		skipped = s.pacer.ran(now, 0)
		select {
		case c <- now:
		default:
			skipped++
		}
	}
	s.timer.Reset(s.pacer.nap(now))
	return skipped
}
