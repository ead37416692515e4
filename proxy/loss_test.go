package proxy_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stagger/stagger/internal/fake"
	"github.com/stagger/stagger/internal/testenv"
	"github.com/stagger/stagger/proxy"
)

// withEachServer runs a test on Redis and on Valkey, started with arguments.
func withEachServer(t *testing.T, args []string, test func(*rig)) {
	t.Parallel()
	for _, program := range []string{"redis-server", "valkey-server"} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			// A cluster also listens on a second port, by default one that may be taken.
			_, busPort, _ := strings.Cut(must(fake.FreeAddr()), ":")
			server := must(fake.StartRedis(testenv.Program(t, program), append([]string{"--cluster-port", busPort}, args...)...))
			t.Cleanup(server.Kill)
			r := newRig(t)
			r.redis = server
			test(r)
		})
	}
}

// wantExactly spends the rest of a quota, which may take some heartbeats to
// come free, and then tries for more.
func (r *rig) wantExactly(calls int, nodes ...*node) {
	r.Helper()
	r.eventually("using the rest", func() bool {
		nodes[0].spend(calls)
		return len(r.Calls()) >= calls
	})
	for _, n := range nodes {
		n.spend(calls)
	}
	r.wantCalls(calls)
}

func TestSuccessorRestoresTheCountAfterAFlush(t *testing.T) {
	withEachServer(t, nil, func(r *rig) {
		p := r.startIn(r.TempDir(), "300/d")
		p.spend(200)
		p.stop()
		p = r.startIn(r.TempDir(), "300/d") // on another machine
		r.client().FlushAll(r.Context())
		r.wantExactly(300, p)
	})
}

func TestCountOutlastsEvictionAndARestart(t *testing.T) {
	withEachServer(t, []string{"--maxmemory", "3mb", "--maxmemory-policy", "allkeys-lru"}, func(r *rig) {
		dir, c := r.TempDir(), r.client()
		p := r.startIn(dir, "600/d")
		p.spend(300)
		p.stop()
		filler := 0
		r.eventually("the eviction", func() bool {
			for range 50 {
				filler++
				c.Set(r.Context(), fmt.Sprint(filler), strings.Repeat("x", 20_000), 0)
			}
			return len(c.Keys(r.Context(), "*quota*").Val()) == 0
		})
		r.wantExactly(600, r.startIn(dir, "600/d"))
	})
}

func TestStartsWhileRedisIsStoppedShareOneQuota(t *testing.T) {
	withRedis(t, func(r *rig) {
		dir := r.TempDir()
		p := r.startIn(dir, "300/d")
		p.spend(47)
		r.redis.Kill()
		for _, most := range []int{20, 1000} {
			p.stop()
			if p = r.startIn(dir, "300/d"); p.spend(most) < 20 {
				r.Error("a replica that remembers its share cannot use it")
			}
		}
		stranger := r.startIn(r.TempDir(), "300/d")
		stranger.get("/a").want(503, "quota")
		stranger.wantTold("cannot reach the store")
		must(0, r.redis.Start())
		r.wantExactly(300, stranger, p)
	})
}

func TestRateHoldsWhenAReplicaRestartsWithoutRedis(t *testing.T) {
	withRedis(t, func(r *rig) {
		nodes := []*node{r.startIn(r.TempDir(), "30/s"), r.startIn(r.TempDir(), "30/s"), r.startIn(r.TempDir(), "30/s")}
		r.press(nodes[:2], func(progress func(int)) {
			r.press(nodes[2:], func(progress func(int)) {
				progress(0)
				r.redis.Kill()
			})
			nodes[2].stop()
			r.press([]*node{r.startIn(nodes[2].config.State, "30/s")}, func(progress func(int)) { progress(0) })
			progress(0)
		})
		if peak := r.Peak(time.Second); peak > 30 {
			r.Errorf("%d calls in a second", peak)
		}
	})
}

func TestServerThatCannotKeepALimitIsRefused(t *testing.T) {
	user := func(rules string) []string { return strings.Fields("--user default on nopass ~* " + rules) }
	for name, c := range map[string]struct {
		args []string
		want string
	}{
		"cluster":     {[]string{"--cluster-enabled", "yes"}, "it is a cluster"},
		"no scripts":  {user("&* +@all -@scripting"), "allowed scripts"},
		"no channels": {user("resetchannels +@all"), "channels"},
		"no pubsub":   {user("&* +@all -subscribe"), "channels"},
	} {
		t.Run(name, func(t *testing.T) {
			withEachServer(t, c.args, func(r *rig) {
				_, err := proxy.New(proxy.Config{Upstreams: map[string]proxy.Upstream{"api": {URL: upstreamURL}}, Routes: []proxy.Route{{}}, Store: r.redis.URL()})
				if err == nil || !strings.Contains(err.Error(), c.want) {
					r.Errorf("got %v, want %q", err, c.want)
				}
			})
		})
	}
}

func TestServerThatRefusesWritesIsAnOutage(t *testing.T) {
	nowhere := "REPLICAOF " + strings.Replace(must(fake.FreeAddr()), ":", " ", 1)
	for word, c := range map[string]struct{ begin, end string }{
		"READONLY":   {nowhere, "REPLICAOF NO ONE"},
		"MASTERDOWN": {"CONFIG SET replica-serve-stale-data no replica-read-only no;" + nowhere, "REPLICAOF NO ONE"},
		"OOM":        {"CONFIG SET maxmemory 1", "CONFIG SET maxmemory 0"},
		"MISCONF":    {"CONFIG SET save 3600\t1;BGSAVE", "CONFIG SET stop-writes-on-bgsave-error no"},
	} {
		t.Run(word, func(t *testing.T) {
			withEachServer(t, nil, func(r *rig) {
				client := r.client()
				run := func(commands string) {
					for command := range strings.SplitSeq(commands, ";") {
						var args []any
						for arg := range strings.SplitSeq(command, " ") {
							args = append(args, strings.ReplaceAll(arg, "\t", " "))
						}
						must(0, client.Do(r.Context(), args...).Err())
					}
				}
				running := r.startIn(r.TempDir(), "100/d")
				r.redis.RemoveFolder()
				run(c.begin)
				r.eventually("the outage", func() bool { return strings.Contains(running.told(), "stagger_store_up 0") })
				running.wantTold(word)
				running.get("/a").want(200, "")

				started := r.start(proxy.Upstream{}, proxy.Route{})
				started.wantTold("stagger_store_up 0")
				run(c.end)
				r.eventually("the return", func() bool { return strings.Contains(started.told(), "stagger_store_up 1") })
			})
		})
	}
}
