package upstream

import "time"

const (
	// slotTimeout is how long a call holds its slot at most, if no concurrency is
	// stated. It then runs on without one, so that calls that hang stop nobody else.
	// A stream always gives up its slot by then, as it may never end.
	slotTimeout = 2 * time.Second
	// streamTimeout is the same for a stream, if no concurrency is stated. It is long
	// enough for an ordinary body, and lets a hundred event streams start in a second.
	streamTimeout = slotTimeout / 8
)

// A semaphore counts the calls that run. It is under the limiter's lock.
type semaphore struct {
	held    int // slots
	running int // calls, with those whose slot has timed out
}

// A slot is one call's hold on the semaphore. Its methods may be called more
// than once.
type slot struct {
	semaphore      *semaphore
	released, done bool
}

func (s *semaphore) acquire() *slot {
	s.held++
	s.running++
	return &slot{semaphore: s}
}

// release lets another call start.
func (s *slot) release() {
	if !s.released {
		s.released = true
		s.semaphore.held--
	}
}

// end says that the call no longer runs.
func (s *slot) end() {
	s.release()
	if !s.done {
		s.done = true
		s.semaphore.running--
	}
}
