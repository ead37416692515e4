package slots

import (
	"context"
	_ "embed" // for the script
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/stagger/stagger/proxy/internal/redis"
)

const (
	batchSize = 500 // keeps each command to a few milliseconds

	// leasePeriods is how much longer than needed Redis holds a slot, so that
	// most wakes need not renew it.
	leasePeriods = 2
)

//go:embed slots.lua
var source string

// A redisStore is a table that replicas have in common. Each asks Redis once for
// a device, and from then on answers from memory and renews the slot in the
// background. Between them they restore a table that Redis has lost.
//
// A device that found the table full cannot be remembered, since memory is what
// the limit is for. So a replica copies a full table, and then knows without
// asking that any other device has no slot.
type redisStore struct {
	*memoryStore
	redis  *redis.Conn
	script *goredis.Script

	slotsKey, expiryKey, loadsKey string

	copied time.Time // when sync last copied the table

	// The memory's lock guards these too.
	epoch int64 // of the table that holds our devices
	full  bool  // the table is full, and we have a copy of it
}

func newRedisStore(m *memoryStore, conn *redis.Conn) *redisStore {
	m.changed = map[device]bool{}
	name := conn.Key("slots:" + strconv.Itoa(m.seconds))
	return &redisStore{
		memoryStore: m, redis: conn, script: goredis.NewScript(source),
		slotsKey: name + ":seats", expiryKey: name + ":expiry", loadsKey: name + ":loads",
	}
}

// A claim is the slot that a device asks for.
type claim struct {
	device device
	slot   slot
}

func (r *redisStore) assign(v visit) (slot, bool) {
	r.mu.Lock()
	s, known := r.devices[v.device]
	full := r.full
	r.mu.Unlock()
	if !known || s.endsBefore(v.now) {
		if full {
			return slot{}, false
		}
		// If Redis is away, the table in memory decides.
		arrival := slot{second: int32(r.secondOf(v.now)), until: v.until, periods: v.periods}
		if refused, _ := r.send([]claim{{v.device, arrival}}, v.now, false); refused {
			return slot{}, false
		}
	}
	return r.memoryStore.assign(v)
}

// send asks Redis for slots, and adopts its answers, which overrule ours. With
// insist, the devices already go by the seconds that they ask for. It reports
// whether the table was too full for any.
func (r *redisStore) send(batch []claim, now time.Time, insist bool) (refused bool, err error) {
	lease := uint32(leasePeriods * r.seconds)
	args := []any{r.seconds, r.limit.Load(), 1 + rand.Int32N(1<<30), insist, deepestGap}
	for _, w := range batch {
		a, b := draw(w.device, r.seconds)
		args = append(args, strconv.FormatUint(uint64(w.device), 16), w.slot.second, int64(w.slot.until+lease)-now.Unix(), a, b)
	}
	var reply []int64
	err = r.redis.Do(func(ctx context.Context, c *goredis.Client) (err error) {
		reply, err = r.script.Run(ctx, c, []string{r.slotsKey, r.expiryKey, r.loadsKey}, args...).Int64Slice()
		return err
	})
	if err != nil {
		return false, err
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	r.noteEpoch(reply[0])
	r.sweep(now)
	for i, w := range batch {
		delete(r.changed, w.device)
		second, known := reply[1+2*i], reply[2+2*i] == 1
		if second < 0 {
			refused = true
			continue
		}
		given := slot{second: int32(second), until: w.slot.until, stored: w.slot.until + lease}
		if known { // its last visit was to another replica, and most likely the same
			given.periods = w.slot.periods
		}
		r.adopt(w.device, given)
	}
	return refused, nil
}

// noteEpoch has all our devices sent again if Redis has a new table. The caller
// holds the lock.
func (r *redisStore) noteEpoch(epoch int64) {
	if epoch != r.epoch {
		r.epoch = epoch
		r.changeAll()
	}
}

// sync looks whether the table has been lost or is full, and sends what has
// changed. Redis frees slots by itself.
func (r *redisStore) sync() {
	now := time.Now()
	var held *goredis.IntCmd
	var stored *goredis.StringCmd
	err := r.redis.Pipeline(func(ctx context.Context, p goredis.Pipeliner) {
		held, stored = r.countFrom(ctx, p, now, "(+inf"), p.HGet(ctx, r.slotsKey, "epoch")
	})
	if err != nil && !errors.Is(err, goredis.Nil) {
		return
	}
	epoch, _ := stored.Int64() // zero if there is no table

	// Other replicas may have given away slots that were freed since our copy.
	// Until the next one, those devices go by their phase here.
	full := held.Val() >= r.limit.Load()
	if full && now.Sub(r.copied) > time.Duration(r.seconds)*time.Second {
		if r.copyTable(now) != nil {
			return
		}
		r.copied = now
	}

	var claims []claim
	r.mu.Lock()
	r.full = full
	r.noteEpoch(epoch)
	for d := range r.changed {
		if s := r.devices[d]; s.endsBefore(now) {
			delete(r.changed, d)
		} else {
			claims = append(claims, claim{d, s})
		}
	}
	r.mu.Unlock()
	for batch := range slices.Chunk(claims, batchSize) {
		if _, err := r.send(batch, now, true); err != nil {
			return
		}
	}
}

// copyTable adopts every slot that Redis has, for long enough to last until the
// next copy.
func (r *redisStore) copyTable(now time.Time) error {
	until := uint32(now.Unix()) + uint32((1+missedWakes)*r.seconds)
	for cursor, first := uint64(0), true; first || cursor != 0; first = false {
		var fields []string
		err := r.redis.Do(func(ctx context.Context, c *goredis.Client) (err error) {
			fields, cursor, err = c.HScan(ctx, r.slotsKey, cursor, "", batchSize).Result()
			return err
		})
		if err != nil {
			return err
		}
		r.mu.Lock()
		r.sweep(now)
		for pair := range slices.Chunk(fields, 2) {
			d, notDevice := strconv.ParseUint(pair[0], 16, 64) // such as the epoch
			if second, _ := strconv.Atoi(pair[1]); notDevice == nil {
				r.adopt(device(d), slot{second: int32(second), until: until})
			}
		}
		r.mu.Unlock()
	}
	return nil
}

// count asks Redis, since a device that this replica misses may be waking at
// another. The lease makes Redis notice an absence up to two periods later.
func (r *redisStore) count(now, soon time.Time) (held, ending int) {
	var all, early *goredis.IntCmd
	err := r.redis.Pipeline(func(ctx context.Context, p goredis.Pipeliner) {
		all, early = r.countFrom(ctx, p, now, "(+inf"), r.countFrom(ctx, p, now, "("+strconv.FormatInt(soon.Unix(), 10))
	})
	if err != nil {
		held, _ = r.memoryStore.count(now, soon)
		return held, 0
	}
	return int(all.Val()), int(early.Val())
}

// countFrom counts the slots that end between now and a bound in Redis's notation.
func (r *redisStore) countFrom(ctx context.Context, pipe goredis.Pipeliner, now time.Time, bound string) *goredis.IntCmd {
	return pipe.ZCount(ctx, r.expiryKey, strconv.FormatInt(now.Unix(), 10), bound)
}
