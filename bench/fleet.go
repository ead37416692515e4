package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/stagger/stagger"
	"github.com/stagger/stagger/internal/fake"
)

func measureFleet(b *bench) error {
	redis, err := fake.StartRedis("redis-server")
	if err != nil {
		return err
	}
	defer redis.Kill()
	f := fleet{b, redis}
	for _, measure := range []func() error{
		func() error { return f.wakes(2000, "memory") },
		func() error { return f.wakes(50_000, "memory") },
		func() error { return f.wakes(50_000, redis.URL()) },
		f.replicas, f.restart,
		func() error { return f.overCable(hitTrips, "--wake-period", "5m") },
		func() error { return f.overCable(missTrips, "--limit", "100000/s") },
		f.missCost,
	} {
		if err := measure(); err != nil {
			return err
		}
	}
	return nil
}

type fleet struct {
	*bench
	redis *fake.Redis
}

func (f fleet) wakes(devices int, store string) error {
	const period = 300 * time.Second
	o := startOrigin(document(smallAnswer, "max-age=3600"))
	defer o.Close()
	s, err := startProxy(f.stagger, o.addr, "--wake-period", "300s", "--store", store)
	if err != nil {
		return err
	}
	defer s.stop()

	var mu sync.Mutex
	told, hashed := map[int64]int{}, map[time.Duration]int{}
	var peak, hashPeak int
	err = stream(s, devices, func(c caller, _ int) response {
		id := fmt.Sprintf("%012x", rand.Uint64()>>16)
		r := c.get("/", "Stagger-Device: "+id)
		sleep, _ := time.ParseDuration(r.header.Get("Stagger-Sleep") + "s")
		second, offset := r.at.Add(sleep).Unix(), stagger.PhaseOf(id, "").Offset(period).Truncate(time.Second)
		mu.Lock()
		defer mu.Unlock()
		told[second]++
		hashed[offset]++
		peak, hashPeak = max(peak, told[second]), max(hashPeak, hashed[offset])
		return r
	})
	if err != nil {
		return err
	}
	if store != "memory" {
		store = "Redis"
	}
	resident, err := s.peakMB()
	row(fmt.Sprintf("%d random IDs together, period 300 s, in %s: peak of next wakes", devices, store),
		fmt.Sprintf("%d a second (%.0f MB resident)", peak, resident), fmt.Sprint("hash ", hashPeak), fmt.Sprint("floor ", (devices+299)/300))
	return err
}

func (f fleet) replicas() error {
	o := startOrigin(fake.Slow(originDelay, document(smallAnswer, "max-age=3600")))
	defer o.Close()
	replica := f.proxyStarter("--store", f.redis.URL(), "--replicas", "3", "--limit", "50/s")
	servers, stop, err := startAll(o.addr, replica, replica, replica)
	if err != nil {
		return err
	}
	defer stop()
	failed, _ := stampede(200, servers...)
	row("3 replicas, 2,000 clients, 200 cold keys, `--limit 50/s`",
		fmt.Sprintf("%d calls, peak %d in a second, %d errors", len(o.Calls()), o.Peak(time.Second), failed))

	// Each replica now has every key. Half the load asks for those, and half
	// for new ones, faster than the limit allows.
	const phase = 4 * time.Second
	var asked, lost, fresh atomic.Int64
	var wg sync.WaitGroup
	end := time.Now().Add(3 * phase)
	for i := range 120 {
		wg.Go(func() {
			for ; time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
				if i%2 == 0 {
					getOnce(servers[i%3].addr, keyPath(200+int(fresh.Add(1))))
				} else if asked.Add(1); getOnce(servers[i%3].addr, keyPath(rand.N(200))).status != http.StatusOK {
					lost.Add(1)
				}
			}
		})
	}
	time.Sleep(phase)
	f.redis.Kill()
	before := len(o.Calls())
	time.Sleep(phase)
	without := len(o.Calls()) - before
	err = f.redis.Start()
	wg.Wait()
	row("The same, while Redis is killed and 4 s later restarted", fmt.Sprintf("%d of %d requests for cached keys failed; peak %d in a second; %d calls without Redis",
		lost.Load(), asked.Load(), o.Peak(time.Second), without))
	return err
}

func (f fleet) restart() error {
	o := startOrigin(document(smallAnswer, "max-age=3600"))
	defer o.Close()
	var calls []int
	state := filepath.Join(f.dir, "restarted")
	for _, keys := range []int{200, 200, 400} {
		s, err := startProxy(f.stagger, o.addr, "--store", f.redis.URL(), "--state", state, "--limit", "300/d")
		if err != nil {
			return err
		}
		stampede(keys, s)
		s.end(syscall.SIGKILL)
		calls = append(calls, len(o.Calls()))
	}
	row("A replica killed after 200 calls of `--limit 300/d`, and restarted",
		fmt.Sprintf("%d calls for the same keys; %d for 200 new ones", calls[1]-calls[0], calls[2]-calls[1]))
	return nil
}

// overCable measures a proxy that reaches Redis through a cable.
func (f fleet) overCable(measure func(origin, *fake.Cable, *server) error, flags ...string) error {
	o := startOrigin(document(smallAnswer, "max-age=3600"))
	defer o.Close()
	cable, err := fake.NewCable(f.redis.Addr)
	if err != nil {
		return err
	}
	defer cable.Close()
	s, err := startProxy(f.stagger, o.addr, append(flags, "--store", "redis://"+cable.Addr)...)
	if err != nil {
		return err
	}
	defer s.stop()
	return measure(o, cable, s)
}

func hitTrips(_ origin, cable *fake.Cable, s *server) error {
	wake := func(c caller, i int) response { return c.get("/", "Stagger-Device: d"+strconv.Itoa(i%100)) }
	if err := stream(s, 100, wake); err != nil {
		return err
	}
	time.Sleep(time.Second)
	before, start := cable.Trips(), time.Now()
	err := stream(s, 50_000, wake)
	busy := cable.Trips()
	time.Sleep(time.Since(start))
	row("Trips to Redis during 50,000 hits by known devices", strconv.Itoa(busy-before), fmt.Sprint("idle for as long: ", cable.Trips()-busy))
	return err
}

// missTrips counts the trips that a caller waits for, by how much longer a miss
// takes when Redis is far away.
func missTrips(o origin, cable *fake.Cable, s *server) error {
	const lag, misses = 50 * time.Millisecond, 21
	shortestWait := func(firstKey int) time.Duration {
		waits := make([]time.Duration, misses)
		for i := range waits {
			start := time.Now()
			waits[i] = getOnce(s.addr, keyPath(firstKey+i)).at.Sub(start)
		}
		return slices.Min(waits)
	}
	near := shortestWait(0)
	cable.Delay(lag)
	far := shortestWait(misses)
	if calls := len(o.Calls()); calls != 2*misses {
		return fmt.Errorf("%d misses made %d calls", 2*misses, calls)
	}
	row("Round trips to Redis in a row, for a miss under a limit", fmt.Sprintf("%.1f", float64(far-near)/float64(lag)))
	return nil
}

func (f fleet) missCost() error {
	const misses = 20_000
	o := startOrigin(document(smallAnswer, "max-age=3600"))
	defer o.Close()
	servers, stop, err := startAll(o.addr,
		f.proxyStarter("--store", f.redis.URL(), "--limit", "100000/s"), f.proxyStarter("--store", "memory", "--limit", "100000/s"), f.startNginx)
	if err != nil {
		return err
	}
	defer stop()
	var costs []int64
	for _, s := range servers {
		before := s.cpu()
		if err := stream(s, misses, func(c caller, i int) response { return c.get(keyPath(i)) }); err != nil {
			return err
		}
		costs = append(costs, ((s.cpu() - before) / misses).Microseconds())
	}
	row("CPU per miss with Redis, not counting Redis's own", fmt.Sprint(costs[0], " µs"), fmt.Sprint("in memory ", costs[1]), fmt.Sprint("nginx ", costs[2]))
	return nil
}
