package slots

import (
	"context"
	_ "embed" // for the script
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stagger/stagger/proxy/internal/link"
)

const (
	syncInterval = time.Second
	batchSize    = 500 // keeps each script to a few milliseconds

	// leasePeriods is how much longer than needed Redis holds a slot, so that
	// most wakes need not renew it.
	leasePeriods = 2
)

//go:embed slots.lua
var source string

// NewRedis returns a table that replicas share. Each asks Redis once for a
// device, and from then on answers from memory and renews the slot in the
// background. Between them they restore a table that Redis has lost.
func NewRedis(period time.Duration, limit int, l *link.Link) *Table {
	r := &shared{memory: newMemory(period, limit), link: l, script: redis.NewScript(source), pending: map[device]bool{}}
	name := l.Key("slots:" + strconv.Itoa(r.seconds))
	r.keys = []string{name + ":seats", name + ":expiry", name + ":loads"}
	l.Every(syncInterval, r.sync)
	return &Table{period, r}
}

type shared struct {
	*memory
	link   *link.Link
	script *redis.Script
	keys   []string

	// The memory's lock guards these too.
	epoch   int64           // of the table that holds our devices
	pending map[device]bool // devices whose slots Redis has yet to hear of
}

type request struct {
	device device
	slot   slot
}

func (r *shared) seat(d device, now, until time.Time) (int, bool) {
	r.mu.Lock()
	s, known := r.devices[d]
	known = known && int64(s.until) >= now.Unix()
	r.mu.Unlock()
	if !known {
		wish := slot{second: int32(r.arrivalSecond(now)), until: uint32(until.Unix())}
		if seconds, err := r.send([]request{{d, wish}}, now, false); err == nil {
			return int(seconds[0]), seconds[0] >= 0
		}
	}

	second, ok := r.memory.seat(d, now, until)
	r.mu.Lock()
	defer r.mu.Unlock()
	if s := r.devices[d]; ok && s.until > s.shared {
		r.pending[d] = true
	}
	return second, ok
}

// send seats devices in Redis, and remembers its answers, which overrule ours.
func (r *shared) send(batch []request, now time.Time, insist bool) (seconds []int64, err error) {
	lease := uint32(leasePeriods * r.seconds)
	args := []any{r.seconds, r.limit, 1 + rand.Int32N(1<<30), insist}
	for _, q := range batch {
		args = append(args, strconv.FormatUint(uint64(q.device), 16), q.slot.second, int64(q.slot.until+lease)-now.Unix())
	}
	var reply []int64
	err = r.link.Do(func(ctx context.Context, c *redis.Client) (err error) {
		reply, err = r.script.Run(ctx, c, r.keys, args...).Int64Slice()
		return err
	})
	if err != nil {
		return nil, err
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	r.noteEpoch(reply[0])
	for i, q := range batch {
		delete(r.pending, q.device)
		if old, known := r.devices[q.device]; reply[1+i] >= 0 && (known || r.hasRoom(now)) {
			r.put(q.device, slot{until: max(q.slot.until, old.until), shared: q.slot.until + lease, second: int32(reply[1+i])})
		}
	}
	return reply[1:], nil
}

func (r *shared) noteEpoch(epoch int64) {
	if epoch == r.epoch {
		return
	}
	r.epoch = epoch
	for d := range r.devices {
		r.pending[d] = true
	}
}

// sync looks whether the table has been lost, and sends what is pending.
func (r *shared) sync() {
	var epoch int64
	err := r.link.Do(func(ctx context.Context, c *redis.Client) (err error) {
		epoch, err = c.HGet(ctx, r.keys[0], "epoch").Int64()
		return err
	})
	if err != nil && !errors.Is(err, redis.Nil) {
		return
	}

	now := time.Now()
	var requests []request
	r.mu.Lock()
	r.noteEpoch(epoch)
	for d := range r.pending {
		if s := r.devices[d]; int64(s.until) >= now.Unix() {
			requests = append(requests, request{d, s})
		} else {
			delete(r.pending, d)
		}
	}
	r.mu.Unlock()
	for batch := range slices.Chunk(requests, batchSize) {
		if _, err := r.send(batch, now, true); err != nil {
			return
		}
	}
}
