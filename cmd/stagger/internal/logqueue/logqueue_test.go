package logqueue

import (
	"fmt"
	"io"
	"strings"
	"testing"
)

// These tests run outside synctest, since a Writer's goroutine never ends.

func TestStalledReaderCostsLinesAndIsToldHowMany(t *testing.T) {
	const lines = 3 * maxLines
	r, out := io.Pipe()
	w := New(out, "x: ")
	for i := range lines {
		fmt.Fprintln(w, i)
	}
	dropped := w.Dropped()
	if dropped < lines-maxLines-1 {
		t.Fatalf("%d lines were dropped", dropped)
	}
	go func() {
		flushed := make(chan struct{}) // as Flush, with no limit for a loaded machine to pass
		w.queue <- entry{flushed: flushed}
		<-flushed
		out.Close()
	}()
	text, _ := io.ReadAll(r)
	want := fmt.Sprintf("0\nx: log lines dropped: %d\n1\n2\n", dropped)
	if got := string(text); !strings.HasPrefix(got, want) || strings.Count(got, "\n") != lines-int(dropped)+1 {
		t.Errorf("%d lines that start %.50q, want %q", strings.Count(got, "\n"), got, want)
	}
}

func TestLinesToAClosedPipeAreCounted(t *testing.T) {
	r, out := io.Pipe()
	r.Close()
	w := New(out, "")
	fmt.Fprintln(w, "one")
	fmt.Fprintln(w, "two")
	if w.Flush(); w.Dropped() != 2 {
		t.Errorf("%d lines were dropped, want 2", w.Dropped())
	}
}
