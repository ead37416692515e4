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
// record, so whenever one runs, the whole limit is left to it.
type version1 struct {
	Config
	running bool // at the last reading
	hasRun  bool // since this process started
	counted bool // the stored record has all of their calls
}

func (v *version1) key(name string) string { return v.Redis.Key("quota:" + v.Name + ":" + name) }

// lastReport asks for the replica that reported last.
func (v *version1) lastReport(ctx context.Context, p goredis.Pipeliner) *goredis.ZSliceCmd {
	return p.ZRevRangeWithScores(ctx, v.key("replicas"), 0, 0)
}

// addTo returns the record with those calls, as a member that has left. While
// they may still grow, it returns the record as it is and errVersion1Runs.
func (v *version1) addTo(record ledger.Record, lastReport []goredis.Z, now ledger.Time) (ledger.Record, error) {
	ran := v.running
	v.running = len(lastReport) > 0 && scoreTime(lastReport[0]) >= now-version1Lease
	switch {
	case v.running:
		if !ran {
			v.Log.Warn(errVersion1Runs.Error())
		}
		v.hasRun, v.counted = true, false
		return record, errVersion1Runs
	case v.counted:
		return record, nil
	}

	m := ledger.Member{Name: "version 1", Heard: now, Until: now, Left: true}
	err := v.Redis.Do(func(ctx context.Context, c *goredis.Client) error {
		for _, limit := range ledger.Strictest(v.Limits) {
			ended, err := readBuckets(ctx, c, v.key(millis(limit.Per)), now)
			if err != nil {
				return err
			}
			m.Windows = append(m.Windows, ledger.Window{Span: limit.Per, Ended: ended})
			for _, b := range ended {
				m.Version = max(m.Version, uint64(b.Expires))
			}
		}
		return nil
	})
	if err != nil || m.Version == 0 {
		return record, err
	}
	for _, earlier := range record {
		if v.hasRun && earlier.Name == m.Name { // its last bucket may have grown
			m.Version = max(m.Version, earlier.Version+1)
		}
	}
	return record.With(m), nil
}

// stored notes that the record of the last reading has been written back.
func (v *version1) stored() { v.counted = !v.running }

func readBuckets(ctx context.Context, c *goredis.Client, prefix string, now ledger.Time) (ledger.Buckets, error) {
	expiries, err := c.ZRangeByScoreWithScores(ctx, prefix+":expiry", &goredis.ZRangeBy{Min: millis(now), Max: "(+inf"}).Result()
	if err != nil || len(expiries) == 0 {
		return nil, err
	}
	weights, err := c.HGetAll(ctx, prefix+":weight").Result()
	var buckets ledger.Buckets
	for _, z := range expiries {
		weight, _ := strconv.ParseInt(weights[fmt.Sprint(z.Member)], 10, 64) // none if it was evicted
		buckets = append(buckets, ledger.Bucket{Expires: scoreTime(z), Weight: ledger.Weight(weight)})
	}
	return buckets, err
}

func scoreTime(z goredis.Z) ledger.Time { return ledger.Time(z.Score) * time.Millisecond }

func millis(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }
