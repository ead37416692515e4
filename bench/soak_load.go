package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/stagger/stagger/internal/fake"
)

const (
	soakKeys      = 2000
	soakLargeKeys = 20
	soakLarge     = 600_000
)

func soakAnswers() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/item", document(smallAnswer, ""))
	mux.Handle("/large/", document(soakLarge, ""))
	return mux
}

// run applies the load and the trouble for a time, with one restart of Redis
// halfway.
func (s *soak) run(length time.Duration) (footprint, error) {
	end := time.Now().Add(length)
	var wg sync.WaitGroup
	repeat := func(times int, pause time.Duration, step func()) {
		for range times {
			wg.Go(func() {
				for ; time.Now().Before(end); time.Sleep(pause) {
					step()
				}
			})
		}
	}
	repeat(40, 50*time.Millisecond, func() { s.wake(soakKeys) })
	repeat(10, 20*time.Millisecond, func() { s.wake(5) }) // these are nearly all hits
	repeat(10, 200*time.Millisecond, s.sendSlowly)
	repeat(10, 200*time.Millisecond, s.readSlowly)
	repeat(1, 0, s.flap)
	var reloadErr, killErr error
	repeat(1, 2*time.Second, func() { reloadErr = errors.Join(reloadErr, s.reload()) })
	repeat(1, 0, func() { killErr = errors.Join(killErr, s.killSoon()) })

	time.Sleep(length / 2)
	s.redis.Kill()
	time.Sleep(min(length/6, 10*time.Second))
	err := s.redis.Start()
	wg.Wait()
	if err := errors.Join(err, reloadErr, killErr); err != nil {
		return footprint{}, err
	}
	s.origin.CloseClientConnections() // idle ones come and go by chance
	time.Sleep(4 * time.Second)       // the longest that a fetch lasts
	return s.measure()
}

func (s *soak) anyReplica() *replica { return s.replicas[rand.N(len(s.replicas))] }

// popularKey asks for low keys more often, as in life.
func popularKey(keys int) string { return keyPath(rand.N(1 + rand.N(1+rand.N(keys)))) }

func (s *soak) wake(keys int) {
	s.ask(popularKey(keys), smallAnswer, func(c caller) caller { return c })
}

func (s *soak) readSlowly() {
	s.ask(fmt.Sprint("/large/", rand.N(soakLargeKeys)), soakLarge, func(c caller) caller {
		return caller{c.Conn, bufio.NewReader(slowReader{c.Conn})}
	})
}

// A slowReader reads about 200 KB a second.
type slowReader struct{ io.Reader }

func (r slowReader) Read(p []byte) (int, error) {
	time.Sleep(20 * time.Millisecond)
	return r.Reader.Read(p[:min(len(p), 4096)])
}

// ask makes one request, and judges its answer.
func (s *soak) ask(target string, size int, through func(caller) caller) {
	to := s.anyReplica()
	life := to.lives.Load()
	var r response
	if c, err := dial(to.addr); err == nil {
		r = through(c).get(target, fmt.Sprint("Stagger-Device: d", rand.N(1000)))
		c.Close()
	}
	if r.status == 0 && (life%2 == 1 || life != to.lives.Load()) {
		return // it was killed
	}
	s.requests.Add(1)
	switch {
	case r.header.Get("Stagger-Sleep") == "":
		s.wrong.Add(1)
	case r.status == http.StatusOK && len(r.body) == size && strings.HasPrefix(r.body, `["`+target+`"`):
		s.served.Add(1)
	case r.status < http.StatusInternalServerError || r.header.Get("Retry-After") == "":
		s.wrong.Add(1)
	}
}

// sendSlowly sends a request, or a part of one, and reads no answer.
func (s *soak) sendSlowly() {
	c, err := dial(s.anyReplica().addr)
	if err != nil {
		return
	}
	defer c.Close()
	request := "GET " + popularKey(soakKeys) + " HTTP/1.1\r\nHost: slow\r\n\r\n"
	for _, char := range request[:min(rand.N(2*len(request)), len(request))] {
		_, _ = io.WriteString(c, string(char))
		time.Sleep(30 * time.Millisecond)
	}
}

// flap gives the upstream a good spell, and then a bad one.
func (s *soak) flap() {
	s.origin.Answer(fake.Slow(20*time.Millisecond, soakAnswers()))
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

func (s *soak) reload() error {
	s.reloads++
	err := s.writeConfig()
	for _, r := range s.replicas {
		r.reload()
	}
	return err
}

func (s *soak) killSoon() error {
	time.Sleep(5*time.Second + rand.N(15*time.Second))
	r := s.replicas[1]
	r.lives.Add(1)
	defer r.lives.Add(1)
	r.end(syscall.SIGKILL)
	s.kills++
	return r.start()
}
