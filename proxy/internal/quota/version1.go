package quota

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/stagger/stagger/proxy/internal/ledger"
)

// version1Lease is how long a replica of version 1 may be silent while it runs.
const version1Lease = 2 * time.Second

var errVersion1Runs = errors.New("a replica of an earlier release is running; calls under a limit wait until it has stopped")

// version1 reads the calls that replicas counted in version 1 of the keys.
// Under "quota:NAME:", those are:
//
//	replicas     a sorted set of replicas, by when they last reported
//	SPAN:expiry  a sorted set of buckets, by when they stop counting
//	SPAN:weight  a hash of each bucket's weight
//
// Times and spans are in milliseconds. Such replicas know nothing of the
// record, so it takes over only when the last of them has stopped.
type version1 struct {
	Config
	warned bool
}

// addTo returns the record with those calls, as a member that has left.
func (v *version1) addTo(record ledger.Record, now ledger.Time) (ledger.Record, error) {
	m := ledger.Member{Name: "version 1", Heard: now, Until: now, Left: true}
	prefix := v.Redis.Key("quota:" + v.Name + ":")
	var running int64
	err := v.Redis.Do(func(ctx context.Context, c *goredis.Client) (err error) {
		running, err = c.ZCount(ctx, prefix+"replicas", millis(now-version1Lease), "+inf").Result()
		for _, limit := range ledger.Strictest(v.Limits) {
			if err == nil {
				w := ledger.Window{Span: limit.Per}
				w.Ended, err = readBuckets(ctx, c, prefix+millis(limit.Per), now)
				m.Windows = append(m.Windows, w)
			}
		}
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case running > 0:
		if !v.warned {
			v.warned = true
			v.Log.Warn(errVersion1Runs.Error())
		}
		return nil, errVersion1Runs
	}
	for _, w := range m.Windows {
		for _, b := range w.Ended {
			m.Version = max(m.Version, uint64(b.Expires))
		}
	}
	if m.Version == 0 {
		return record, nil
	}
	return record.With(m), nil
}

func readBuckets(ctx context.Context, c *goredis.Client, prefix string, now ledger.Time) (ledger.Buckets, error) {
	expiries, err := c.ZRangeByScoreWithScores(ctx, prefix+":expiry", &goredis.ZRangeBy{Min: millis(now), Max: "(+inf"}).Result()
	if err != nil || len(expiries) == 0 {
		return nil, err
	}
	weights, err := c.HGetAll(ctx, prefix+":weight").Result()
	var buckets ledger.Buckets
	for _, z := range expiries {
		weight, _ := strconv.ParseInt(weights[fmt.Sprint(z.Member)], 10, 64) // none if it was evicted
		buckets = append(buckets, ledger.Bucket{Expires: ledger.Time(z.Score) * time.Millisecond, Weight: ledger.Weight(weight)})
	}
	return buckets, err
}

func millis(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }
