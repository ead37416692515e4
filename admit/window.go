package admit

import "time"

// maxRecent bounds a window's memory, and so its burst, at very high rates.
const maxRecent = 1 << 16

// A window remembers the last second's worth of turns, so that no second gets
// more than the rate. A token bucket alone lets twice the rate into one second.
type window struct {
	size   int
	span   time.Duration // the least time between a turn and the one size later
	recent []time.Time   // a ring, which grows to size
	oldest int
}

func newWindow(interval time.Duration) window {
	size := min((time.Second-1)/interval+1, maxRecent)
	return window{size: int(size), span: size * interval}
}

// hold returns how long after now the next turn can be.
func (w *window) hold(now time.Time) time.Duration {
	if len(w.recent) < w.size {
		return 0
	}
	return max(w.recent[w.oldest].Add(w.span).Sub(now), 0)
}

func (w *window) add(turn time.Time) {
	if len(w.recent) < w.size {
		w.recent = append(w.recent, turn)
		return
	}
	w.recent[w.oldest] = turn
	w.oldest = (w.oldest + 1) % w.size
}

// sleep reports false if done closes before d has passed.
func sleep(d time.Duration, done <-chan struct{}) bool {
	if d == 0 {
		return true
	}
	select {
	case <-time.After(d):
		return true
	case <-done:
		return false
	}
}
