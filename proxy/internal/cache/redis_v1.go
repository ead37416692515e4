package cache

import (
	"context"
	"sync"

	goredis "github.com/redis/go-redis/v9"

	"github.com/stagger/stagger/proxy/internal/redis"
)

// redisVersion1 judges the records that the first release left in Redis. They
// have no generation, so a write cannot void them by deleting that. But they are
// older than the stream of changes, which therefore has every write since.
type redisVersion1 struct {
	conn *redis.Conn

	mu      sync.Mutex
	lastID  string
	written map[Tag]bool
	entries int // read so far
}

func newRedisVersion1(conn *redis.Conn) *redisVersion1 {
	return &redisVersion1{conn: conn, lastID: "0", written: map[Tag]bool{}}
}

// holds reports whether a record is of version 1, and no write has outdated it.
func (v *redisVersion1) holds(r record) bool {
	if r.Generation != "" {
		return false
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.entries >= maxChanges {
		return false // the stream may have lost some
	}
	err := v.conn.Do(func(ctx context.Context, c *goredis.Client) error {
		changes, err := c.XRange(ctx, v.conn.Key(changesName), "("+v.lastID, "+").Result()
		for _, c := range changes {
			v.lastID, v.entries = c.ID, v.entries+1
			if tag, ok := tagOf(c); ok {
				v.written[tag] = true
			}
		}
		return err
	})
	return err == nil && v.entries < maxChanges && !v.written[r.deps.resource()]
}
