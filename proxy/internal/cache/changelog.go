package cache

import (
	"context"
	"encoding/hex"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/proxy/internal/redis"
)

const (
	changesName = "changes" // of a stream, and of the channel that says it has grown
	purgesName  = "purges"  // of a hash: the time of each route's last purge

	// maxChanges is how many changes a replica can miss, or fail to send, and
	// still deal with one by one. Past that it takes all copies for outdated.
	maxChanges = 10_000

	changesTTL    = 30 * units.Day
	purgesTTL     = 400 * units.Day
	retryInterval = 250 * time.Millisecond
)

// A change is a write to a resource, or else a purge of a route.
type change struct {
	version1 []Key
	purgedAt time.Time
}

// A changeLog tells Redis and the other replicas which copies are outdated, and
// hears the same from them. A change outlasts an outage on either side: the
// sender keeps it until Redis has it, and Redis keeps it in a stream for the
// replicas that were not listening.
type changeLog struct {
	conn   *redis.Conn
	memory *generations

	mu     sync.Mutex
	unsent map[Tag]*change

	reading sync.Mutex
	lastID  string      // of the last change read
	behind  atomic.Bool // the last attempt to read has failed
}

func newChangeLog(conn *redis.Conn, memory *generations) *changeLog {
	l := &changeLog{conn: conn, memory: memory, unsent: map[Tag]*change{}, lastID: "0"}
	_ = conn.Do(func(ctx context.Context, c *goredis.Client) error {
		last, err := c.XRevRangeN(ctx, conn.Key(changesName), "+", "-", 1).Result()
		if len(last) > 0 {
			l.lastID = last[0].ID
		}
		return err
	})
	conn.Listen(changesName, func(string) { l.read() })
	conn.Every(retryInterval, func() {
		l.resend()
		if l.behind.Load() {
			l.read()
		}
	})
	return l
}

func (l *changeLog) invalidate(resource Tag, version1 []Key) {
	l.add(resource, &change{version1: version1})
}

func (l *changeLog) purge(route Tag) { l.add(route, &change{purgedAt: time.Now()}) }

func (l *changeLog) add(tag Tag, c *change) {
	if l.send(map[Tag]*change{tag: c}) == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.unsent) >= maxChanges {
		clear(l.unsent)
		tag, c = everything, &change{purgedAt: time.Now()}
	}
	l.unsent[tag] = c
}

// isUnsent reports whether Redis has yet to hear of a change that bears on a
// fetch.
func (l *changeLog) isUnsent(of lineage) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.unsent[of.resource()] != nil || l.unsent[of.route()] != nil || l.unsent[everything] != nil
}

func (l *changeLog) resend() {
	l.mu.Lock()
	changes := maps.Clone(l.unsent)
	l.mu.Unlock()
	if len(changes) == 0 || l.send(changes) != nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.unsent, func(tag Tag, c *change) bool { return changes[tag] == c })
}

func (l *changeLog) send(changes map[Tag]*change) error {
	stream, purges := l.conn.Key(changesName), l.conn.Key(purgesName)
	return l.conn.Do(func(ctx context.Context, c *goredis.Client) error {
		_, err := c.TxPipelined(ctx, func(p goredis.Pipeliner) error {
			for tag, change := range changes {
				if change.purgedAt.IsZero() {
					names := []string{generationName(l.conn, tag)}
					for _, k := range change.version1 {
						names = append(names, entryName(l.conn, k))
					}
					p.Del(ctx, names...)
				} else {
					p.HSet(ctx, purges, purgeField(tag), change.purgedAt.UnixNano())
					p.PExpire(ctx, purges, purgesTTL)
				}
				p.XAdd(ctx, &goredis.XAddArgs{Stream: stream, MaxLen: maxChanges, Approx: true, Values: []string{"tag", string(tag[:]), "from", l.conn.Replica}})
			}
			p.PExpire(ctx, stream, changesTTL)
			p.Publish(ctx, stream, l.conn.Replica)
			return nil
		})
		return err
	})
}

func purgeField(route Tag) string { return hex.EncodeToString(route[:]) }

// read applies the other replicas' new changes to this one's memory.
func (l *changeLog) read() {
	l.reading.Lock()
	defer l.reading.Unlock()
	var changes []goredis.XMessage
	err := l.conn.Do(func(ctx context.Context, c *goredis.Client) (err error) {
		changes, err = c.XRange(ctx, l.conn.Key(changesName), "("+l.lastID, "+").Result()
		return err
	})
	l.behind.Store(err != nil)
	if len(changes) >= maxChanges {
		l.memory.end(everything) // the stream may have lost some
	}
	for _, c := range changes {
		l.lastID = c.ID
		if tag, _ := c.Values["tag"].(string); len(tag) == len(Tag{}) && c.Values["from"] != l.conn.Replica {
			l.memory.end(Tag([]byte(tag)))
		}
	}
}
