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
	config  Config
	conn    *redis.Conn
	key     string
	stamp   string
	now     ledger.Time
	written bool // by this process, so the record has all that takeOver adds
}

func newRedisStore(c Config) *redisStore {
	return &redisStore{config: c, conn: c.Redis, key: c.Redis.Key("quota:" + c.Name + ":ledger2")}
}

func (s *redisStore) read() (record ledger.Record, now ledger.Time, err error) {
	var fields *goredis.MapStringStringCmd
	var clock *goredis.TimeCmd
	err = s.conn.Pipeline(func(ctx context.Context, p goredis.Pipeliner) {
		fields, clock = p.HGetAll(ctx, s.key), p.Time(ctx)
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
	if !s.written {
		record, err = s.takeOver(record)
	}
	return record, s.now, err
}

// takeOver adds the calls that were counted elsewhere: in version 1 of the keys,
// and in the state folder while the proxy had no Redis.
func (s *redisStore) takeOver(record ledger.Record) (ledger.Record, error) {
	earlier, err := readVersion1(s.config, s.now)
	if file := s.config.Shared; file != nil && !file.Modified().IsZero() {
		// The file logs a failure, and the journal has the record as it last saw it.
		inFolder, _, _ := (&diskStore{file: file}).read()
		earlier = append(earlier, inFolder...)
	}
	for _, m := range earlier {
		record = record.With(m)
	}
	return record, err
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
	s.written = s.written || replaced
	return replaced, err
}

func (s *redisStore) untouched() bool { return false }
