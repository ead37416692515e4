package cache

import "sync"

// scratchSize is the memory for the passing copies that work on a body makes. It
// is enough for one answer of the default max_answer at a time, and is part of
// what the process may use beyond its cache.
const scratchSize = 24 << 20

// A scratch is a semaphore of bytes, which is served in the order of asking.
type scratch struct {
	turn  chan struct{} // held while waiting, so that small work cannot starve large
	freed chan struct{}
	mu    sync.Mutex
	used  int
}

func newScratch() *scratch {
	return &scratch{turn: make(chan struct{}, 1), freed: make(chan struct{}, 1)}
}

// take waits for room. Work that needs more than there is runs alone.
func (s *scratch) take(bytes int) (release func()) {
	if bytes <= 2*smallBody {
		return func() {}
	}
	s.turn <- struct{}{}
	for !s.add(bytes) {
		<-s.freed
	}
	<-s.turn
	return func() {
		s.mu.Lock()
		s.used -= bytes
		s.mu.Unlock()
		select {
		case s.freed <- struct{}{}:
		default:
		}
	}
}

func (s *scratch) add(bytes int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.used > 0 && s.used+bytes > scratchSize {
		return false
	}
	s.used += bytes
	return true
}
