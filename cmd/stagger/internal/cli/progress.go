package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

// A progress keeps standard error informed about work that outlasts a second.
// A terminal sees one line change; a log gets a new line now and then.
type progress struct {
	out      io.Writer
	label    string
	terminal bool

	mu    sync.Mutex
	next  time.Time
	width int // of the line on the terminal
}

func newProgress(label string) *progress {
	return &progress{out: os.Stderr, label: label, terminal: term.IsTerminal(int(os.Stderr.Fd())), next: time.Now().Add(time.Second)}
}

// share reports that this part of the work, from 0 to 1, is done.
func (p *progress) share(done float64) {
	p.show(func() string { return fmt.Sprintf("%.0f%%", 100*done) })
}

// show prints the status if it is time to. Any goroutine may call it.
func (p *progress) show(status func() string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if now.Before(p.next) {
		return
	}
	line := p.label + " " + status()
	if !p.terminal {
		p.next = now.Add(5 * time.Second)
		fmt.Fprintln(p.out, line)
		return
	}
	p.next = now.Add(100 * time.Millisecond)
	fmt.Fprintf(p.out, "\r%-*s", p.width, line)
	p.width = max(p.width, len(line))
}

// elapsed shows the time that has passed, for work that cannot tell how far it
// has come, until stop is called.
func (p *progress) elapsed() (stop func()) {
	start, done := time.Now(), make(chan struct{})
	go func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(100 * time.Millisecond):
				p.show(func() string { return "for " + time.Since(start).Round(time.Second).String() })
			}
		}
	}()
	return func() {
		done <- struct{}{} // received only once nothing more will be shown
		p.clear()
	}
}

// clear wipes the line, to make way for results or an error.
func (p *progress) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.width > 0 {
		fmt.Fprintf(p.out, "\r%*s\r", p.width, "")
	}
}
