// Package gate decides whom package admit lets in, and when the others should come
// back. It reads no clock, so that the simulator can run it too. A time is a
// duration from an origin that the owner chooses, and never goes back. Nothing here
// is safe for use by several goroutines.
package gate

import "time"

const (
	// MaxHold is how long a caller may wait for a place before it is booked. It lets
	// a burst through, and gives a new server time to show its pace before a herd is
	// booked at it. Callers' timeouts are several times as long.
	MaxHold = time.Second

	// maxWork is how long work keeps its place. What lasts longer is usually waiting
	// for an event, as a long poll does, and must not shut out everyone else.
	maxWork = 10 * time.Second
)

// A Caller is whoever waits for a piece of work. A context.Context is one.
type Caller interface {
	// Err is not nil once the caller has given up.
	Err() error
}

// A State is how far a Ticket has come.
type State uint8

// A Ticket starts as Working or Held, or is refused and stays Out.
const (
	Out     State = iota // has no place, and waits for none
	Held                 // waits for a place
	Working              // has a place
	overdue              // still at work after maxWork, without a place
	paused               // waits for its caller, without a place
)

// A Ticket follows one call through an Auto.
type Ticket struct {
	Caller Caller
	// Wake is called when a ticket that was Held becomes Working.
	Wake func()

	state      State
	start      mark
	prev, next *Ticket
}

// State returns how far t has come.
func (t *Ticket) State() State { return t.state }

// An Auto bounds the work in flight by what the server is finishing. Callers past
// that are held for a moment, and then booked. Make one with NewAuto.
type Auto struct {
	line          *Line
	limit         limit
	held, working tickets
	backlog       bool // the last caller of Hold had to wait

	answered     bool          // some work has been done
	latestServed time.Duration // when the latest work began that has been done
	failing      float64       // the share of recent calls that the server could not do
}

// NewAuto returns an Auto that books in line, and knows nothing of its server yet.
func NewAuto(line *Line) *Auto {
	return &Auto{line: line, limit: limit{size: firstLimit}}
}

// Arrive gives t a place or holds it, and returns 0, or else returns its booked
// wait. If t is still Held after MaxHold, the owner must Withdraw it.
func (a *Auto) Arrive(now time.Duration, t *Ticket) (wait time.Duration) {
	a.line.Arrive(now, a.Rate())
	if a.line.waiting > 0 && float64(a.held.len) > a.mostHeld() {
		a.fill(now)
		return a.Book(now)
	}
	a.enter(now, t)
	return 0
}

// mostHeld is how many callers are held during a herd: those who get a place within half a
// hold. Work of over a second leaves callers less of their timeout, so they are held for less.
func (a *Auto) mostHeld() float64 {
	rate, cheap := a.limit.rate()
	hold := MaxHold.Seconds() / 2 / max(a.limit.recent.took, 1)
	return rate/(1-cheap)*hold + 1
}

// Hold is Arrive for a caller who cannot be booked, and behind whom any number may be
// waiting out of sight, as in a listen queue.
func (a *Auto) Hold(now time.Duration, t *Ticket) {
	a.enter(now, t)
	a.backlog = t.state == Held
}

func (a *Auto) enter(now time.Duration, t *Ticket) {
	if a.HasRoom(now) {
		a.begin(now, t)
		return
	}
	t.state = Held
	a.held.push(t)
}

// HasRoom reports whether a caller would get a place at once.
func (a *Auto) HasRoom(now time.Duration) bool {
	a.fill(now)
	return a.hasPlace(now)
}

// hasPlace allows one caller past the limit if none has begun for as long as work takes, or
// as a hold. The places may all have gone to long polls, and one quick answer then earns more.
func (a *Auto) hasPlace(now time.Duration) bool {
	if a.working.len < a.Limit() {
		return true
	}
	idle := secondsSince(a.working.last.start.at, now)
	return idle >= max(MaxHold.Seconds(), a.limit.recent.took)
}

// Withdraw ends the hold of t, unless t has a place by now. It reports whether it did.
func (a *Auto) Withdraw(now time.Duration, t *Ticket) bool {
	a.fill(now)
	if t.state != Held {
		return false
	}
	a.held.remove(t)
	t.state = Out
	if t.Caller.Err() != nil {
		a.line.discount()
	}
	return true
}

// Book returns the wait of a caller for whom there is no place. It is at least a second,
// unless the server would run out of work before then.
func (a *Auto) Book(now time.Duration) time.Duration {
	const least = 100 * time.Millisecond // or the caller's trip would take longer than its wait
	inHand := time.Duration(a.working.len) * Interval(a.Rate())
	return a.line.Book(now, min(max(inHand, least), time.Second), a.pace())
}

// Refuse returns the wait of a caller whom the server cannot serve at all.
func (a *Auto) Refuse(now time.Duration) time.Duration {
	return a.line.Book(now, time.Second, a.pace())
}

// Pause frees the place of work that waits for its caller, and so tells nothing of the server.
func (a *Auto) Pause(now time.Duration, t *Ticket) {
	if t.state == Working {
		a.working.remove(t)
		t.state = paused
		a.fill(now)
	}
}

// Resume begins paused work anew. It has been let in, so it gets a place even past the limit.
func (a *Auto) Resume(now time.Duration, t *Ticket) {
	if t.state == paused {
		a.begin(now, t)
	}
}

// End records that the work of t is over, and whether the server did it. Work whose
// caller has given up was of no use either way. Only the first call counts.
func (a *Auto) End(now time.Duration, t *Ticket, done bool) {
	was := t.state
	if was == Out || was == Held {
		return
	}
	if was == Working {
		a.working.remove(t)
	}
	t.state, a.answered = Out, a.answered || done
	switch {
	case was != Working: // it had no place, and its time tells nothing
	case t.Caller.Err() != nil:
		a.abandoned(now, t.start)
	case done:
		a.served(now, t.start)
	default:
		a.failed()
	}
	a.fill(now)
}

func (a *Auto) inHerd() bool { return a.backlog || a.line.waiting > 0 || a.held.len > a.Limit() }

// fill takes the places of overdue work, and gives free places to held callers.
func (a *Auto) fill(now time.Duration) {
	for t := a.working.first; t != nil && now-t.start.at >= maxWork; t = a.working.first {
		a.working.remove(t)
		t.state = overdue
		a.outlasted(now, t.start, t.Caller.Err() != nil)
	}
	for a.held.len > 0 && a.hasPlace(now) {
		t := a.held.first
		a.held.remove(t)
		a.begin(now, t)
		t.Wake()
	}
}

func (a *Auto) begin(now time.Duration, t *Ticket) {
	a.working.push(t)
	t.state, t.start = Working, a.limit.mark(now, a.working.len)
}

// Limit returns the most work that may be in flight now.
func (a *Auto) Limit() int { return int(a.limit.size) }

// Working returns the number of tickets that have a place.
func (a *Auto) Working() int { return a.working.len }

// Held returns the number of tickets that wait for a place.
func (a *Auto) Held() int { return a.held.len }

// Rate returns the calls a second that the server is taken to finish.
func (a *Auto) Rate() float64 {
	rate, _ := a.limit.rate()
	return rate
}

// tickets is a queue from which any ticket can leave. Unlike container/list it
// allocates nothing.
type tickets struct {
	first, last *Ticket
	len         int
}

func (q *tickets) push(t *Ticket) {
	if q.last == nil {
		q.first = t
	} else {
		q.last.next = t
	}
	t.prev, q.last = q.last, t
	q.len++
}

func (q *tickets) remove(t *Ticket) {
	if t.prev == nil {
		q.first = t.next
	} else {
		t.prev.next = t.next
	}
	if t.next == nil {
		q.last = t.prev
	} else {
		t.next.prev = t.prev
	}
	t.prev, t.next = nil, nil
	q.len--
}
