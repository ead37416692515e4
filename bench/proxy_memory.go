package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"
)

const defaultCacheMB = 256 * 1.048576

func measureProxyMemory(b *bench) error {
	return errors.Join(measureSlowReaders(b), measureLargeAnswers(b), measureManyURLs(b))
}

func measureSlowReaders(b *bench) error {
	const readers, answer, bytesPerSecond, seconds = 400, 8_000_000, 32_000, 20
	o := startOrigin(document(answer, "max-age=3600"))
	defer o.Close()
	s, err := startProxy(b.stagger, o.addr)
	if err != nil {
		return err
	}
	defer s.stop()

	var served atomic.Int64
	var wg sync.WaitGroup
	end := time.Now().Add(seconds * time.Second)
	for i := range readers {
		c, err := dial(s.addr)
		if err != nil {
			return err
		}
		wg.Go(func() {
			defer c.Close()
			_ = c.SetDeadline(end)
			fmt.Fprintf(c, "GET %s HTTP/1.1\r\nHost: bench\r\n\r\n", keyPath(i))
			resp, err := http.ReadResponse(c.reader, nil) //nolint:bodyclose // that would read the rest
			if err != nil || resp.StatusCode != http.StatusOK {
				return
			}
			served.Add(1)
			for ; err == nil && time.Now().Before(end); time.Sleep(time.Second) {
				_, err = io.CopyN(io.Discard, resp.Body, bytesPerSecond)
			}
		})
	}
	wg.Wait()
	peak, err := s.peakMB()
	row("400 readers of distinct 8 MB answers at 32 KB/s", fmt.Sprintf("%.0f MB resident at most, %d got a 200", peak, served.Load()),
		fmt.Sprintf("allowed %.0f MB", 2*defaultCacheMB+100))
	return err
}

func measureLargeAnswers(b *bench) error {
	const filling, callers, urlsEach = 70, 64, 10
	var documents []http.Handler
	for mb := 4; mb <= 8; mb++ {
		documents = append(documents, document(mb*1e6, "max-age=3600"))
	}
	var calls atomic.Int64
	o := startOrigin(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		documents[int(calls.Add(1))%len(documents)].ServeHTTP(w, r)
	}))
	defer o.Close()
	s, state, err := b.startWithState(o)
	if err != nil {
		return err
	}
	defer s.stop()

	// The second request for an answer is what has it compressed.
	twice := func(c caller, i int) response {
		c.get(keyPath(i), "Accept-Encoding: gzip")
		return c.get(keyPath(i), "Accept-Encoding: gzip")
	}
	if err := streamOver(1, s, filling, twice); err != nil {
		return err
	}
	if err := streamOver(callers, s, callers*urlsEach, func(c caller, i int) response { return twice(c, filling+i) }); err != nil {
		return err
	}
	return reportBounds("A full cache of distinct 4 to 8 MB answers, 64 callers that accept gzip", s, state, defaultCacheMB)
}

func measureManyURLs(b *bench) error {
	const cacheMB, urls = 64, 1_000_000
	o := startOrigin(document(smallAnswer, "max-age=3600"))
	defer o.Close()
	s, state, err := b.startWithState(o, "--cache-size", fmt.Sprint(cacheMB, "MB"))
	if err != nil {
		return err
	}
	defer s.stop()
	if err := stream(s, urls, func(c caller, i int) response { return c.get(keyPath(i)) }); err != nil {
		return err
	}
	name := fmt.Sprintf("A million different URLs, cache of %d MB", cacheMB)
	row(name+": CPU for a miss", fmt.Sprintf("%d µs", (s.cpu()/urls).Microseconds()))
	return reportBounds(name, s, state, cacheMB)
}

func (b *bench) startWithState(o origin, flags ...string) (s *server, state string, err error) {
	if state, err = os.MkdirTemp(b.dir, "state"); err == nil {
		s, err = startProxy(b.stagger, o.addr, append(flags, "--state", state)...)
	}
	return s, state, err
}

// reportBounds stops a server, and gives its peak memory and its folder's size.
func reportBounds(name string, s *server, state string, cacheMB float64) error {
	resident, err := s.peakMB()
	if err != nil {
		return err
	}
	s.stop()
	out, err := exec.Command("du", "-sk", state).Output()
	if err != nil {
		return err
	}
	var kilobytes float64
	_, err = fmt.Sscan(string(out), &kilobytes)
	row(name, fmt.Sprintf("%.0f MB resident at most, %.0f MB of disk", resident, kilobytes*1024/1e6),
		fmt.Sprintf("allowed %.0f MB and %.0f MB", 2*cacheMB+100, 2*cacheMB))
	return err
}
