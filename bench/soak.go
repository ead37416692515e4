package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stagger/stagger/internal/fake"
	"github.com/stagger/stagger/internal/units"
)

const (
	soakLimit = 50 // calls a second
	soakKeys  = 2000
)

// A soak is two replicas, built with the race detector, under steady load and
// all the trouble that they are meant to outlast.
type soak struct {
	origin  origin
	redis   *fake.Redis
	servers []*server
	admins  []string

	requests, served, wrong atomic.Int64
}

// measureSoak runs for STAGGER_SOAK, or ten minutes, and fails on any fault.
func measureSoak(b *bench) error {
	length, err := units.ParseDuration(cmp.Or(os.Getenv("STAGGER_SOAK"), "10m"))
	if err != nil {
		return fmt.Errorf("STAGGER_SOAK: %w", err)
	}
	binary := filepath.Join(b.dir, "stagger-race")
	if out, err := exec.Command("go", "build", "-C", "..", "-race", "-o", binary, "./cmd/stagger").CombinedOutput(); err != nil {
		return fmt.Errorf("building with -race: %w\n%s", err, out)
	}
	s := &soak{origin: startOrigin(document(smallAnswer, ""))}
	defer s.origin.Close()
	if s.redis, err = fake.StartRedis("redis-server"); err != nil {
		return err
	}
	defer s.redis.Kill()
	for range 2 {
		admin, err := fake.FreeAddr()
		if err != nil {
			return err
		}
		// The cache is small so that it is full, and evicting, early on.
		replica, err := startProxy(binary, s.origin.addr, "--store", s.redis.URL(), "--replicas", "2", "--admin", admin,
			"--ttl", "3s", "--limit", fmt.Sprint(soakLimit, "/s"), "--queue", "1s", "--timeout", "2s", "--cache-size", "1MB", "--wake-period", "10s")
		if err != nil {
			return err
		}
		defer replica.stop()
		s.servers, s.admins = append(s.servers, replica), append(s.admins, admin)
	}

	// Whatever fills up by design does so in the first third.
	early, err := s.run(length / 3)
	if err != nil {
		return err
	}
	late, err := s.run(length - length/3)
	if err != nil {
		return err
	}
	return s.judge(length, early, late)
}

// A footprint is what the replicas hold when they are at rest.
type footprint struct{ goroutines, heapMB float64 }

// run applies the load for a time, with one restart of Redis halfway.
func (s *soak) run(length time.Duration) (footprint, error) {
	end := time.Now().Add(length)
	var wg sync.WaitGroup
	repeat := func(pause time.Duration, step func()) {
		wg.Go(func() {
			for ; time.Now().Before(end); time.Sleep(pause) {
				step()
			}
		})
	}
	for range 40 {
		repeat(50*time.Millisecond, func() { s.wake(soakKeys) })
	}
	for range 10 {
		repeat(20*time.Millisecond, func() { s.wake(5) }) // these are nearly all hits
	}
	for range 10 {
		repeat(200*time.Millisecond, s.dawdle)
	}
	repeat(0, s.flap)

	time.Sleep(length / 2)
	s.redis.Kill()
	time.Sleep(min(length/6, 10*time.Second))
	err := s.redis.Start()
	wg.Wait()
	if err != nil {
		return footprint{}, err
	}
	s.origin.CloseClientConnections() // idle ones come and go by chance
	time.Sleep(4 * time.Second)       // the longest that a fetch lasts
	return s.measure()
}

func (s *soak) pick(keys int) (addr, target string) {
	// Low keys are asked for more often, as in life.
	return s.servers[rand.N(len(s.servers))].addr, keyPath(rand.N(1 + rand.N(1+rand.N(keys))))
}

func (s *soak) wake(keys int) {
	addr, target := s.pick(keys)
	r := getOnce(addr, target, fmt.Sprint("Stagger-Device: d", rand.N(1000)))
	s.requests.Add(1)
	switch {
	case r.header.Get("Stagger-Sleep") == "":
		s.wrong.Add(1)
	case r.status == http.StatusOK && len(r.body) == smallAnswer && strings.HasPrefix(r.body, `["`+target+`"`):
		s.served.Add(1)
	case r.status < http.StatusInternalServerError || r.header.Get("Retry-After") == "":
		s.wrong.Add(1)
	}
}

// dawdle sends a request, or a part of one, very slowly, and reads no answer.
func (s *soak) dawdle() {
	addr, target := s.pick(soakKeys)
	c, err := dial(addr)
	if err != nil {
		return
	}
	defer c.Close()
	request := "GET " + target + " HTTP/1.1\r\nHost: slow\r\n\r\n"
	for _, char := range request[:min(rand.N(2*len(request)), len(request))] {
		_, _ = io.WriteString(c, string(char))
		time.Sleep(30 * time.Millisecond)
	}
}

// flap gives the upstream a good spell, and then a bad one.
func (s *soak) flap() {
	s.origin.Answer(fake.Slow(20*time.Millisecond, document(smallAnswer, "")))
	time.Sleep(3 * time.Second)
	troubles := []http.HandlerFunc{
		fake.Status(http.StatusTooManyRequests, "Retry-After", "1"),
		fake.Status(http.StatusInternalServerError),
		fake.Status(http.StatusOK, "Content-Length", "100"),
		fake.BrokenForecast,
		fake.Slow(time.Minute, http.NotFoundHandler()),
		func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	}
	s.origin.Answer(troubles[rand.N(len(troubles))])
	time.Sleep(time.Second)
}

func (s *soak) measure() (f footprint, err error) {
	for _, admin := range s.admins {
		text := getOnce(admin, "/metrics").body
		for name, sum := range map[string]*float64{"go_goroutines": &f.goroutines, "stagger_heap_live_bytes": &f.heapMB} {
			var value float64
			_, rest, _ := strings.Cut(text, "\n"+name+" ")
			if _, err := fmt.Sscan(rest, &value); err != nil {
				return f, fmt.Errorf("reading %s: %w", name, err)
			}
			*sum += value
		}
	}
	f.heapMB /= 1e6
	return f, nil
}

func (s *soak) judge(length time.Duration, early, late footprint) error {
	races, crashes := 0, 0
	for _, replica := range s.servers {
		replica.stop()
		races += strings.Count(replica.output.String(), "DATA RACE")
		if crashes += strings.Count(replica.output.String(), "panic"); !replica.cmd.ProcessState.Success() {
			crashes++
		}
	}
	var faults []error
	check := func(what string, ok bool, format string, args ...any) {
		figure := fmt.Sprintf(format, args...)
		if row(what, figure); !ok {
			faults = append(faults, fmt.Errorf("%s: %s", what, figure))
		}
	}
	peak := s.origin.Peak(time.Second)
	check("Requests in "+units.FormatDuration(length), s.served.Load() > s.requests.Load()/2, "%d, of which %d got a 200", s.requests.Load(), s.served.Load())
	check("Wrong or missing answers", s.wrong.Load() == 0, "%d", s.wrong.Load())
	check("Races and crashes", races+crashes == 0, "%d and %d", races, crashes)
	check("Upstream calls", peak <= soakLimit, "%d, peak %d in a second of %d allowed", len(s.origin.Calls()), peak, soakLimit)
	check("Goroutines at rest, after a third and at the end", late.goroutines <= early.goroutines+4, "%.0f and %.0f", early.goroutines, late.goroutines)
	check("Live heap, likewise", late.heapMB <= 1.25*early.heapMB+4, "%.1f and %.1f MB", early.heapMB, late.heapMB)
	return errors.Join(faults...)
}
