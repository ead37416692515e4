package gate

import (
	"context"
	_ "embed" // for the script
	"encoding/json"
	"fmt"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/proxy/internal/redis"
)

const (
	heartbeat = 400 * time.Millisecond
	// lease is how long a replica may be silent before it counts as cut off.
	lease = 2 * time.Second
)

//go:embed quota.lua
var quotaSource string

// Shared describes a quota that replicas share.
type Shared struct {
	Name     string // the same on every replica
	Limits   []units.Limit
	Replicas int           // at least; more are counted as they come
	Unit     Weight        // of the heaviest call; shares are multiples of it
	Timeout  time.Duration // the longest that a call runs
}

// redisQuota asks Redis for every call, and is ready at any moment to go on
// without it.
//
// An equal share would not be safe to fall back on, because the others may
// just have used more than theirs. So with each report a replica gets a claim:
// what it has used, plus its part of what is left, up to its share. Redis keeps
// the others off that claim, and off the whole share once the replica is
// silent. A replica that is cut off keeps to its claim until all that was used
// before has stopped counting, and then to its share.
//
// After any break it reports its whole record, and keeps to its claim until
// the others have had time to do the same, since Redis may have lost theirs.
type redisQuota struct {
	Shared
	link   *redis.Conn
	script *goredis.Script

	reporting sync.Mutex // one report at a time, so that none overtakes another
	claims    []Weight
	claimed   time.Time // when the claims were granted; zero if they never were
	reported  time.Time // when the last report was made; zero after a break
	wary      time.Time // until when the claims apply although Redis answers
	seats     seats

	mu sync.Mutex
	ledger
}

// NewRedisQuota returns a quota that is kept in Redis.
func NewRedisQuota(l *redis.Conn, s Shared) Quota {
	q := &redisQuota{Shared: s, link: l, script: goredis.NewScript(quotaSource), ledger: newLedger(s.Limits)}
	q.claims, q.seats.configured = make([]Weight, len(s.Limits)), s.Replicas
	beat := func() {
		q.reporting.Lock()
		defer q.reporting.Unlock()
		_, _ = q.report(0)
	}
	beat()
	l.Every(heartbeat, beat)
	return q
}

func (q *redisQuota) Replicas() int { return q.seats.count() }

func (q *redisQuota) Settle(weight Weight, sent bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.settle(time.Now(), weight, sent)
}

func (q *redisQuota) Take(weight Weight) (time.Duration, bool) {
	q.reporting.Lock()
	defer q.reporting.Unlock()
	q.mu.Lock()
	now := time.Now()
	_, ok := q.fits(now, weight, func(i int) Weight { return q.ceiling(i, now) })
	q.mu.Unlock()
	if !ok && q.isWary(now) {
		return 0, false
	}
	var wait time.Duration // without Redis there is no telling: it may be back soon
	if v, err := q.report(weight); err == nil {
		wait, ok = v.wait, v.granted
	}
	if ok {
		q.mu.Lock()
		q.held += weight
		q.mu.Unlock()
	}
	return wait, ok
}

func (q *redisQuota) isWary(now time.Time) bool {
	return !q.claimed.IsZero() && (q.reported.IsZero() || now.Before(q.wary))
}

// ceiling returns how much of a limit this replica may use without asking.
func (q *redisQuota) ceiling(i int, now time.Time) Weight {
	if q.claimed.IsZero() {
		return q.share(i)
	}
	switch away := now.Sub(q.claimed); {
	case !q.seats.held(away):
		return 0
	case away > lease+q.windows[i].per:
		return q.share(i)
	}
	return q.claims[i]
}

// share is reckoned as in quota.lua.
func (q *redisQuota) share(i int) Weight {
	if n := Weight(q.seats.count()); n > 1 {
		return q.windows[i].limit / n / q.Unit * q.Unit
	}
	return q.windows[i].limit
}

// A verdict is what quota.lua makes of a report.
type verdict struct {
	granted bool
	wait    time.Duration
	known   bool  // Redis still had our earlier reports
	live    int64 // replicas that are reporting
	seats   int64
	vacant  bool // some replica has not reported since Redis started
	claims  []int64
}

// report tells Redis what has changed, and asks for a weight unless it is zero.
func (q *redisQuota) report(want Weight) (verdict, error) {
	if !q.link.Up() {
		q.reported = time.Time{}
		return verdict{}, redis.ErrDown
	}
	now, whole := time.Now(), q.reported.IsZero()
	if whole {
		q.seats.recall(now)
	}
	v, err := q.send(q.compose(now, want))
	if err != nil {
		q.reported = time.Time{}
		return v, err
	}
	if !v.known && !whole {
		q.reported = time.Time{}
		return q.report(0)
	}
	if !q.claimed.IsZero() && (whole || now.Before(q.wary) && v.vacant && q.young(now)) {
		q.wary = now.Add(lease)
	}
	q.reported = now
	if now.Before(q.wary) {
		return v, nil
	}
	q.claimed = now
	for i, claim := range v.claims {
		q.claims[i] = Weight(claim)
	}
	q.seats.update(v.seats, v.live)
	return v, nil
}

// young reports whether calls from before the last claim may still count.
func (q *redisQuota) young(now time.Time) bool { return now.Sub(q.claimed) < lease+q.longestSpan() }

func (q *redisQuota) longestSpan() (span time.Duration) {
	for _, limit := range q.Limits {
		span = max(span, limit.Per)
	}
	return span
}

func (q *redisQuota) send(r report) (verdict, error) {
	keys := []string{q.link.Key("quota:" + q.Name + ":replicas"), q.link.Key("quota:" + q.Name + ":fleet")}
	for _, limit := range q.Limits {
		// The count is not in the name, so that changing it keeps the record.
		name := q.link.Key(fmt.Sprintf("quota:%s:%d", q.Name, limit.Per.Milliseconds()))
		keys = append(keys, name+":expiry", name+":weight")
	}
	var reply []int64
	err := q.link.Do(func(ctx context.Context, c *goredis.Client) error {
		text, err := json.Marshal(r)
		if err == nil {
			reply, err = q.script.Run(ctx, c, keys, text).Int64Slice()
		}
		return err
	})
	if err != nil {
		return verdict{}, err
	}
	return verdict{
		granted: reply[0] == 1, wait: time.Duration(reply[1]) * time.Millisecond, known: reply[2] == 1,
		live: reply[3], vacant: reply[4] > 0, seats: reply[5], claims: reply[6:],
	}, nil
}
