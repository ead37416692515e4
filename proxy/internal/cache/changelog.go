package cache

import (
	"context"
	"encoding/hex"
	"sync"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/proxy/internal/disk"
	"github.com/stagger/stagger/proxy/internal/redis"
)

const (
	changesName = "changes" // of a stream, and of the channel that says it has grown
	purgesName  = "purges"  // of a hash: the time of each route's last purge

	// maxChanges is how many changes a replica can miss, or fail to send, and
	// still deal with one by one. Past that it takes all copies for outdated.
	maxChanges = 10_000

	changesTTL    = 400 * units.Day // longer than copies are kept
	retryInterval = 250 * time.Millisecond
)

// A change is a write to a resource, unless it is a purge of a route.
type change struct {
	PurgedAt time.Time `json:"purged_at,omitzero"`
}

// A changeLog tells Redis and the other replicas which copies are outdated, and
// hears the same from them. A change outlasts an outage on either side: the
// sender keeps it until Redis has it, also in its state folder, and Redis keeps it
// in a stream for the replicas that were not listening.
type changeLog struct {
	conn   *redis.Conn
	memory *generations
	outbox *outbox

	reading sync.Mutex
	lastID  string      // of the last change read
	behind  atomic.Bool // the last attempt to read has failed
	// changed has the tags of all changes ever, and count their number, until the
	// stream is too long to hold them all. See holdsVersion1.
	changed map[Tag]bool
	count   int
}

func newChangeLog(conn *redis.Conn, memory *generations, folder *disk.Folder) *changeLog {
	l := &changeLog{conn: conn, memory: memory, outbox: newOutbox(folder, conn), lastID: "0", changed: map[Tag]bool{}}
	l.outbox.empty(l.send)
	l.read()
	conn.Listen(changesName, func(string) { l.read() })
	conn.Every(retryInterval, func() {
		l.outbox.empty(l.send)
		if l.behind.Load() {
			l.read()
		}
	})
	return l
}

func (l *changeLog) invalidate(resource Tag) { l.add(resource, change{}) }
func (l *changeLog) purge(route Tag)         { l.add(route, change{PurgedAt: time.Now()}) }

func (l *changeLog) add(tag Tag, c change) {
	if l.send(map[Tag]change{tag: c}) != nil {
		l.outbox.add(tag, c)
	}
}

func (l *changeLog) send(changes map[Tag]change) error {
	stream, purges := l.conn.Key(changesName), l.conn.Key(purgesName)
	return l.conn.Do(func(ctx context.Context, c *goredis.Client) error {
		_, err := c.TxPipelined(ctx, func(p goredis.Pipeliner) error {
			for tag, change := range changes {
				if change.PurgedAt.IsZero() {
					p.Del(ctx, generationName(l.conn, tag))
				} else {
					p.HSet(ctx, purges, purgeField(tag), change.PurgedAt.UnixNano())
					p.PExpire(ctx, purges, changesTTL)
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
	const page = 1000 // so that a long stream does not pass the time limit of one command
	var changes []goredis.XMessage
	var err error
	for more := true; more && err == nil; {
		err = l.conn.Do(func(ctx context.Context, c *goredis.Client) error {
			next, err := c.XRangeN(ctx, l.conn.Key(changesName), "("+l.lastID, "+", page).Result()
			if len(next) > 0 {
				changes, l.lastID = append(changes, next...), next[len(next)-1].ID
			}
			more = len(next) == page
			return err
		})
	}
	l.behind.Store(err != nil)
	if len(changes) >= maxChanges || err != nil && len(changes) > 0 {
		l.memory.end(everything) // the stream may have lost some, or it is unknown how many there were
	}
	for _, c := range changes {
		var tag Tag // one that cannot be read stands for everything
		if text, _ := c.Values["tag"].(string); len(text) == len(tag) {
			copy(tag[:], text)
		}
		if c.Values["from"] != l.conn.Replica {
			l.memory.end(tag)
		}
		l.count++
		if l.count < maxChanges {
			l.changed[tag] = true
		}
	}
}
