package front

import (
	"hash/maphash"
	"net/http"
	"sync"
	"time"
)

const (
	// A path is quick once it has been answered within quickWithin, and until an answer takes
	// slowAfter. The gap keeps a health check quick on a server whose CPU a herd is using.
	quickWithin = 25 * time.Millisecond
	slowAfter   = 2 * time.Second

	// A herd may come to a quick path too, so few requests at once go round the limiter, and
	// no one path can take all of those places.
	quickPlaces        = 8
	quickPlacesForPath = 2

	mostQuickPaths = 1 << 14
)

// quickPaths lets health checks and static files go round the limiter. It would refuse them
// during a herd, though they cost the server next to nothing.
type quickPaths struct {
	seed maphash.Seed // paths are kept as hashes, since they may be long

	mu       sync.Mutex
	known    map[uint64]bool
	inFlight map[uint64]int
	total    int
}

// passQuick returns a handler that sends requests for quick paths straight to server, and
// the others through limit.
func passQuick(server http.Handler, limit func(http.Handler) http.Handler) http.Handler {
	q := &quickPaths{seed: maphash.MakeSeed(), known: map[uint64]bool{}, inFlight: map[uint64]int{}}
	timed := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began := time.Now()
		server.ServeHTTP(w, r)
		q.note(maphash.String(q.seed, r.URL.Path), time.Since(began))
	})
	paced, pacedAndTimed := limit(server), limit(timed)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch path := maphash.String(q.seed, r.URL.Path); {
		case r.Method != http.MethodGet && r.Method != http.MethodHead || isLong(r):
			paced.ServeHTTP(w, r)
		case q.enter(path):
			defer q.leave(path)
			timed.ServeHTTP(w, r)
		default:
			pacedAndTimed.ServeHTTP(w, r)
		}
	})
}

func (q *quickPaths) note(path uint64, took time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case took >= slowAfter:
		delete(q.known, path)
	case took <= quickWithin && !q.known[path]:
		for other := range q.known { // make room, at random
			if len(q.known) < mostQuickPaths {
				break
			}
			delete(q.known, other)
		}
		q.known[path] = true
	}
}

func (q *quickPaths) enter(path uint64) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.known[path] || q.total == quickPlaces || q.inFlight[path] == quickPlacesForPath {
		return false
	}
	q.inFlight[path]++
	q.total++
	return true
}

func (q *quickPaths) leave(path uint64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.total--
	if q.inFlight[path]--; q.inFlight[path] == 0 {
		delete(q.inFlight, path)
	}
}
