package pace

import "time"

// A Timer calls a function on a goroutine of its own after each nap, like that of
// [time.AfterFunc]. Its owner must not call its methods concurrently.
type Timer struct {
	wake  func()
	timer *time.Timer // nil until there has been a nap to time
}

// AfterNap returns a Timer whose first nap has begun.
func AfterNap(nap time.Duration, wake func()) *Timer {
	t := &Timer{wake: wake}
	t.Reset(nap)
	return t
}

// Reset begins a nap in place of the current one.
func (t *Timer) Reset(nap time.Duration) {
	switch {
	case nap <= 0:
		// Go 1.26's race detector crashes if two goroutines of a synctest bubble
		// set timers that are due already. That would hit our users' tests.
		t.Stop()
		go t.wake()
	case t.timer == nil:
		t.timer = time.AfterFunc(nap, t.wake)
	default:
		t.timer.Reset(nap)
	}
}

// Stop cancels the nap. The function may still run for one that has just ended.
func (t *Timer) Stop() {
	if t.timer != nil {
		t.timer.Stop()
	}
}
