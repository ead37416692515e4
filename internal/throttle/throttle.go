// Package throttle keeps a trouble that repeats from flooding the log.
package throttle

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

// Interval is the least time between two lines about one trouble. Someone who
// follows the log sees that it goes on, and a day of it is under 10,000 lines.
const Interval = 10 * time.Second

// A Warning stands for one kind of trouble. The zero value is ready, and safe
// for use by many goroutines.
type Warning struct {
	mu     sync.Mutex
	logged time.Time
	times  int
}

// Log writes a line, unless one was written in the last [Interval], and reports
// whether it did. The attribute "times" says how many events the line stands for.
func (w *Warning) Log(log *slog.Logger, level slog.Level, message string, args ...any) bool {
	times := w.count()
	if times > 0 {
		log.Log(context.Background(), level, message, append(args, "times", times)...)
	}
	return times > 0
}

// count returns 0 if no line is due.
func (w *Warning) count() (times int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.times++
	if time.Since(w.logged) < Interval {
		return 0
	}
	times, w.times, w.logged = w.times, 0, time.Now()
	return times
}
