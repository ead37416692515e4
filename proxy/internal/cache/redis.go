package cache

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"strconv"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/stagger/stagger/proxy/internal/disk"
	"github.com/stagger/stagger/proxy/internal/redis"
)

// claimTTL is how long a replica that dies while fetching holds up the rest. A
// live one renews its claim for as long as it needs.
const claimTTL = 2 * time.Second

const (
	// KEYS: the generation. ARGV: a new one, and the least time that it must last.
	beginScript = `
		redis.call('SET', KEYS[1], ARGV[1], 'NX')
		if redis.call('PTTL', KEYS[1]) < tonumber(ARGV[2]) then redis.call('PEXPIRE', KEYS[1], ARGV[2]) end
		return redis.call('GET', KEYS[1])`

	// KEYS: the claim. ARGV: the replica, and the claim's new lifetime.
	renewScript = `
		if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('PEXPIRE', KEYS[1], ARGV[2]) end
		return 0`

	// KEYS: the claim, the generation, and entries. ARGV: the replica if it has
	// the claim, the generation, and for each entry its value and its lifetime.
	endScript = `
		if redis.call('GET', KEYS[2]) == ARGV[2] then
			for i = 3, #KEYS do
				local lifetime = ARGV[2*i - 2]
				redis.call('SET', KEYS[i], ARGV[2*i - 3], 'PX', lifetime)
				if redis.call('PTTL', KEYS[2]) < tonumber(lifetime) then redis.call('PEXPIRE', KEYS[2], lifetime) end
			end
		end
		if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end
		return 0`
)

// A redisStore is a store that replicas share.
//
// Each resource has a generation there: a random text that its records repeat,
// and without which they are void. A write deletes it. Losing it to eviction thus
// loses copies, and can never bring an old one back.
type redisStore struct {
	conn *redis.Conn
	*changeLog
	version1 *redisVersion1
}

// NewShared returns a cache that shares its copies and its fetches with other
// replicas. It must be closed before conn is. The folder, which may be nil, holds
// the writes and purges that Redis was away for.
func NewShared(size int64, conn *redis.Conn, folder *disk.Folder) *Cache {
	c := New(size)
	c.store = redisStore{conn, newChangeLog(conn, &c.generations, folder), newRedisVersion1(conn)}
	return c
}

func entryName(conn *redis.Conn, k Key) string {
	name := nameOf(k)
	return conn.Key("entry:" + hex.EncodeToString(name[:]))
}

func generationName(conn *redis.Conn, resource Tag) string {
	return conn.Key("generation:" + hex.EncodeToString(resource[:]))
}

func (redisStore) setRoutes(map[Tag]string) {}
func (redisStore) catchUp(time.Time)        {}
func (redisStore) close()                   {}

func (s redisStore) lease(deps dependencies, slot Key, patience time.Duration) lease {
	name := nameOf(slot)
	return &redisLease{redisStore: s, deps: deps, patience: patience, claim: s.conn.Key("claim:" + hex.EncodeToString(name[:]))}
}

// A redisLease takes one round trip to load and claim, and one to save and
// release.
type redisLease struct {
	redisStore
	deps     dependencies
	patience time.Duration
	claim    string

	generation string        // empty if Redis has not answered
	released   chan struct{} // nil unless this replica has the claim
}

func (l *redisLease) load(keys []Key, room *reservation, claim bool) (records []record, claimed bool) {
	if l.outbox.has(l.deps.resource(), l.deps.route(), everything) {
		return nil, true // Redis still has what a write has replaced
	}
	var (
		won        *goredis.BoolCmd
		sealed     = make([]*goredis.StringCmd, len(keys))
		generation *goredis.Cmd
		purges     *goredis.SliceCmd
	)
	err := l.conn.Do(func(ctx context.Context, c *goredis.Client) error {
		_, err := c.Pipelined(ctx, func(p goredis.Pipeliner) error {
			// Claim before looking, or another could finish between the two.
			if claim && l.released == nil {
				won = p.SetNX(ctx, l.claim, l.conn.Replica, claimTTL)
			}
			for i, k := range keys {
				// What there is no room for comes cut short, and does not unseal.
				sealed[i] = p.GetRange(ctx, entryName(l.conn, k), 0, room.most())
			}
			generation = p.Eval(ctx, beginScript, []string{generationName(l.conn, l.deps.resource())}, rand.Text()[:12], 2*l.patience.Milliseconds()+1)
			purges = p.HMGet(ctx, l.conn.Key(purgesName), purgeField(everything), purgeField(l.deps.route()))
			return nil
		})
		return err
	})
	if won != nil && won.Val() {
		l.released = make(chan struct{})
		go l.renewClaim()
	}
	if err != nil {
		return nil, true // without Redis every replica fetches for itself
	}

	l.generation, _ = generation.Text()
	for i, k := range keys {
		text, _ := sealed[i].Bytes()
		if !room.grow(int64(len(text))) {
			continue
		}
		r, ok := room.unseal(k, text)
		if ok && !purged(r, purges.Val()) && (r.Generation == l.generation || l.version1.holds(r, l.deps.resource())) {
			records = append(records, r)
		}
	}
	return records, l.released != nil
}

// purged takes the times of purges as Redis gives them.
func purged(r record, times []any) bool {
	for _, at := range times {
		text, _ := at.(string)
		if nanos, err := strconv.ParseInt(text, 10, 64); err == nil && r.Entry.Received.UnixNano() <= nanos {
			return true
		}
	}
	return false
}

func (l *redisLease) renewClaim() {
	for {
		select {
		case <-time.After(claimTTL / 4):
			l.run(renewScript, []string{l.claim}, l.conn.Replica, claimTTL.Milliseconds())
		case <-l.released:
			return
		}
	}
}

func (l *redisLease) end(records []record) {
	if l.generation == "" || l.deps.ended() {
		records = nil
	}
	var claimant string
	if l.released != nil {
		claimant = l.conn.Replica
		close(l.released)
	} else if len(records) == 0 {
		return
	}
	keys, args := []string{l.claim, generationName(l.conn, l.deps.resource())}, []any{claimant, l.generation}
	for _, r := range records {
		r.Generation = l.generation
		keys = append(keys, entryName(l.conn, r.key))
		args = append(args, r.seal(), max(time.Until(r.Until).Milliseconds(), 1))
	}
	l.run(endScript, keys, args...)
}

// run leaves a failure to the connection, which logs it.
func (l *redisLease) run(script string, keys []string, args ...any) {
	_ = l.conn.Do(func(ctx context.Context, c *goredis.Client) error { return c.Eval(ctx, script, keys, args...).Err() })
}
