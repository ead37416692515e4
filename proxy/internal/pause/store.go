package pause

import (
	"bytes"
	"context"
	"errors"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"go.etcd.io/bbolt"

	"github.com/stagger/stagger/proxy/internal/disk"
)

// In Redis a pause is a hash of "until", in milliseconds by Redis's clock, and
// "strikes". On the disk it is a record under filePrefix and the account.
const (
	scriptClock = `local time = redis.call('TIME') local now = time[1] * 1000 + math.floor(time[2] / 1000) `
	readScript  = scriptClock + `
local found = {}
for _, key in ipairs(KEYS) do
  local pause = redis.call('HMGET', key, 'until', 'strikes')
  found[#found + 1] = (tonumber(pause[1]) or 0) - now
  found[#found + 1] = tonumber(pause[2]) or 0
end
return found`
	extendScript = scriptClock + `
if now + ARGV[1] > (tonumber(redis.call('HGET', KEYS[1], 'until')) or 0) then
  redis.call('HSET', KEYS[1], 'until', now + ARGV[1], 'strikes', ARGV[2])
  redis.call('PEXPIRE', KEYS[1], ARGV[1])
end
return 0`

	filePrefix = "pause:"
	// briefest is the longest pause that is over by the end of a restart.
	briefest = time.Second
	// pruneAfter is how many pauses are written between two passes over the file.
	pruneAfter = 1000
)

func (t *Table) redisKey(account string) string {
	return t.redis.Key("pause:" + t.name + ":" + account)
}

// Listen takes on the pauses that other replicas, or other proxies on the state
// folder, have been told of. With Redis it costs one round trip.
func (u *Turn) Listen() {
	t := u.table
	if t.redis == nil {
		if t.file != nil && t.file.Changed() {
			_ = t.file.Use(t.takeOn)
		}
		return
	}
	var found []int64
	_ = t.redis.Do(func(ctx context.Context, c *goredis.Client) (err error) {
		found, err = c.Eval(ctx, readScript, []string{t.redisKey(u.account), t.redisKey(everyone)}).Int64Slice()
		return err
	})
	t.mu.Lock()
	defer t.mu.Unlock()
	for i, account := range []string{u.account, everyone} {
		if len(found) == 4 && found[2*i] > 0 {
			t.extend(account, time.Duration(found[2*i])*time.Millisecond, int(found[2*i+1]))
		}
	}
}

// keep writes the pauses of some accounts to where they last. If that fails,
// which the stores log, this process still obeys them.
func (t *Table) keep(accounts []string) {
	for _, account := range accounts {
		t.mu.Lock()
		var p pause
		if held := t.get(account); held != nil {
			p = *held
		}
		t.written++
		prune := t.written%pruneAfter == 0
		t.mu.Unlock()

		left := time.Until(p.Until)
		if t.redis != nil && left > 0 {
			_ = t.redis.Do(func(ctx context.Context, c *goredis.Client) error {
				return c.Eval(ctx, extendScript, []string{t.redisKey(account)}, left.Milliseconds(), p.Strikes).Err()
			})
		}
		if t.file != nil && left > briefest {
			_ = t.file.Use(func(f *disk.File, changed bool) error {
				return errors.Join(t.takeOn(f, changed), disk.Store(f, filePrefix+account, p))
			})
		}
		if prune {
			t.load()
		}
	}
}

// load takes on the pauses in the file, and drops from it those that are over.
func (t *Table) load() {
	if t.file == nil {
		return
	}
	_ = t.file.Use(func(f *disk.File, _ bool) error {
		return errors.Join(f.Update(t.loadFrom), f.Grow())
	})
}

// takeOn reads the file, if others have written it.
func (t *Table) takeOn(f *disk.File, changed bool) error {
	if !changed {
		return nil
	}
	return f.View(t.loadFrom)
}

func (t *Table) loadFrom(b *bbolt.Bucket) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	var over [][]byte
	c := b.Cursor()
	for key, record := c.Seek([]byte(filePrefix)); bytes.HasPrefix(key, []byte(filePrefix)); key, record = c.Next() {
		p, err := disk.Decode[pause](record)
		if err != nil {
			return err
		}
		if left := time.Until(p.Until); left > 0 {
			t.extend(string(key[len(filePrefix):]), min(left, longest), p.Strikes)
		} else if b.Writable() {
			over = append(over, key)
		}
	}
	for _, key := range over {
		if err := b.Delete(key); err != nil {
			return err
		}
	}
	return nil
}
