package proxy_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stagger/stagger/internal/fake"
	"github.com/stagger/stagger/proxy"
)

func TestWriteDuringAFetchIsNotUndone(t *testing.T) {
	bothStores(t, func(r *rig) {
		finish := make(chan struct{})
		r.Answer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			<-finish
			say(200, "old")(w, req)
		}))
		p := r.start(proxy.Upstream{}, proxy.Route{TTL: time.Minute})
		var read sync.WaitGroup
		read.Go(func() { p.get("/a").want(200, "old") })
		r.eventually("the read", func() bool { return r.Together() == 1 })
		r.Answer(say(200, "new"))
		p.send(r.Context(), http.MethodPut, "/a", nil)
		close(finish)
		read.Wait()
		p.get("/a").want(200, "new")
	})
}

func TestWriteOutdatesTheCopiesOfAllCallers(t *testing.T) {
	bothStores(t, func(r *rig) {
		p := r.start(proxy.Upstream{}, proxy.Route{TTL: time.Minute})
		readAll := func(status int, body string) {
			r.Answer(say(status, body))
			for range 3 { // enough for a 404 to be remembered
				p.get("/a?id=1").want(status, body)
				p.get("/a?id=1", "Authorization", "bob").want(status, body)
				p.get("/a?apikey=carol&id=1").want(status, body)
			}
		}
		readAll(404, "none")
		r.Answer(say(200, "other"))
		p.get("/a?id=2")
		for _, body := range []string{"made", "changed"} {
			p.send(r.Context(), http.MethodPut, "/a?id=1&apikey=alice", nil).want(200, "")
			readAll(200, body)
		}
		p.get("/a?id=2").want(200, "other")
	})
}

func TestWriteKeepsItsHeadersOnATTLRoute(t *testing.T) {
	virtual(t, func(r *rig) {
		r.Answer(http.HandlerFunc(mirror))
		p := r.start(proxy.Upstream{}, proxy.Route{TTL: time.Minute})
		p.send(r.Context(), http.MethodPost, "/orders", strings.NewReader("{}"), "Idempotency-Key", "7", "Prefer", "return=minimal").
			want(200, "Idempotency-Key: 7").want(200, "Prefer: return=minimal")
	})
}

func TestWriteOutlastsAnOutageOfRedis(t *testing.T) {
	t.Parallel()
	for name, cut := range map[string]int{"the writer is cut off": 0, "the reader is cut off": 1} {
		t.Run(name, func(t *testing.T) {
			withRedis(t, func(r *rig) {
				nodes, cables := r.replicas(2, proxy.Upstream{}, proxy.Route{TTL: time.Hour})
				r.Answer(say(200, "old"))
				nodes[0].get("/a")
				nodes[1].get("/a").wantHeader("Cache-Status", "stagger; hit")

				cables[cut].Cut(true)
				r.client().ClientKillByFilter(r.Context(), "TYPE", "pubsub")
				nodes[cut].get("/to/notice")
				r.Answer(say(200, "new"))
				nodes[0].send(r.Context(), http.MethodPut, "/a", nil)
				cables[cut].Cut(false)
				r.eventually("rejoining", func() bool { return strings.Contains(nodes[cut].told(), "stagger_store_up 1") })

				nodes[0].get("/a").want(200, "new")
				r.eventually("the invalidation", func() bool { return nodes[1].get("/a").body == "new" })
			})
		})
	}
}

func TestMissTakesFewTripsToRedis(t *testing.T) {
	withRedis(t, func(r *rig) {
		nodes, cables := r.replicas(1, proxy.Upstream{Limit: limit("10000/m")}, proxy.Route{TTL: time.Hour, StaleIgnores: []string{"time"}})
		const misses = 200
		before := cables[0].Trips()
		for i := range misses {
			nodes[0].get(numbered(i)).want(200, "")
		}
		nodes[0].stop()
		// That counts the save too, which no caller waits for. Dividing rounds off
		// the heartbeats and the greetings of new connections.
		if trips := cables[0].Trips() - before; trips/misses > 3 {
			r.Errorf("%d misses made %d trips", misses, trips)
		}
	})
}

// A versioned upstream echoes the headers that it was sent, and how many writes
// its URL had seen. All else about an answer is drawn at random.
type versioned struct {
	mu       sync.Mutex
	random   *rand.Rand
	versions map[string]int
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func (v *versioned) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	v.mu.Lock()
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		v.versions[r.URL.Path]++
	}
	version, delay := v.versions[r.URL.Path], pick(v.random, 0, time.Millisecond, 300*time.Millisecond, 4*time.Second)
	status := pick(v.random, 200, 200, 200, 200, 200, 404, 500)
	w.Header().Set("Cache-Control", pick(v.random, "", "public, max-age=60", "max-age=2", "max-age=1, stale-while-revalidate=60", "private", "no-cache"))
	w.Header().Set("Vary", pick(v.random, "", "Accept-Language", "Accept-Language, User-Agent", "X-Tenant"))
	v.mu.Unlock()

	// These two are not in the key, so an answer may show them only with Vary.
	for _, name := range []string{"Accept-Language", "User-Agent"} {
		if !strings.Contains(w.Header().Get("Vary"), name) {
			r.Header.Del(name)
		}
	}
	r.Header.Del("If-None-Match")
	var body strings.Builder
	_ = r.Header.Write(&body)
	w.Header().Set("Version", strconv.Itoa(version))
	w.Header().Set("Etag", fmt.Sprintf("%q", fmt.Sprint(version, r.Header)))
	if r.Method != http.MethodGet {
		status = http.StatusOK
	}
	fake.Slow(delay, say(status, body.String()))(w, r)
}

var callerName = regexp.MustCompile(`caller-\d+`)

// namesAnother reports whether the answer holds a caller's name that is not in the
// request's header.
func (a answer) namesAnother(header []string) bool {
	return slices.ContainsFunc(callerName.FindAllString(a.text(), -1), func(name string) bool { return !slices.Contains(header, name) })
}

func randomMethod(random *rand.Rand) string {
	method := pick(random, http.MethodPut, http.MethodPost, http.MethodDelete, http.MethodHead)
	if random.IntN(8) > 0 {
		return http.MethodGet
	}
	return method
}

func raise(n *atomic.Int64, to int64) {
	for old := n.Load(); old < to && !n.CompareAndSwap(old, to); {
		old = n.Load()
	}
}

func TestNoAnswerIsAnothersOrOlderThanAWrite(t *testing.T) {
	var reused atomic.Int64
	for seed := range uint64(25) {
		virtual(t, func(r *rig) {
			random := rand.New(rand.NewPCG(seed, 0))
			r.Answer(&versioned{random: rand.New(rand.NewPCG(seed, 1)), versions: map[string]int{}})
			ttl := pick(random, 0, 0, 3*time.Second)
			p := r.start(proxy.Upstream{}, proxy.Route{TTL: ttl, ForceTTL: ttl > 0 && random.IntN(2) == 0})
			names := []string{"Authorization", "Cookie", "Private-Token", "X-Tenant", "Accept-Language", "User-Agent", fmt.Sprintf("X-%x", random.Uint32())}

			var written [3]atomic.Int64 // the newest version of each URL whose write has finished
			together(12, func(caller int) (a answer) {
				random, self := rand.New(rand.NewPCG(seed, uint64(2+caller))), fmt.Sprint("caller-", caller)
				own := []string{pick(random, names...), self}
				for range 30 {
					time.Sleep(pick(random, 0, 100*time.Millisecond, time.Second))
					url, header := random.IntN(len(written)), pick(random, own, own, nil)
					method := randomMethod(random)
					floor := written[url].Load()
					a = p.send(r.Context(), method, fmt.Sprint("/", url), nil, header...)

					if a.namesAnother(header) {
						r.Errorf("seed %d: %s with %q got %q", seed, self, header, a.text())
					}
					version, err := strconv.ParseInt(a.header.Get("Version"), 10, 64)
					if err == nil && version < floor {
						r.Errorf("seed %d: got version %d after the write of %d, as %s", seed, version, floor, a.header.Get("Cache-Status"))
					}
					if method != http.MethodGet && method != http.MethodHead {
						raise(&written[url], version)
					}
					if status := a.header.Get("Cache-Status"); strings.Contains(status, "hit") || strings.Contains(status, "collapsed") {
						reused.Add(1)
					}
				}
				return a
			})
		})
	}
	if n := reused.Load(); n < 500 {
		t.Errorf("only %d answers were reused, so the test shows little", n)
	}
}

func TestWriteOutdatesACopyWhoseTTLHasChanged(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.start(proxy.Upstream{}, proxy.Route{TTL: time.Hour})
		r.Answer(say(200, "old"))
		p.get("/a")
		time.Sleep(time.Second)
		must(0, p.reload(func(c *proxy.Config, _ *proxy.Upstream) { c.Routes = []proxy.Route{{TTL: 2 * time.Hour}} }))
		r.Answer(say(200, "new"))
		p.get("/a").want(200, "old")
		p.send(r.Context(), http.MethodPut, "/a", nil)
		p.get("/a").want(200, "new")
	})
}
