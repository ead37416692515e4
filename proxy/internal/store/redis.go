package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/stagger/stagger/proxy/internal/httpcache"
	"github.com/stagger/stagger/proxy/internal/redis"
)

// claimLease is how long a replica that dies while fetching holds up the rest.
// A live one renews its claim for as long as it needs.
const claimLease = 2 * time.Second

const (
	renewClaim   = `if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('PEXPIRE', KEYS[1], ARGV[2]) end return 0`
	releaseClaim = `if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end return 0`
)

// Redis is a Store that replicas share, behind the memory of each.
type Redis struct {
	memory *Memory
	link   *redis.Conn
}

// NewRedis returns a store that keeps its own copies in memory.
func NewRedis(memory *Memory, l *redis.Conn) *Redis {
	l.Listen("deleted", func(message string) {
		if len(message) >= len(Key{}) && message[len(Key{}):] != l.Replica {
			memory.Delete(Key([]byte(message)))
		}
	})
	return &Redis{memory, l}
}

// name hashes the key once more, because the key itself unseals the entry.
func (r *Redis) name(kind string, k Key) string {
	sum := sha256.Sum256(k[:])
	return r.link.Key(kind + ":" + hex.EncodeToString(sum[:]))
}

// Get implements Store.
func (r *Redis) Get(k Key) *httpcache.Entry { return r.memory.Get(k) }

// Load implements Store.
func (r *Redis) Load(k Key) *httpcache.Entry {
	var sealed []byte
	_ = r.link.Do(func(ctx context.Context, c *goredis.Client) (err error) {
		sealed, err = c.Get(ctx, r.name("entry", k)).Bytes()
		return err
	})
	own := r.memory.Get(k)
	shared, ok := unseal(k, sealed)
	if !ok || own != nil && !shared.Entry.Received.After(own.Received) {
		return own
	}
	r.memory.Put(k, shared.Entry, shared.Until)
	return shared.Entry
}

// Put implements Store.
func (r *Redis) Put(k Key, e *httpcache.Entry, until time.Time) {
	r.memory.Put(k, e, until)
	_ = r.link.Do(func(ctx context.Context, c *goredis.Client) error {
		return c.Set(ctx, r.name("entry", k), seal(k, record{e, until}), max(time.Until(until), time.Millisecond)).Err()
	})
}

// Delete implements Store.
func (r *Redis) Delete(k Key) {
	r.memory.Delete(k)
	_ = r.link.Do(func(ctx context.Context, c *goredis.Client) error {
		_, err := c.Pipelined(ctx, func(p goredis.Pipeliner) error {
			p.Del(ctx, r.name("entry", k))
			p.Publish(ctx, r.link.Key("deleted"), string(k[:])+r.link.Replica)
			return nil
		})
		return err
	})
}

// Claim implements Store. Without Redis every replica fetches for itself.
func (r *Redis) Claim(k Key) (release func(), ok bool) {
	name := r.name("claim", k)
	err := r.link.Do(func(ctx context.Context, c *goredis.Client) (err error) {
		ok, err = c.SetNX(ctx, name, r.link.Replica, claimLease).Result()
		return err
	})
	if err != nil || !ok {
		return func() {}, err != nil
	}
	run := func(script string) {
		_ = r.link.Do(func(ctx context.Context, c *goredis.Client) error {
			return c.Eval(ctx, script, []string{name}, r.link.Replica, claimLease.Milliseconds()).Err()
		})
	}
	released := make(chan struct{})
	go func() {
		for {
			select {
			case <-time.After(claimLease / 4):
				run(renewClaim)
			case <-released:
				return
			}
		}
	}()
	return func() {
		close(released)
		run(releaseClaim)
	}, true
}
