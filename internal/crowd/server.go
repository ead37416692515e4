// Package crowd has the servers and clients with which tests and benchmarks try a
// limiter. They are meant for the virtual time of testing/synctest.
package crowd

import (
	"cmp"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"
)

// A Server works on some requests at once, and queues the others in order. It
// finishes work whose client has left.
type Server struct {
	// Work draws the time that a request takes on an idle server.
	Work func(*rand.Rand) time.Duration
	// Workers is the most requests that are worked on at once, or 0 for any number.
	Workers int
	// Speed returns how fast each of n requests goes, where 1 is on an idle server.
	// Nil means always 1.
	Speed func(n int) float64
	// From ChangeAt on, if that is set, the server goes Change times as fast.
	ChangeAt time.Duration
	Change   float64
}

// Fixed is work that always takes d.
func Fixed(d time.Duration) func(*rand.Rand) time.Duration {
	return func(*rand.Rand) time.Duration { return d }
}

// LogNormal is work with this mean, whose logarithm has a deviation of sigma.
func LogNormal(mean time.Duration, sigma float64) func(*rand.Rand) time.Duration {
	return func(r *rand.Rand) time.Duration {
		return time.Duration(float64(mean) * math.Exp(sigma*r.NormFloat64()-sigma*sigma/2))
	}
}

// Mixed is work that takes long for a share of the requests, and short for the rest.
func Mixed(short, long time.Duration, share float64) func(*rand.Rand) time.Duration {
	return func(r *rand.Rand) time.Duration {
		if r.Float64() < share {
			return long
		}
		return short
	}
}

// Cores is the speed of requests that share some processors.
func Cores(cores int) func(int) float64 {
	return func(n int) float64 { return min(float64(cores)/float64(n), 1) }
}

// Thrashing is as Cores, but past knee requests the server gets less done in all:
// with twice as many, 2^power times less.
func Thrashing(cores, knee int, power float64) func(int) float64 {
	return func(n int) float64 { return Cores(cores)(n) * math.Pow(Cores(knee)(n), power) }
}

// Start returns a handler that does the server's work.
func (s Server) Start(seed uint64) http.Handler {
	r := &running{Server: s, random: rand.New(rand.NewPCG(seed, 1)), factor: 1, updated: time.Now()}
	r.timer = time.AfterFunc(math.MaxInt64, func() { r.update(func() {}) })
	if s.ChangeAt > 0 {
		time.AfterFunc(s.ChangeAt, func() { r.update(func() { r.factor = s.Change }) })
	}
	return r
}

type running struct {
	Server
	mu       sync.Mutex
	random   *rand.Rand
	timer    *time.Timer
	factor   float64
	updated  time.Time
	progress time.Duration // the work that a request would have had done since the start
	active   []job         // by end
	queue    []job
}

type job struct {
	end  time.Duration // the progress at which it is done; in the queue, its work
	done chan struct{}
}

func (r *running) ServeHTTP(http.ResponseWriter, *http.Request) {
	done := make(chan struct{})
	r.update(func() { r.queue = append(r.queue, job{r.Work(r.random), done}) })
	<-done
}

func (r *running) speed() float64 {
	if r.Speed == nil || len(r.active) == 0 {
		return r.factor
	}
	return r.factor * r.Speed(len(r.active))
}

// update brings the work up to the present, makes a change, and plans the next end.
func (r *running) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.progress += time.Duration(math.Ceil(float64(time.Since(r.updated)) * r.speed()))
	r.updated = time.Now()
	for len(r.active) > 0 && r.active[0].end <= r.progress {
		close(r.active[0].done)
		r.active = r.active[1:]
	}
	change()
	for len(r.queue) > 0 && (r.Workers == 0 || len(r.active) < r.Workers) {
		next := job{r.progress + r.queue[0].end, r.queue[0].done}
		i, _ := slices.BinarySearchFunc(r.active, next.end, func(j job, end time.Duration) int { return cmp.Compare(j.end, end+1) })
		r.active, r.queue = slices.Insert(r.active, i, next), r.queue[1:]
	}
	if len(r.active) > 0 {
		r.timer.Reset(time.Duration(min(float64(r.active[0].end-r.progress)/r.speed(), float64(time.Hour))) + 1)
	}
}
