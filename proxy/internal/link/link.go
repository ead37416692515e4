// Package link is a replica's connection to Redis. It bounds every wait, and
// once Redis has failed to answer it fails at once until Redis is back, so that
// its users can fall back on memory without delay.
package link

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

const (
	// format is in every key. A release that changes what a key holds takes a
	// new number, and must go on reading the old quota and slot keys.
	format = "v1"

	timeout      = 750 * time.Millisecond
	pingInterval = 250 * time.Millisecond
	connections  = 16
)

// ErrDown is the error of calls that are made while Redis is not answering.
var ErrDown = errors.New("redis is not answering")

// A Link is safe for use by many goroutines.
type Link struct {
	// Replica is this process's name among the users of the same keys.
	Replica string

	client *redis.Client
	prefix string
	log    *slog.Logger
	turns  chan struct{} // one for each connection in use
	down   atomic.Bool
	warned atomic.Int64 // when a refusal was last logged, in Unix seconds

	ctx   context.Context
	stop  context.CancelFunc
	loops sync.WaitGroup
}

// Open connects to a redis:// or rediss:// URL. A server that turns the
// settings down is an error. One that is away is not, as it may come back.
func Open(address, prefix string, log *slog.Logger) (*Link, error) {
	options, err := ParseURL(address)
	if err != nil {
		return nil, err
	}
	options.DialTimeout, options.ReadTimeout, options.WriteTimeout = timeout, timeout, timeout
	options.ContextTimeoutEnabled = true
	options.MaxRetries, options.DialerRetries = -1, 1
	options.PoolSize = connections + 1 // and one to ping with
	options.DisableIdentity = true
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	silence.Do(func() { redis.SetLogger(silent{}) })

	l := &Link{Replica: rand.Text()[:12], client: redis.NewClient(options), prefix: prefix + ":" + format + ":", log: log}
	l.turns = make(chan struct{}, connections)
	l.ctx, l.stop = context.WithCancel(context.Background())
	if err := l.Do(ping); misconfigured(err) {
		l.Close()
		return nil, fmt.Errorf("store at %s: %w", options.Addr, err)
	}
	l.Every(pingInterval, l.revive)
	return l, nil
}

// ParseURL is redis.ParseURL with errors that are safe to show.
func ParseURL(address string) (*redis.Options, error) {
	options, err := redis.ParseURL(address)
	if err != nil {
		// The library's own text may quote the password, or a part of it.
		return nil, errors.New("store: not a Redis URL; write it like redis://:PASSWORD@HOST:6379/0, with / ? # % in the password as %2F %3F %23 %25")
	}
	return options, nil
}

func ping(ctx context.Context, c *redis.Client) error { return c.Ping(ctx).Err() }

func misconfigured(err error) bool {
	return refused(err) && !redis.IsLoadingError(err) || errors.As(err, new(*tls.CertificateVerificationError))
}

// refused reports whether err is an answer from Redis, not the lack of one.
func refused(err error) bool { return errors.As(err, new(redis.Error)) }

// Key returns the full name of a key.
func (l *Link) Key(name string) string { return l.prefix + name }

// Up reports whether Redis answered when it was last asked.
func (l *Link) Up() bool { return !l.down.Load() }

// Closing reports whether Close has been called.
func (l *Link) Closing() bool { return l.ctx.Err() != nil }

// Do runs a few commands under one time limit.
func (l *Link) Do(commands func(context.Context, *redis.Client) error) error {
	if l.down.Load() {
		return ErrDown
	}
	// The wait for a connection is not Redis's fault, so it is not timed. If
	// Redis is stuck, those ahead find out within the limit.
	l.turns <- struct{}{}
	defer func() { <-l.turns }()
	if l.down.Load() {
		return ErrDown
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	err := commands(ctx, l.client)
	switch {
	case err == nil || errors.Is(err, redis.Nil):
	case refused(err):
		if now, last := time.Now().Unix(), l.warned.Load(); now-last >= 10 && l.warned.CompareAndSwap(last, now) {
			l.log.Warn("redis refused a command", "error", err)
		}
	case !l.down.Swap(true):
		l.log.Warn("redis is not answering; serving from memory", "error", err)
	}
	return err
}

// revive ends an outage once Redis answers briskly. One that only just makes
// the time limit would slow every miss.
func (l *Link) revive() {
	if l.Up() {
		return
	}
	ctx, cancel := context.WithTimeout(l.ctx, timeout)
	defer cancel()
	if ping(ctx, l.client) != nil { // the first may have to connect
		return
	}
	if start := time.Now(); ping(ctx, l.client) == nil && time.Since(start) < timeout/5 {
		l.down.Store(false)
		l.log.Info("redis is back")
	}
}

// Every calls f at an interval until the link is closed, and once more then.
func (l *Link) Every(interval time.Duration, f func()) {
	l.loops.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for last := false; !last; {
			select {
			case <-ticker.C:
			case <-l.ctx.Done():
				last = true
			}
			f()
		}
	})
}

// Listen calls f with each message on a channel until the link is closed.
// Messages that are sent while Redis is out of reach are lost.
func (l *Link) Listen(channel string, f func(message string)) {
	subscription := l.client.Subscribe(l.ctx, l.Key(channel))
	context.AfterFunc(l.ctx, func() { _ = subscription.Close() })
	l.loops.Go(func() {
		for message := range subscription.Channel() {
			f(message.Payload)
		}
	})
}

// Close ends the background work and the connections.
func (l *Link) Close() {
	l.stop()
	l.loops.Wait()
	_ = l.client.Close()
}

// The client library would print a line for every failed dial.
var silence sync.Once

type silent struct{}

func (silent) Printf(context.Context, string, ...any) {}
