package proxy_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stagger/stagger/internal/fake"
	"github.com/stagger/stagger/proxy"
)

func (r *rig) client() *redis.Client {
	c := redis.NewClient(&redis.Options{Addr: r.redis.Addr})
	r.Cleanup(func() { c.Close() })
	return c
}

// dumpRedis returns every key and value, and checks the keys' form.
func (r *rig) dumpRedis() string {
	r.Helper()
	c, ctx := r.client(), r.Context()
	var dump strings.Builder
	for _, key := range c.Keys(ctx, "*").Val() {
		if !strings.HasPrefix(key, "stagger:v1:") || c.PTTL(ctx, key).Val() == -1 {
			r.Errorf("the key %s lacks its prefix or its expiry", key)
		}
		fmt.Fprintln(&dump, key, c.Get(ctx, key).Val(), c.HGetAll(ctx, key).Val(), c.ZRange(ctx, key, 0, -1).Val())
	}
	return dump.String()
}

// replicas starts n proxies, each on its own cable to Redis.
func (r *rig) replicas(n int, upstream proxy.Upstream, route proxy.Route, changes ...func(*proxy.Config)) (nodes []*node, cables []*fake.Cable) {
	for range n {
		cable, err := fake.NewCable(r.redis.Addr)
		if err != nil {
			r.Fatal(err)
		}
		r.Cleanup(cable.Close)
		cables = append(cables, cable)
		connect := func(c *proxy.Config) { c.Store, c.Replicas = "redis://"+cable.Addr, n }
		nodes = append(nodes, r.start(upstream, route, append([]func(*proxy.Config){connect}, changes...)...))
	}
	return nodes, cables
}

func (r *rig) eventually(what string, ok func() bool) {
	r.Helper()
	for deadline := time.Now().Add(30 * time.Second); !ok(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("%s did not happen", what)
		}
	}
}

func TestReplicasShareFetchesAndQuota(t *testing.T) {
	withRedis(t, func(r *rig) {
		r.Answer(fake.Slow(originDelay, echo()))
		nodes, _ := r.replicas(3, proxy.Upstream{Limit: limit("50/s"), Queue: time.Minute}, proxy.Route{TTL: 10 * time.Minute, WakePeriod: 5 * time.Minute})
		together(600, func(i int) answer {
			return nodes[i%3].get(numbered(i%100), "Stagger-Device", fmt.Sprint(i%7)).want(200, numbered(i%100))
		})
		r.wantCalls(100)
		if peak := r.Peak(time.Second); peak > 50 {
			r.Errorf("%d calls in a second", peak)
		}
		r.dumpRedis()
	})
}

func TestOneReplicaCanUseTheWholeQuota(t *testing.T) {
	withRedis(t, func(r *rig) {
		nodes, _ := r.replicas(3, proxy.Upstream{Limit: limit("12/d"), Queue: time.Minute}, proxy.Route{TTL: 10 * time.Minute})
		together(12, func(i int) answer { return nodes[0].get(numbered(i)).want(200, "") })
		nodes[0].stop()
		nodes[1].get("/more").want(503, "quota")
	})
}

func TestReplicasSharePausesAndWrites(t *testing.T) {
	withRedis(t, func(r *rig) {
		nodes, _ := r.replicas(2, proxy.Upstream{}, proxy.Route{TTL: 10 * time.Minute})
		nodes[0].get("/a")
		nodes[1].get("/a").wantHeader("Cache-Status", "stagger; hit")
		r.Answer(say(200, "changed"))
		nodes[0].send(r.Context(), http.MethodDelete, "/a", nil)
		r.eventually("the invalidation", func() bool { return nodes[1].get("/a").body == "changed" })

		r.Answer(fake.Status(429, "Retry-After", "600"))
		nodes[0].get("/b")
		nodes[1].get("/b?c").want(503, "pause")
		r.redis.Kill()
		nodes[1].get("/b?d").want(503, "pause")
		r.wantCalls(4)
	})
}

func TestRestartedReplicaRemembers(t *testing.T) {
	withRedis(t, func(r *rig) {
		p := r.start(proxy.Upstream{Limit: limit("5/d")}, proxy.Route{TTL: 10 * time.Minute})
		together(3, func(i int) answer { return p.get(numbered(i)) })
		p.stop()

		p = r.start(proxy.Upstream{Limit: limit("5/d")}, proxy.Route{TTL: 10 * time.Minute})
		together(3, func(i int) answer { return p.get(numbered(i)).want(200, numbered(i)) })
		r.wantCalls(3)
		together(10, func(i int) answer { return p.get(numbered(i)) })
		r.wantCalls(5)
	})
}

func TestRestartedReplicaGoesOnWithoutRedis(t *testing.T) {
	withRedis(t, func(r *rig) {
		p := r.start(proxy.Upstream{Limit: limit("5/d"), Queue: 100 * time.Millisecond}, proxy.Route{TTL: 10 * time.Minute})
		p.get("/a")
		p.stop()

		p = r.start(proxy.Upstream{Limit: limit("5/d"), Queue: 100 * time.Millisecond}, proxy.Route{TTL: 10 * time.Minute})
		r.redis.Kill()
		for i := range 6 {
			p.get(numbered(i))
		}
		r.wantCalls(5)
	})
}

func TestHitMakesNoRoundTrip(t *testing.T) {
	withRedis(t, func(r *rig) {
		nodes, cables := r.replicas(1, proxy.Upstream{}, proxy.Route{TTL: time.Hour, WakePeriod: 5 * time.Minute})
		nodes[0].get("/a", "Stagger-Device", "d")
		before, start := cables[0].Trips(), time.Now()
		for range 1000 {
			nodes[0].get("/a", "Stagger-Device", "d").want(200, "").sleep()
		}
		// Once a second the replica looks at the slot table, hits or no hits.
		if trips := cables[0].Trips() - before; trips > 3+int(time.Since(start).Seconds()) {
			r.Errorf("1,000 hits made %d trips to Redis", trips)
		}
	})
}

func TestReplicaThatDiesWhileFetchingIsNotWaitedFor(t *testing.T) {
	withRedis(t, func(r *rig) {
		r.Answer(fake.Slow(time.Hour, echo()))
		nodes, cables := r.replicas(2, proxy.Upstream{Timeout: time.Hour}, proxy.Route{TTL: 10 * time.Minute})
		go nodes[0].send(r.Context(), http.MethodGet, "/a", nil)
		r.eventually("the first call", func() bool { return len(r.Calls()) == 1 })
		cables[0].Cut(true)
		r.Answer(echo())
		nodes[1].get("/a").want(200, "/a")
	})
}

// press keeps each replica busy with misses and hits until the story is told.
// The story can wait for a replica to serve more misses.
func (r *rig) press(nodes []*node, story func(progress func(replica int))) {
	var over atomic.Bool
	own := rand.Text() // or it might find the answers of another press in Redis
	served := make([]atomic.Int32, len(nodes))
	for _, n := range nodes {
		n.get("/cached")
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		together(10*len(nodes), func(i int) (last answer) {
			for n := 0; n < 10_000 && !over.Load(); n++ {
				if nodes[i%len(nodes)].get(fmt.Sprintf("/%s/%d/%d", own, i, n)).status == 200 {
					served[i%len(nodes)].Add(1)
				}
				last = nodes[i%len(nodes)].get("/cached").want(200, "/cached")
				time.Sleep(10 * time.Millisecond)
			}
			return last
		})
	}()
	defer func() {
		over.Store(true)
		<-done
	}()
	story(func(replica int) {
		r.Helper()
		// More than its ten callers may have been granted before.
		goal := served[replica].Load() + 15
		r.eventually(fmt.Sprint("progress on replica ", replica), func() bool { return served[replica].Load() >= goal })
	})
}

func TestLimitHoldsWithoutRedis(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*rig, *fake.Cable) (restore func()){
		"killed": func(r *rig, _ *fake.Cable) func() {
			r.redis.Kill()
			return func() { must(0, r.redis.Start()) }
		},
		"one replica cut off": func(_ *rig, cable *fake.Cable) func() {
			cable.Cut(true)
			return func() { cable.Cut(false) }
		},
	} {
		for _, configured := range []int{3, 1} {
			t.Run(fmt.Sprint(name, ", replicas ", configured), func(t *testing.T) {
				withRedis(t, func(r *rig) {
					nodes, cables := r.replicas(3, proxy.Upstream{Limit: limit("12/200ms"), Queue: 200 * time.Millisecond}, proxy.Route{TTL: 10 * time.Minute}, func(c *proxy.Config) { c.Replicas = configured })
					time.Sleep(time.Second) // two heartbeats, in which they count each other
					r.press(nodes, func(progress func(int)) {
						progress(1)
						restore := lose(r, cables[0])
						progress(0)
						progress(2)
						restore()
						r.eventually("rejoining", func() bool { return strings.Contains(nodes[0].told(), "redis is back") })
						progress(0)
					})
					if peak := r.Peak(200 * time.Millisecond); peak > 12 {
						r.Errorf("%d calls in 200 ms", peak)
					}
				})
			})
		}
	}
}

func TestDailyLimitHoldsThroughTheLossOfRedis(t *testing.T) {
	withRedis(t, func(r *rig) {
		nodes, _ := r.replicas(3, proxy.Upstream{Limit: limit("60/d"), Queue: 100 * time.Millisecond}, proxy.Route{TTL: 10 * time.Minute})
		next := 0
		miss := func(replica int) bool { next++; return nodes[replica].get(numbered(next)).status == 200 }
		r.eventually("borrowing", func() bool { miss(0); return len(r.Calls()) == 30 })
		r.redis.Kill()
		if !miss(1) || !miss(2) {
			r.Error("a replica with quota left made no call without Redis")
		}
		for miss(0) || miss(1) || miss(2) {
			continue
		}
		if err := r.redis.Start(); err != nil {
			r.Fatal(err)
		}
		r.eventually("using the rest", func() bool { miss(next % 3); return len(r.Calls()) >= 60 })
		for i := range 6 {
			miss(i % 3)
		}
		r.wantCalls(60)
	})
}
