package quota

import (
	"context"
	"fmt"
	"strconv"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/stagger/stagger/proxy/internal/ledger"
)

// readVersion1 returns the calls that replicas counted in version 1 of the keys,
// as a member that has left. Under "quota:NAME:", those keys are:
//
//	SPAN:expiry  a sorted set of buckets, by when they stop counting
//	SPAN:weight  a hash of each bucket's weight
//
// Times and spans are in milliseconds.
func readVersion1(c Config, now ledger.Time) (ledger.Record, error) {
	m := ledger.Member{Name: "version 1", Heard: now, Until: now, Left: true}
	err := c.Redis.Do(func(ctx context.Context, client *goredis.Client) error {
		for _, limit := range ledger.Strictest(c.Limits) {
			ended, err := readBuckets(ctx, client, c.Redis.Key("quota:"+c.Name+":"+millis(limit.Per)), now)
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
		return nil, err
	}
	return ledger.Record{m}, nil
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
		buckets = append(buckets, ledger.Bucket{Expires: scoreTime(z), Weight: ledger.Weight(weight)})
	}
	return buckets, err
}

func scoreTime(z goredis.Z) ledger.Time { return ledger.Time(z.Score) * time.Millisecond }

func millis(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }
