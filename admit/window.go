package admit

import "time"

// maxRecent bounds a window's memory, and so its burst, at very high rates.
const maxRecent = 1 << 16

// A window remembers the last second's worth of turns, so that no second gets
// more than the rate. A token bucket alone lets twice the rate into one second.
type window struct {
	size   int
	span   time.Duration   // the least time between a turn and the one size later
	recent []time.Duration // a ring, which grows to size
	oldest int
}

func newWindow(interval time.Duration) window {
	size := min((time.Second-1)/interval+1, maxRecent)
	return window{size: int(size), span: size * interval}
}

// hold returns how long after now the next turn can be.
func (w *window) hold(now time.Duration) time.Duration {
	if len(w.recent) < w.size {
		return 0
	}
	return max(w.recent[w.oldest]+w.span-now, 0)
}

// A turn is a caller's place in a window.
type turn struct {
	window *window
	index  int
	hold   time.Duration // until it begins
}

// add records a turn that begins hold after now.
func (w *window) add(now time.Duration, hold time.Duration) turn {
	if len(w.recent) < w.size {
		w.recent = append(w.recent, now+hold)
		return turn{w, len(w.recent) - 1, hold}
	}
	i := w.oldest
	w.recent[i], w.oldest = now+hold, (i+1)%w.size
	return turn{w, i, hold}
}

// await blocks until the turn begins, and reports false if done closes first.
func (l *Limiter) await(t turn, done <-chan struct{}) bool {
	if t.hold == 0 {
		return true
	}
	select {
	case <-time.After(t.hold):
	case <-done:
		return false
	}
	// A timer that fired late has moved this caller into a later second.
	l.mu.Lock()
	defer l.mu.Unlock()
	t.window.recent[t.index] = max(t.window.recent[t.index], l.now())
	return true
}
