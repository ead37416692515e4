package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"time"
)

// A kind of herd, by the name that analyze gives its cause.
type kind struct {
	cause  string
	length time.Duration
	herd   func(*accessLog)
}

var kinds = []kind{
	{"timer", 30 * time.Minute, func(l *accessLog) {
		for at := 97 * time.Second; at < l.length; at += 5 * time.Minute {
			for i := range 200 {
				l.add(at, 3*time.Second, fmt.Sprint("web-", i), "/flags")
			}
		}
	}},
	{"schedule", 90 * time.Minute, func(l *accessLog) {
		for at := time.Duration(0); at < l.length; at += 15 * time.Minute {
			for i := range 240 {
				l.add(at, 4*time.Second, fmt.Sprint("report-", i%40), "/export")
			}
		}
	}},
	{"controller", time.Hour, func(l *accessLog) {
		for at := 200 * time.Second; at < l.length; at += 10 * time.Minute {
			for i := range 500 {
				l.add(at+time.Duration(i)*50*time.Millisecond, time.Millisecond, "operator", fmt.Sprint("/databases/db-", i))
			}
		}
	}},
	{"expiry", 15 * time.Minute, func(l *accessLog) {
		for at := 43 * time.Second; at < l.length; at += 2 * time.Minute {
			for i := range 120 {
				l.add(at, 500*time.Millisecond, fmt.Sprint("shop-", i%3), "/prices")
			}
		}
	}},
	{"retries", 5 * time.Minute, func(l *accessLog) {
		for at, wait := 30*time.Second, 2*time.Second; at < l.length; at, wait = at+wait, 2*wait {
			for i := range 150 {
				l.add(at, 300*time.Millisecond, fmt.Sprint("agent-", i), "/connect")
			}
		}
	}},
	{"restart", 15 * time.Minute, func(l *accessLog) {
		for i := range 1000 {
			l.add(6*time.Minute, 4*time.Second, fmt.Sprint("agent-", i), "/connect")
		}
	}},
}

type accessLog struct {
	length time.Duration
	random *rand.Rand
	text   bytes.Buffer
}

// accessLog returns the kind's herd among the requests of ordinary visitors.
func (k kind) accessLog() []byte {
	const visitsPerSecond = 3
	l := &accessLog{length: k.length, random: rand.New(rand.NewPCG(1, 1))}
	for range visitsPerSecond * int(k.length.Seconds()) {
		l.add(0, k.length, fmt.Sprint("visitor-", l.random.IntN(5000)), "/")
	}
	k.herd(l)
	return l.text.Bytes()
}

// add logs a request at a random moment in a window that opens at a time after the log's start.
func (l *accessLog) add(at, window time.Duration, client, path string) {
	start := time.Date(2025, time.March, 4, 9, 0, 0, 0, time.UTC)
	at += time.Duration(l.random.Int64N(int64(window)))
	fmt.Fprintf(&l.text, "time=%s client=%s path=%s\n", start.Add(at).Format(time.RFC3339Nano), client, path)
}
