package pause

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"go.etcd.io/bbolt"

	"github.com/stagger/stagger/proxy/internal/disk"
	"github.com/stagger/stagger/proxy/internal/redis"
)

// Only breakers of the kind Told are stored. In Redis one is a hash of its state,
// with times in milliseconds by Redis's clock. On the disk it is a record under
// filePrefix. Beside them is the time of the last lift, which voids all before it.
const (
	filePrefix = "pause:"
	liftKey    = "lifted"
	// pruneAfter is how many pauses are written between two passes over the file.
	pruneAfter = 1000
	// brief is a wait that a caller hardly notices, and that is over by the end of
	// a restart.
	brief = time.Second
)

// stores are where a table's pauses last. The table's lock guards what changes here.
type stores struct {
	name  string
	redis *redis.Conn
	file  *disk.Watch

	listened      time.Time // when they were last read
	lifted        time.Time // the last lift that has been applied
	liftedInRedis int64     // the same, by Redis's clock
	written       int       // pauses, since the file was last pruned
}

// In each script, the first key is that of the last lift.
var (
	readScript = script(`
local found = {lifted, now - lifted}
for i = 2, #KEYS do
  local pause = redis.call('HMGET', KEYS[i], 'strikes', 'doubt')
  found[#found + 1] = left(KEYS[i])
  found[#found + 1] = tonumber(pause[1]) or 0
  found[#found + 1] = tonumber(pause[2]) or 0
end
return found`)
	saveScript = script(`
if ARGV[1] == '0' then
  redis.call('DEL', KEYS[2])
else
  local length = math.max(tonumber(ARGV[1]), left(KEYS[2]))
  redis.call('HSET', KEYS[2], 'refused', now, 'until', now + length, 'strikes', ARGV[2], 'doubt', ARGV[3])
  redis.call('PEXPIRE', KEYS[2], length)
end
return 0`)
	liftScript = script(`return redis.call('SET', KEYS[1], now, 'PX', ARGV[1])`)
)

func script(body string) *goredis.Script {
	return goredis.NewScript(`
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local lifted = tonumber(redis.call('GET', KEYS[1])) or 0
local function left(key)
  local pause = redis.call('HMGET', key, 'until', 'refused')
  if (tonumber(pause[2]) or 1) <= lifted then return 0 end
  return (tonumber(pause[1]) or 0) - now
end
` + body)
}

// key names a scope in the stores.
func (s scope) key() string {
	if s.path == everywhere {
		return s.account
	}
	return s.account + ":" + s.path
}

func scopeOf(key string) scope {
	account, path, _ := strings.Cut(key, ":")
	return scope{Told, account, path}
}

// run runs a script on the keys of some scopes.
func (t *Table) run(script *goredis.Script, scopes []scope, args ...any) (reply *goredis.Cmd, err error) {
	prefix := t.redis.Key("pause:" + t.name + ":")
	keys := []string{prefix + liftKey}
	for _, s := range scopes {
		keys = append(keys, prefix+s.key())
	}
	err = t.redis.Do(func(ctx context.Context, c *goredis.Client) error {
		reply = script.Eval(ctx, c, keys, args...)
		return reply.Err()
	})
	return reply, err
}

// Lift closes every breaker, also in the stores and so on other replicas. After an
// error, a pause may come back from the store that it names.
func (t *Table) Lift() error {
	var inRedis error
	if t.redis != nil {
		if _, err := t.run(liftScript, nil, longest.Milliseconds()); err != nil {
			inRedis = fmt.Errorf("the pauses in Redis were not lifted: %w", err)
		}
	}
	return errors.Join(inRedis, t.liftAt(time.Now()))
}

// liftAt applies a lift to this process and its file.
func (t *Table) liftAt(at time.Time) error {
	t.mu.Lock()
	t.dropUpTo(at)
	t.mu.Unlock()
	if t.file == nil {
		return nil
	}
	err := t.file.Use(func(f *disk.File, _ bool) error {
		return errors.Join(disk.Store(f, liftKey, at), t.read(f, f.Update))
	})
	if err != nil {
		return fmt.Errorf("the pauses in the state folder were not lifted: %w", err)
	}
	return nil
}

func (t *Table) dropUpTo(lift time.Time) {
	t.lifted = lift
	for s, b := range t.breakers {
		if !b.Refused.After(lift) {
			delete(t.breakers, s)
		}
	}
	t.wake()
}

// dueToListen spares the stores a look for each call that is held back.
func (t *Table) dueToListen() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.listened) < brief {
		return false
	}
	t.listened = time.Now()
	return true
}

// listen takes on the pauses and lifts of other replicas, or of other proxies on
// the state folder.
func (u *Turn) listen() {
	t := u.table
	if t.redis == nil {
		if t.file != nil && t.file.Changed() {
			_ = t.file.Use(t.readIfChanged)
		}
		return
	}
	scopes := slices.Collect(u.scopes(Told))
	reply, err := t.run(readScript, scopes)
	if err != nil {
		return
	}
	found, _ := reply.Int64Slice()
	if len(found) != 2+3*len(scopes) {
		return
	}
	now, lift, sinceLift := time.Now(), found[0], time.Duration(found[1])*time.Millisecond
	t.mu.Lock()
	isNew := lift > t.liftedInRedis
	t.liftedInRedis = max(t.liftedInRedis, lift)
	t.mu.Unlock()
	if isNew {
		// Its time here is not exact. A pause that is dropped wrongly is still in Redis.
		_ = t.liftAt(now.Add(-max(sinceLift-brief, 0))) // the folder logs its errors
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	for i, s := range scopes {
		pause := found[2+3*i:]
		left := time.Duration(pause[0]) * time.Millisecond
		t.adopt(s, state{Refused: now, Until: now.Add(left), Strikes: int(pause[1]), Doubt: doubt(pause[2])})
	}
}

// adopt takes on a stored pause, unless it is over or known already.
func (t *Table) adopt(s scope, stored state) {
	left := min(time.Until(stored.Until), longest)
	if left <= 0 {
		return
	}
	// A trip through Redis moves the end of a known pause a little.
	if b := t.breaker(s); left-time.Until(b.Until) > brief/10 || !b.open() {
		b.state = stored
		b.Until, b.Strikes = time.Now().Add(left), max(stored.Strikes, 1)
	}
}

// save writes the pauses of some scopes to where they last, or deletes those that
// have ended early. If that fails, which the stores log, this process still obeys them.
func (t *Table) save(scopes []scope) {
	for _, s := range scopes {
		t.mu.Lock()
		var now state
		if b := t.find(s); b != nil {
			now = b.state
		}
		t.written++
		prune := t.written%pruneAfter == 0
		t.mu.Unlock()

		left := max(time.Until(now.Until), 0)
		if t.redis != nil {
			_, _ = t.run(saveScript, []scope{s}, left.Milliseconds(), now.Strikes, int(now.Doubt))
		}
		if t.file != nil && (left > brief || now.Strikes == 0) {
			_ = t.file.Use(func(f *disk.File, changed bool) error {
				return errors.Join(disk.Store(f, filePrefix+s.key(), now), t.readIfChanged(f, changed))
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
	_ = t.file.Use(func(f *disk.File, _ bool) error { return errors.Join(t.read(f, f.Update), f.Grow()) })
}

func (t *Table) readIfChanged(f *disk.File, changed bool) error {
	if !changed {
		return nil
	}
	return t.read(f, f.View)
}

// read takes on the file's lift and pauses. If the transaction can write, it also
// deletes the pauses that are over.
func (t *Table) read(f *disk.File, transaction func(func(*bbolt.Bucket) error) error) error {
	lift, err := disk.Load[time.Time](f, liftKey)
	if err != nil {
		return err
	}
	return transaction(func(b *bbolt.Bucket) error {
		t.mu.Lock()
		defer t.mu.Unlock()
		if lift.After(t.lifted) {
			t.dropUpTo(lift)
		}
		var over [][]byte
		c := b.Cursor()
		for key, record := c.Seek([]byte(filePrefix)); bytes.HasPrefix(key, []byte(filePrefix)); key, record = c.Next() {
			stored, err := disk.Decode[state](record)
			if err != nil {
				return err
			}
			if time.Until(stored.Until) > 0 && (lift.IsZero() || stored.Refused.After(lift)) {
				t.adopt(scopeOf(string(key[len(filePrefix):])), stored)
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
	})
}
