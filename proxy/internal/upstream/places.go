package upstream

import "time"

const (
	// overdueAfter is how long a call runs before it makes way for another, if
	// no concurrency is stated.
	overdueAfter = 2 * time.Second
	// Overdue calls take up this many times the concurrency at most, for one
	// caller and for all.
	mostOfOneCaller = 2
	mostOverdue     = 8

	// A stream counts as running for so long. After that a slow reader or an
	// endless answer would only keep others from their turn.
	streamGrace       = 250 * time.Millisecond
	statedStreamGrace = 2 * time.Second
)

// places counts the calls that run.
type places struct {
	running  int // with those that are overdue
	overdue  int
	byCaller map[uint64]int
}

func (p *places) free(concurrency int) bool {
	return p.running-p.overdue < concurrency && p.overdue < mostOverdue*concurrency
}

func (p *places) freeFor(t *ticket, concurrency int) bool {
	return p.byCaller[t.caller] < mostOfOneCaller*concurrency
}

func (p *places) take(t *ticket) {
	p.running++
	p.byCaller[t.caller]++
}

func (p *places) markOverdue(t *ticket) {
	if !t.left {
		t.overdue = true
		p.overdue++
	}
}

// leave may be called more than once.
func (p *places) leave(t *ticket) {
	if t.left {
		return
	}
	t.left = true
	if p.running--; t.overdue {
		p.overdue--
	}
	if p.byCaller[t.caller]--; p.byCaller[t.caller] == 0 {
		delete(p.byCaller, t.caller)
	}
}
