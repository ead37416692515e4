package admit

import (
	"sync"
	"time"

	"github.com/stagger/stagger/internal/gate"
)

// A Queue books moments for callers whom a server has already refused, and who
// cannot be served before a known time, such as the end of an upstream's pause.
//
// Callers who wait for different times do not hold each other up: a Queue keeps
// a line for each of the last few. The zero Queue is ready for use, by several
// goroutines at once.
type Queue struct {
	mu    sync.Mutex
	lines [8]datedLine
}

type datedLine struct {
	gate.Spacing
	opens time.Time // the line counts from here
}

func (d *datedLine) ends() time.Time { return d.opens.Add(d.End) }

// Book returns a moment from opens to opens+within. Successive callers get
// moments perSecond to the second, and once those run out they are spread evenly
// over the whole span. It panics if perSecond is not positive.
func (q *Queue) Book(opens time.Time, perSecond float64, within time.Duration) time.Time {
	interval := intervalOf(perSecond)
	q.mu.Lock()
	defer q.mu.Unlock()
	d := q.lineAt(opens)
	d.opens, d.End = opens, d.ends().Sub(opens)
	return opens.Add(d.Next(0, 0, min(max(within, 0), gate.MaxDuration), interval))
}

// lineAt returns the line that is running at opens. If there is none, it starts
// one in place of the line that ends first.
func (q *Queue) lineAt(opens time.Time) *datedLine {
	const slack = time.Second // two callers' figures for the same opening time differ a little
	first := &q.lines[0]
	for i := range q.lines {
		d := &q.lines[i]
		if d.opens.Sub(opens) <= slack && opens.Before(d.ends()) {
			return d
		}
		if d.ends().Before(first.ends()) {
			first = d
		}
	}
	*first = datedLine{opens: opens}
	return first
}
