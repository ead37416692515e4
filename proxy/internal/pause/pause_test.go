package pause_test

import (
	"fmt"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagger/stagger/internal/fake"
	"github.com/stagger/stagger/internal/testenv"
	"github.com/stagger/stagger/proxy/internal/disk"
	"github.com/stagger/stagger/proxy/internal/pause"
	"github.com/stagger/stagger/proxy/internal/redis"
)

type table struct {
	*pause.Table
	t *testing.T
}

func inMemory(t *testing.T, test func(table)) {
	synctest.Test(t, func(t *testing.T) { test(table{pause.Open("api", nil, nil), t}) })
}

// enter returns the turn of a call, or nil if it cannot go within a moment.
func (b table) enter(caller, account, path string) *pause.Turn {
	turn := b.Turn(pause.Call{Account: account, Path: path, Caller: caller, Address: caller})
	if turn.Wait(b.t.Context(), time.Now().Add(time.Millisecond)) != nil || turn.Check() != nil {
		turn.Abandon()
		return nil
	}
	return turn
}

func (b table) tell(paths ...string) {
	for _, path := range paths {
		b.enter("caller", "key", path).Told(time.Hour, 0)
	}
}

func (b table) want(open bool, account string, paths ...string) {
	b.t.Helper()
	for _, path := range paths {
		turn := b.enter("caller", account, path)
		if turn != nil {
			turn.Abandon()
		}
		if (turn != nil) != open {
			b.t.Errorf("%s for %s: may go is %v", path, account, !open)
		}
	}
}

func TestPauseWidensWithItsEvidence(t *testing.T) {
	inMemory(t, func(b table) {
		b.tell("/search/a", "/search/b")
		b.want(false, "key", "/search/a")
		b.want(true, "key", "/search/c", "/search/a/below")
		b.tell("/search/c")
		b.want(false, "key", "/search/d")
		b.want(true, "key", "/repos/a")
		b.tell("/repos/a")
		b.want(false, "key", "/users/a")
		b.want(true, "other", "/search/a")
	})
}

func TestSuccessBetweenRefusalsKeepsAPauseNarrow(t *testing.T) {
	inMemory(t, func(b table) {
		for i := range 10 {
			b.tell(fmt.Sprint("/bad", i))
			b.enter("caller", "key", "/good").Served()
		}
		b.want(true, "key", "/new")
	})
}

func TestOnePathThatIsToldAgainAndAgainClosesNoOther(t *testing.T) {
	inMemory(t, func(b table) {
		for range 5 {
			time.Sleep(time.Hour + time.Minute)
			b.tell("/search/a")
		}
		b.want(true, "key", "/search/b")
	})
}

func TestPauseOfNoStatedLengthDoubles(t *testing.T) {
	inMemory(t, func(b table) {
		for _, want := range []time.Duration{time.Minute, 2 * time.Minute, 4 * time.Minute, 5 * time.Minute} {
			if got := b.enter("caller", "key", "/a").Told(0, time.Minute).Length; got != want {
				t.Errorf("a pause of %v, want %v", got, want)
			}
			time.Sleep(want - time.Second)
			b.want(false, "key", "/a")
			time.Sleep(2 * time.Second)
		}
	})
}

func TestCallerWhoKeepsFailingDoesNotHoldTheProbe(t *testing.T) {
	inMemory(t, func(b table) {
		for i := range 20 {
			b.enter("careless", "key", fmt.Sprint("/item/", i)).Failed()
		}
		b.want(true, "key", "/other")
		time.Sleep(time.Second)
		hanging := b.enter("careless", "key", "/item/20")
		defer hanging.Abandon()
		if b.enter("careless", "key", "/item/21") != nil {
			t.Error("a second probe went beside the first")
		}
		if _, recovered := b.enter("careful", "key", "/item/22").Served(); !recovered || b.Status().Failing {
			t.Error("the breaker is still open")
		}
	})
}

func TestProbeThatHangsMakesWay(t *testing.T) {
	inMemory(t, func(b table) {
		for _, path := range []string{"/a", "/b", "/c"} {
			b.enter("caller", "key", path).Told(time.Second, 0)
		}
		time.Sleep(2 * time.Second)
		hanging := b.enter("caller", "key", "/slow/1")
		b.want(false, "key", "/other")
		hanging.Hangs()
		next := b.enter("caller", "key", "/slow/2")
		defer next.Abandon()
		b.want(false, "key", "/slow/3")
		b.enter("caller", "key", "/other").Served()
		hanging.Told(time.Hour, 0)
		b.want(true, "key", "/new")
	})
}

func TestFailuresOpenABreakerOnceTheSuccessesHaveStopped(t *testing.T) {
	for gap, want := range map[time.Duration]time.Duration{50 * time.Millisecond: time.Second, time.Second: 10 * time.Second} {
		inMemory(t, func(b table) {
			for i := range 100 {
				time.Sleep(gap)
				b.enter("caller", "key", fmt.Sprint("/item/good", i)).Served()
			}
			start := time.Now()
			for i := 0; !b.Status().Failing; i++ {
				time.Sleep(10 * time.Millisecond)
				b.enter("caller", "key", fmt.Sprint("/item/", i)).Failed()
			}
			if took := time.Since(start); took < want || took > want*11/10 {
				t.Errorf("after a success every %v, the breaker opened in %v, want %v", gap, took, want)
			}
		})
	}
}

func TestFailureOfAURLThatWasServedOpensABreakerAtOnce(t *testing.T) {
	inMemory(t, func(b table) {
		b.enter("caller", "key", "/item/good").Served()
		for i := range 30 {
			b.enter("caller", "key", fmt.Sprint("/item/", i)).Failed()
		}
		if !b.enter("caller", "key", "/item/good").Failed() {
			t.Error("the breaker is still closed")
		}
	})
}

func TestProbeThatHangsInAnOutageKeepsNobodyWaiting(t *testing.T) {
	inMemory(t, func(b table) {
		for i := range 20 {
			b.enter("caller", "key", fmt.Sprint("/item/", i)).Failed()
		}
		time.Sleep(time.Second)
		start, slow := time.Now(), b.enter("caller", "key", "/item/20")
		time.AfterFunc(2*time.Second, slow.Hangs)
		err := b.Turn(pause.Call{Account: "key", Path: "/item/21", Caller: "caller"}).Wait(b.t.Context(), start.Add(time.Minute))
		if err == nil || time.Since(start) != 2*time.Second {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
		if _, recovered := slow.Served(); !recovered {
			t.Error("a late success left the breaker open")
		}
	})
}

func TestStatedWaitIsObeyedAfterAFalseAlarm(t *testing.T) {
	inMemory(t, func(b table) {
		b.enter("caller", "key", "/item/good").Served()
		b.tell("/item/1", "/item/2", "/item/3")
		b.enter("caller", "key", "/item/good").Served()
		b.tell("/item/4", "/item/5", "/item/6")
		b.want(true, "key", "/item/7")
		b.want(false, "key", "/item/6")
		time.Sleep(2 * time.Second)
		b.tell("/item/7")
		b.want(false, "key", "/item/8")
	})
}

func TestPausesAndLiftsReachOtherProxies(t *testing.T) {
	log := slog.New(slog.DiscardHandler)
	check := func(t *testing.T, open func() table) {
		first, second := open(), open()
		first.tell("/a")
		second.want(false, "key", "/a")
		second.want(true, "key", "/b")
		open().want(false, "key", "/a")
		if err := first.Lift(); err != nil {
			t.Fatal(err)
		}
		first.want(true, "key", "/a")
		open().want(true, "key", "/a")
		time.Sleep(time.Second) // a proxy that holds calls back looks once a second
		second.want(true, "key", "/a")
		second.tell("/a")
		first.want(false, "key", "/a")
	}
	t.Run("folder", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			folder, err := disk.Open(t.TempDir(), log)
			if err != nil {
				t.Fatal(err)
			}
			check(t, func() table { return table{pause.Open("api", nil, folder.Share("api")), t} })
		})
	})
	t.Run("redis", func(t *testing.T) {
		server, err := fake.StartRedis(testenv.Program(t, "redis-server", "valkey-server"))
		if err != nil {
			t.Fatal(err)
		}
		defer server.Kill()
		conn, err := redis.Open(server.URL(), "test", log)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		check(t, func() table { return table{pause.Open("api", conn, nil), t} })
	})
}
