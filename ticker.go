package stagger

import (
	"sync"
	"time"
)

// A Ticker is a [time.Ticker] that ticks in its member's own slot of each
// period. Its methods are safe for use by several goroutines.
//
// As with time.Ticker, one tick waits for a slow receiver and later ones are
// dropped. For work that can outlast its period prefer [Every], which waits
// for the next slot instead.
type Ticker struct {
	C <-chan time.Time // the channel on which the ticks are delivered

	c       chan time.Time
	mu      sync.Mutex
	pacer   pacer
	timer   *time.Timer
	arming  uint64 // tells the current timer from one that fired just before it was stopped
	stopped bool
}

// NewTicker returns at once with a Ticker whose first tick comes within one
// period. Call Stop to release it. It panics if period is not positive.
func NewTicker(period time.Duration, opts ...Option) *Ticker {
	now := time.Now()
	c := make(chan time.Time, 1)
	t := &Ticker{C: c, c: c, pacer: newPacer(now, period, newOptions(opts))}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.arm(now)
	return t
}

// Stop turns the ticker off. No tick is received after it returns.
// It does not close C.
func (t *Ticker) Stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.disarm()
}

// Reset changes the period and keeps the phase. It restarts a stopped ticker.
// Unlike [time.Ticker.Reset] it does not put the next tick off: with an
// unchanged period, a running ticker goes on as it was.
// It panics if period is not positive.
func (t *Ticker) Reset(period time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if period == t.pacer.period && !t.stopped {
		return
	}
	now := time.Now()
	t.pacer.setPeriod(now, period)
	t.disarm()
	t.arm(now)
}

func (t *Ticker) arm(now time.Time) {
	arming := t.arming
	t.stopped = false
	t.timer = time.AfterFunc(t.pacer.nap(now), func() { t.wake(arming) })
}

func (t *Ticker) disarm() {
	t.stopped = true
	t.arming++
	t.timer.Stop()
	select {
	case <-t.c:
	default:
	}
}

func (t *Ticker) wake(arming uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if arming != t.arming {
		return
	}
	now := time.Now()
	if t.pacer.wake(now) {
		select {
		case t.c <- now:
		default:
		}
		t.pacer.ran(now, 0)
	}
	t.timer.Reset(t.pacer.nap(now))
}
