// Package logqueue keeps a process that must stay up from being stalled or killed
// by its own log, when that is a pipe that is full or closed.
package logqueue

import (
	"bytes"
	"io"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	maxQueued = 2 << 20     // bytes; rides out a short pause, even of a busy access log
	patience  = time.Second // well within the time that supervisors allow for an exit
)

// A Writer passes lines on in the background, and drops those that it cannot.
// It is safe for use by several goroutines.
type Writer struct {
	out      io.Writer
	notice   func(dropped uint64) string
	dropped  atomic.Uint64
	reported uint64 // of those; only drain uses it

	mu      sync.Mutex
	queued  []byte
	drained chan struct{} // nil unless drain is running
}

// New returns a Writer to out. When lines get through again after some were
// lost, it adds the line that notice makes of their number, unless notice is nil.
// From now on the process survives a write to a closed pipe.
func New(out io.Writer, notice func(dropped uint64) string) *Writer {
	// Caught and not ignored, because child processes would inherit the ignoring.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return &Writer{out: out, notice: notice}
}

// Write queues one line. It never waits and never fails.
func (w *Writer) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.queued) >= maxQueued {
		w.dropped.Add(1)
		return len(line), nil
	}
	w.queued = append(w.queued, line...)
	if w.drained == nil {
		w.drained = make(chan struct{})
		go w.drain()
	}
	return len(line), nil
}

// Dropped returns how many lines have been lost so far.
func (w *Writer) Dropped() uint64 { return w.dropped.Load() }

// Flush waits until the queued lines are written, but for a second at most.
func (w *Writer) Flush() {
	w.mu.Lock()
	drained := w.drained
	w.mu.Unlock()
	if drained != nil {
		select {
		case <-drained:
		case <-time.After(patience):
		}
	}
}

// drain writes all that is queued in one piece, until nothing is.
func (w *Writer) drain() {
	for lines := w.take(nil); len(lines) > 0; lines = w.take(lines) {
		if n, err := w.out.Write(lines); err != nil {
			w.dropped.Add(uint64(bytes.Count(lines[n:], []byte("\n"))))
		} else if dropped := w.Dropped(); dropped > w.reported && w.notice != nil {
			if _, err := io.WriteString(w.out, w.notice(dropped-w.reported)+"\n"); err == nil {
				w.reported = dropped
			}
		}
	}
}

// take exchanges a used buffer for the queued lines. If there are none, drain
// must end.
func (w *Writer) take(used []byte) []byte {
	w.mu.Lock()
	defer w.mu.Unlock()
	lines := w.queued
	if w.queued = used[:0]; len(lines) == 0 {
		close(w.drained)
		w.drained = nil
	}
	return lines
}
