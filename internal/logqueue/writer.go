package logqueue

import (
	"bytes"
	"io"
	"os"
	"os/signal"
	"syscall"
)

const maxQueued = 2 << 20 // bytes; rides out a short pause, even of a busy access log

// A Writer is a queue of lines. It is safe for use by several goroutines.
type Writer struct {
	queue[byte]
	out      io.Writer
	notice   func(dropped uint64) string
	reported uint64 // of the dropped lines
}

// New returns a Writer to out. When lines get through again after some were
// lost, it adds the line that notice makes of their number, unless notice is nil.
// From now on the process survives a write to a closed pipe.
func New(out io.Writer, notice func(dropped uint64) string) *Writer {
	// Caught and not ignored, because child processes would inherit the ignoring.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	w := &Writer{out: out, notice: notice}
	w.capacity, w.deliver = maxQueued, w.writeOut
	return w
}

// Write queues one line. It never waits and never fails.
func (w *Writer) Write(line []byte) (int, error) {
	w.add(line...)
	return len(line), nil
}

func (w *Writer) writeOut(lines []byte) {
	if n, err := w.out.Write(lines); err != nil {
		w.dropped.Add(uint64(bytes.Count(lines[n:], []byte("\n"))))
	} else if dropped := w.Dropped(); dropped > w.reported && w.notice != nil {
		if _, err := io.WriteString(w.out, w.notice(dropped-w.reported)+"\n"); err == nil {
			w.reported = dropped
		}
	}
}
