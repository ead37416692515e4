// Package logqueue keeps a process that must stay up from being stalled or killed
// by its own log, when that is a pipe that is full or closed.
package logqueue

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	maxLines = 1024        // rides out a reader's short pause
	patience = time.Second // well within the time that supervisors allow for an exit
)

// A Writer passes lines on in the background, and drops those that it cannot.
// When lines get through again, it adds one that says how many were lost.
// It is safe for use by several goroutines.
type Writer struct {
	queue   chan entry
	dropped atomic.Uint64
}

// An entry is a line, or else a Flush that waits for the lines before it.
type entry struct {
	line    []byte
	flushed chan struct{}
}

// New returns a Writer to out, whose own lines start with prefix. It lasts as long
// as the process, which from now on survives a write to a closed pipe.
func New(out io.Writer, prefix string) *Writer {
	// Caught and not ignored, because child processes would inherit the ignoring.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	w := &Writer{queue: make(chan entry, maxLines)}
	go w.drain(out, prefix)
	return w
}

// Write queues one line. It never waits and never fails.
func (w *Writer) Write(line []byte) (int, error) {
	select {
	case w.queue <- entry{line: bytes.Clone(line)}:
	default:
		w.dropped.Add(1)
	}
	return len(line), nil
}

// Dropped returns how many lines have been lost so far.
func (w *Writer) Dropped() uint64 { return w.dropped.Load() }

// Flush waits until the queued lines are written, but for a second at most.
func (w *Writer) Flush() {
	flushed, timeout := make(chan struct{}), time.After(patience)
	select {
	case w.queue <- entry{flushed: flushed}:
	case <-timeout:
		return
	}
	select {
	case <-flushed:
	case <-timeout:
	}
}

func (w *Writer) drain(out io.Writer, prefix string) {
	var reported uint64
	for e := range w.queue {
		if e.flushed != nil {
			close(e.flushed)
		} else if _, err := out.Write(e.line); err != nil {
			w.dropped.Add(1)
		} else if dropped := w.Dropped(); dropped > reported {
			if _, err := fmt.Fprintf(out, "%slog lines dropped: %d\n", prefix, dropped-reported); err == nil {
				reported = dropped
			}
		}
	}
}
