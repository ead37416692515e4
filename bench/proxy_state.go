package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/stagger/stagger/internal/fake"
)

func measureState(b *bench) error {
	for _, measure := range []func(*bench) error{measureManyKills, measureOneKill, measureKillInOutage, measureStateCost} {
		if err := measure(b); err != nil {
			return err
		}
	}
	return nil
}

// measureHistories runs the ledger's simulator, whose tests fail if a limit is
// ever passed.
func measureHistories(*bench) error {
	const tests = "Test(NoHistoryPassesTheLimit|NearlyAllOfTheLimitIsUsable)"
	usable, err := testOutput("../proxy/internal/ledger", tests, "at least ", "-histories=10000")
	if err == nil {
		row("10,000 histories of 1 to 5 replicas with faults, and 1,000 without", "the limit was never passed; without faults, at least "+usable[0])
	}
	return err
}

// measureCopyHistories runs the proxy's histories of a state folder, whose test
// fails if a copy is revived or lost.
func measureCopyHistories(*bench) error {
	found, err := testOutput("../proxy", "TestNoHistoryWithAFullDiskRevivesOrLosesACopy", "in all, ", "-histories=200")
	if err == nil {
		row("200 histories of reads, writes, purges, reloads, overlapping restarts, kills and a full disk", found[0])
	}
	return err
}

// restarter returns a function that starts a proxy, each time on the same state
// folder.
func (b *bench) restarter(o origin, flags ...string) (func() (*server, error), error) {
	state, err := os.MkdirTemp(b.dir, "state")
	return func() (*server, error) { return startProxy(b.stagger, o.addr, append(flags, "--state", state)...) }, err
}

// killUnderLoad has callers ask for new keys until the server is killed, after a
// random time of up to life.
func killUnderLoad(s *server, keys *atomic.Int64, life time.Duration) {
	var killed atomic.Bool
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			for ; !killed.Load(); time.Sleep(10 * time.Millisecond) {
				getOnce(s.addr, keyPath(int(keys.Add(1))))
			}
		})
	}
	time.Sleep(rand.N(life))
	s.end(syscall.SIGKILL)
	killed.Store(true)
	callers.Wait()
}

// callsAcrossKills returns how many calls a limit of 300 a day lets through
// before its last kill, and in all.
func (b *bench) callsAcrossKills(kills int, life time.Duration) (before, all int, err error) {
	o := startOrigin(fake.Slow(5*time.Millisecond, document(smallAnswer, "max-age=3600")))
	defer o.Close()
	start, err := b.restarter(o, "--limit", "300/d")
	if err != nil {
		return 0, 0, err
	}
	var keys atomic.Int64
	for range kills {
		s, err := start()
		if err != nil {
			return 0, 0, err
		}
		killUnderLoad(s, &keys, life)
	}
	before = len(o.Calls())
	s, err := start()
	if err != nil {
		return 0, 0, err
	}
	defer s.stop()
	for range 400 {
		getOnce(s.addr, keyPath(int(keys.Add(1))))
	}
	return before, len(o.Calls()), nil
}

func measureManyKills(b *bench) error {
	// The lives are short, or the quota would be gone after a few of them.
	before, all, err := b.callsAcrossKills(50, 30*time.Millisecond)
	row("`--limit 300/d` across 50 kills at random moments, under load", fmt.Sprintf("%d calls, %d of them before the last kill", all, before))
	return err
}

func measureOneKill(b *bench) error {
	least, most := 300, 0
	for range 10 {
		_, all, err := b.callsAcrossKills(1, 500*time.Millisecond)
		if err != nil {
			return err
		}
		least, most = min(least, all), max(most, all)
	}
	row("The same with one kill, ten times over", fmt.Sprintf("%d to %d calls in all", least, most))
	return nil
}

func measureKillInOutage(b *bench) error {
	const copies = 10_000
	o := startOrigin(document(smallAnswer, "max-age=1"))
	defer o.Close()
	start, err := b.restarter(o)
	if err != nil {
		return err
	}
	s, err := start()
	if err != nil {
		return err
	}
	err = stream(s, copies, func(c caller, i int) response { return c.get(keyPath(i)) })
	o.Answer(fake.Status(http.StatusServiceUnavailable, "Retry-After", "3600"))
	time.Sleep(2 * time.Second)
	getOnce(s.addr, keyPath(0))
	s.end(syscall.SIGKILL)
	if err != nil {
		return err
	}

	calls, began := len(o.Calls()), time.Now()
	if s, err = start(); err != nil {
		return err
	}
	defer s.stop()
	first := getOnce(s.addr, keyPath(copies-1))
	if first.status != http.StatusOK {
		return fmt.Errorf("the first request after the kill got status %d", first.status)
	}
	var back atomic.Int64
	_ = stream(s, copies, func(c caller, i int) response { // the row tells of any failures
		r := c.get(keyPath(i))
		if r.status == http.StatusOK {
			back.Add(1)
		}
		return r
	})
	row("Killed during an outage with `Retry-After: 3600`, 10,000 copies",
		fmt.Sprintf("serving after %d ms; %d copies back; %d calls", first.at.Sub(began).Milliseconds(), back.Load(), len(o.Calls())-calls))
	return nil
}

func measureStateCost(b *bench) error {
	const misses, limit = 20_000, "1000000/d"
	o := startOrigin(document(smallAnswer, "max-age=3600"))
	defer o.Close()
	servers, stop, err := startAll(o.addr,
		b.proxyStarter("--limit", limit, "--wake-period", "5m"), b.proxyStarter("--limit", limit, "--wake-period", "5m", "--store", "memory"))
	if err != nil {
		return err
	}
	defer stop()
	hits, err := hitCosts(servers, wrk(keyPath(0), deviceHeader))
	if err != nil {
		return err
	}
	row("CPU per hit with a state folder", fmt.Sprintf("%.1f µs", hits[0]), fmt.Sprintf("in memory %.1f", hits[1]))
	var rates []float64
	for _, s := range servers {
		began := time.Now()
		if err := stream(s, misses, func(c caller, i int) response { return c.get(keyPath(1 + i)) }); err != nil {
			return err
		}
		rates = append(rates, misses/time.Since(began).Seconds())
	}
	row("Misses a second under a daily limit, with a state folder", fmt.Sprintf("%.0f", rates[0]), fmt.Sprintf("in memory %.0f", rates[1]))
	return nil
}
