package logqueue

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"testing"
)

func TestStalledReaderCostsLinesAndIsToldHowMany(t *testing.T) {
	const lines = 3 * maxQueued / 1000
	r, out := io.Pipe()
	defer r.Close()
	w := New(out, func(dropped uint64) string { return fmt.Sprint("dropped: ", dropped) })
	for i := range lines {
		fmt.Fprintf(w, "%999d\n", i)
	}
	dropped := int(w.Dropped())
	if dropped < lines/4 {
		t.Fatalf("%d lines were dropped", dropped)
	}
	var notices []string
	scanner := bufio.NewScanner(r)
	for read, last := 0, -1; read < lines-dropped+1 && scanner.Scan(); read++ {
		var i int
		if _, err := fmt.Sscan(scanner.Text(), &i); err != nil {
			notices = append(notices, scanner.Text())
		} else if i <= last {
			t.Fatalf("line %d came after line %d", i, last)
		} else {
			last = i
		}
	}
	if got, want := strings.Join(notices, "\n"), fmt.Sprint("dropped: ", dropped); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLinesToAClosedPipeAreCounted(t *testing.T) {
	r, out := io.Pipe()
	r.Close()
	w := New(out, nil)
	fmt.Fprintln(w, "one")
	fmt.Fprintln(w, "two")
	if w.Flush(); w.Dropped() != 2 {
		t.Errorf("%d lines were dropped, want 2", w.Dropped())
	}
}
