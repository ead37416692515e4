// Package redis is a replica's connection to Redis. It bounds every wait, and
// once Redis has failed to answer it fails at once until Redis is back, so that
// its users can fall back on memory without delay.
package redis

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/stagger/stagger/internal/throttle"
)

const (
	// format is in every key. A release that changes what a key holds takes a
	// new number, and must go on reading the old quota and slot keys.
	format = "v1"

	timeout      = 750 * time.Millisecond
	pingInterval = 250 * time.Millisecond
	connections  = 16
)

// errDown is the error of calls that are made while Redis is not answering.
var errDown = errors.New("redis is not answering")

// A Conn is safe for use by many goroutines.
type Conn struct {
	// Replica is this process's name among the users of the same keys.
	Replica string

	client   *goredis.Client
	prefix   string
	log      *slog.Logger
	turns    chan struct{} // one for each connection in use
	down     atomic.Bool
	refusals throttle.Warning

	ctx   context.Context
	stop  context.CancelFunc
	loops sync.WaitGroup
}

// Open connects to a redis:// or rediss:// URL. A server that turns the
// settings down is an error. One that is away is not, as it may come back.
func Open(address, prefix string, log *slog.Logger) (*Conn, error) {
	options, err := goredis.ParseURL(address)
	if err != nil {
		return nil, errors.New("store: not a Redis URL") // the library's own text may quote the password
	}
	options.DialTimeout, options.ReadTimeout, options.WriteTimeout = timeout, timeout, timeout
	options.ContextTimeoutEnabled = true
	options.MaxRetries, options.DialerRetries = -1, 1
	options.PoolSize = connections + 1 // and one to ping with
	options.DisableIdentity = true
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}

	c := &Conn{Replica: rand.Text()[:12], client: goredis.NewClient(options), prefix: prefix + ":" + format + ":", log: log}
	c.turns = make(chan struct{}, connections)
	c.ctx, c.stop = context.WithCancel(context.Background())
	if err := c.Do(c.check); misconfigured(err) {
		c.Close()
		return nil, fmt.Errorf("store at %s: %w", options.Addr, explain(err))
	}
	c.Every(pingInterval, c.revive)
	return c, nil
}

// Key returns the full name of a key.
func (c *Conn) Key(name string) string { return c.prefix + name }

// Up reports whether Redis answered when it was last asked.
func (c *Conn) Up() bool { return !c.down.Load() }

// Do runs a few commands under one time limit.
func (c *Conn) Do(commands func(context.Context, *goredis.Client) error) error {
	if c.down.Load() {
		return errDown
	}
	// The wait for a connection is not Redis's fault, so it is not timed. If
	// Redis is stuck, those ahead find out within the limit.
	c.turns <- struct{}{}
	defer func() { <-c.turns }()
	if c.down.Load() {
		return errDown
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	err := commands(ctx, c.client)
	switch {
	case err == nil || errors.Is(err, goredis.Nil):
	case refused(err) && !unavailable(err):
		c.warn(err)
	case !c.down.Swap(true):
		c.log.Warn("redis is not answering; serving from memory", "error", err)
	}
	return err
}

// Pipeline sends the commands that queue adds in one round trip.
func (c *Conn) Pipeline(queue func(context.Context, goredis.Pipeliner)) error {
	return c.Do(func(ctx context.Context, client *goredis.Client) error {
		p := client.Pipeline()
		queue(ctx, p)
		_, err := p.Exec(ctx)
		return err
	})
}

func (c *Conn) warn(refusal error) {
	c.refusals.Log(c.log, slog.LevelWarn, "redis refused a command", "error", refusal)
}

// revive ends an outage once Redis answers quickly. One that only just makes
// the time limit would slow every miss.
func (c *Conn) revive() {
	if c.Up() {
		return
	}
	ctx, cancel := context.WithTimeout(c.ctx, timeout)
	defer cancel()
	if err := c.check(ctx, c.client); err != nil { // which may have to connect
		if misconfigured(err) {
			c.warn(explain(err))
		}
		return
	}
	if start := time.Now(); c.client.Ping(ctx).Err() == nil && time.Since(start) < timeout/5 {
		c.down.Store(false)
		c.log.Info("redis is back")
	}
}

// Every calls f at an interval until the connection is closed, and once more then.
func (c *Conn) Every(interval time.Duration, f func()) {
	c.loops.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for last := false; !last; {
			select {
			case <-ticker.C:
			case <-c.ctx.Done():
				last = true
			}
			f()
		}
	})
}

// Listen calls f with each message on a channel until the connection is closed.
// Messages that are sent while Redis is out of reach are lost, so f is also
// called with "" each time that the subscription begins.
func (c *Conn) Listen(channel string, f func(message string)) {
	subscription := c.client.Subscribe(c.ctx, c.Key(channel))
	context.AfterFunc(c.ctx, func() { _ = subscription.Close() })
	c.loops.Go(func() {
		for event := range subscription.ChannelWithSubscriptions() {
			if message, ok := event.(*goredis.Message); ok {
				f(message.Payload)
			} else {
				f("")
			}
		}
	})
}

// Close ends the background work and the connections.
func (c *Conn) Close() {
	c.stop()
	c.loops.Wait()
	_ = c.client.Close()
}
