package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

func measureProxyMemory(b *bench) error {
	return errors.Join(measureSlowReaders(b), measureManyURLs(b))
}

func measureSlowReaders(b *bench) error {
	const readers, answer, bytesPerSecond, seconds = 400, 8_000_000, 32_000, 20
	const cacheMB = 256 * 1.048576 // the default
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
		fmt.Sprintf("allowed %.0f MB", 2*cacheMB+100))
	return err
}

func measureManyURLs(b *bench) error {
	const boundMB = 64
	o := startOrigin(document(smallAnswer, "max-age=3600"))
	defer o.Close()
	s, err := startProxy(b.stagger, o.addr, "--cache-size", fmt.Sprint(boundMB, "MB"))
	if err != nil {
		return err
	}
	defer s.stop()
	const urls = 1_000_000
	ownMemory := s.watchOwnMemory()
	streamErr := stream(s, urls, func(c caller, i int) response { return c.get(keyPath(i)) })
	resident, err := s.peakMB()
	row(fmt.Sprintf("A million different URLs, cache of %d MB", boundMB),
		fmt.Sprintf("%.0f MB at most, %.0f MB with mapped files, %d µs CPU a miss", ownMemory(), resident, (s.cpu()/urls).Microseconds()),
		fmt.Sprintf("allowed %d MB", 2*boundMB+100))
	return errors.Join(streamErr, err)
}
