package quota

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/stagger/stagger/proxy/internal/ledger"
	"github.com/stagger/stagger/proxy/internal/redis"
)

const replaceScript = `
if (redis.call('HGET', KEYS[1], 'stamp') or '') ~= ARGV[1] then return 0 end
redis.call('HSET', KEYS[1], 'stamp', ARGV[2], 'record', ARGV[3])
return redis.call('PEXPIRE', KEYS[1], ARGV[4])`

// A redisStore keeps the record under one key, so that eviction takes all of it
// or none.
type redisStore struct {
	conn     *redis.Conn
	key      string
	version1 version1
	stamp    string
	now      ledger.Time
}

func newRedisStore(c Config) *redisStore {
	return &redisStore{conn: c.Redis, key: c.Redis.Key("quota:" + c.Name + ":ledger2"), version1: version1{Config: c}}
}

func (s *redisStore) read() (record ledger.Record, now ledger.Time, err error) {
	var fields *goredis.MapStringStringCmd
	var lastReport *goredis.ZSliceCmd
	var clock *goredis.TimeCmd
	err = s.conn.Do(func(ctx context.Context, c *goredis.Client) error {
		_, err := c.Pipelined(ctx, func(p goredis.Pipeliner) error {
			fields, lastReport, clock = p.HGetAll(ctx, s.key), s.version1.lastReport(ctx, p), p.Time(ctx)
			return nil
		})
		return err
	})
	if err != nil {
		return nil, 0, err
	}
	s.stamp, s.now = fields.Val()["stamp"], ledger.Time(clock.Val().UnixNano())
	if s.stamp != "" {
		if err := json.Unmarshal([]byte(fields.Val()["record"]), &record); err != nil {
			return nil, 0, fmt.Errorf("the key %s: %w", s.key, err)
		}
	}
	record, err = s.version1.addTo(record, lastReport.Val(), s.now)
	return record, s.now, err
}

func (s *redisStore) replace(record ledger.Record) (replaced bool, err error) {
	text, err := json.Marshal(record)
	if err != nil {
		return false, err
	}
	life := record.End() - s.now + time.Minute
	err = s.conn.Do(func(ctx context.Context, c *goredis.Client) (err error) {
		replaced, err = c.Eval(ctx, replaceScript, []string{s.key}, s.stamp, rand.Text(), text, life.Milliseconds()).Bool()
		return err
	})
	if replaced {
		s.version1.stored()
	}
	return replaced, err
}

func (s *redisStore) untouched() bool { return false }
