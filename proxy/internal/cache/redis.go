package cache

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"slices"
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

	// KEYS: the claim. ARGV: the replica, and the claim's new lifetime; 0 ends it.
	claimScript = `
		if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('PEXPIRE', KEYS[1], ARGV[2]) end
		return 0`

	// KEYS: the generation, and an entry. ARGV: their values, and the entry's lifetime.
	saveScript = `
		if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
		redis.call('SET', KEYS[2], ARGV[2], 'PX', ARGV[3])
		if redis.call('PTTL', KEYS[1]) < tonumber(ARGV[3]) then redis.call('PEXPIRE', KEYS[1], ARGV[3]) end
		return 0`
)

// A redisStore is a store that replicas share.
//
// Each resource has a generation there: a key with a random text. A record is valid
// only while the text that it was saved with is still in that key, and a write
// deletes the key. So if Redis evicts it, copies are lost, but no old one comes back.
type redisStore struct{ *changeLog }

// NewShared returns a cache that shares its copies and its fetches with other
// replicas. It must be closed before conn is. The folder, which may be nil, holds
// the writes and purges that Redis was away for.
func NewShared(size int64, conn *redis.Conn, folder *disk.Folder) *Cache {
	c := New(size)
	c.store = redisStore{newChangeLog(conn, c.generations, folder)}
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

func (s redisStore) lease(slot Key, patience time.Duration) lease {
	name := nameOf(slot)
	return &redisLease{redisStore: s, patience: patience, claim: s.conn.Key("claim:" + hex.EncodeToString(name[:]))}
}

// A redisLease takes one round trip to load and claim, and one to save and
// release.
type redisLease struct {
	redisStore
	patience time.Duration
	claim    string

	generations map[Tag]*goredis.Cmd // by resource; nil until Redis has answered
	released    chan struct{}        // nil unless this replica has the claim
}

func (l *redisLease) load(from []address, room *reservation, claim bool) (records []record, claimed bool) {
	if slices.ContainsFunc(from, func(a address) bool { return l.outbox.has(a.deps.resource.tag, a.deps.route.tag, everything) }) {
		return nil, true // Redis still has what a write has replaced
	}
	var (
		won         *goredis.BoolCmd
		sealed      = map[Key]*goredis.StringCmd{}
		generations = map[Tag]*goredis.Cmd{}
		purges      *goredis.SliceCmd
	)
	err := l.conn.Pipeline(func(ctx context.Context, p goredis.Pipeliner) {
		// Claim before looking, or another could finish between the two.
		if claim && l.released == nil {
			won = p.SetNX(ctx, l.claim, l.conn.Replica, claimTTL)
		}
		for _, a := range from {
			if sealed[a.key] == nil {
				// What there is no room for comes cut short, and does not unseal.
				sealed[a.key] = p.GetRange(ctx, entryName(l.conn, a.key), 0, room.most())
			}
			if resource := a.deps.resource.tag; generations[resource] == nil {
				generations[resource] = p.Eval(ctx, beginScript, []string{generationName(l.conn, resource)}, rand.Text()[:12], 2*l.patience.Milliseconds()+1)
			}
		}
		purges = p.HMGet(ctx, l.conn.Key(purgesName), purgeField(everything), purgeField(from[0].deps.route.tag))
	})
	if won != nil && won.Val() {
		l.released = make(chan struct{})
		go l.renewClaim()
	}
	if err != nil {
		return nil, true // without Redis every replica fetches for itself
	}

	l.generations = generations
	for _, a := range from {
		text, _ := sealed[a.key].Bytes()
		if len(text) == 0 || !room.grow(int64(len(text))) {
			continue
		}
		r, ok := room.unseal(a, text)
		if ok && !purged(r, purges.Val()) && (r.Generation == l.generationOf(a) || l.holdsVersion1(r)) {
			records = append(records, r)
		}
	}
	return records, l.released != nil
}

// generationOf returns "" if Redis has not answered.
func (l *redisLease) generationOf(a address) (generation string) {
	if reply := l.generations[a.deps.resource.tag]; reply != nil {
		generation, _ = reply.Text()
	}
	return generation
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
			_ = l.conn.Pipeline(func(ctx context.Context, p goredis.Pipeliner) { l.holdClaim(ctx, p, claimTTL) })
		case <-l.released:
			return
		}
	}
}

func (l *redisLease) holdClaim(ctx context.Context, p goredis.Pipeliner, d time.Duration) {
	p.Eval(ctx, claimScript, []string{l.claim}, l.conn.Replica, d.Milliseconds())
}

func (l *redisLease) end(records []record) {
	if l.released != nil {
		close(l.released)
	} else if len(records) == 0 {
		return
	}
	_ = l.conn.Pipeline(func(ctx context.Context, p goredis.Pipeliner) {
		for _, r := range records {
			if r.Generation = l.generationOf(r.address); r.Generation != "" && !r.deps.ended() {
				keys := []string{generationName(l.conn, r.deps.resource.tag), entryName(l.conn, r.key)}
				p.Eval(ctx, saveScript, keys, r.Generation, r.seal(), max(time.Until(r.Until).Milliseconds(), 1))
			}
		}
		if l.released != nil {
			l.holdClaim(ctx, p, 0)
		}
	})
}
