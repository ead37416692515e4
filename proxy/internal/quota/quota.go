// Package quota runs an upstream's ledger: it gives it the time, keeps its
// journal on the disk, and exchanges its record with the other replicas. All
// that happens in the background, so taking quota never waits for a disk or a
// network.
package quota

import (
	"crypto/rand"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/proxy/internal/disk"
	"github.com/stagger/stagger/proxy/internal/ledger"
	"github.com/stagger/stagger/proxy/internal/redis"
)

const (
	// beat is how often a replica exchanges the record. It bounds how long one
	// waits for another to give up quota.
	beat = 250 * time.Millisecond
	// grace lets a replica notice that Redis is back, and restore the record.
	grace = 4 * beat
	// lease is both how long calls go on while the store is away, and how long
	// the share of a replica that died with its disk goes unused.
	lease = time.Hour
)

// Config describes a quota.
type Config struct {
	Name     string // of its keys in Redis; the same on every replica
	FileName string // of its journals in Folder
	Limits   []units.Limit
	Timeout  time.Duration // the longest that a call runs

	// The record is in Redis, or else in Shared. With neither, the quota is
	// this process's alone and starts afresh.
	Redis  *redis.Conn
	Shared *disk.Shared
	Folder *disk.Folder // for the journal; may be nil

	Log *slog.Logger
	// Changed is called when a call that did not fit may now do so.
	Changed func()
}

// A Quota is safe for use by many goroutines.
type Quota struct {
	config   Config
	origin   time.Time
	store    store // nil if there is none
	journal  *journal
	unusable error // why it does without the stores that it was given

	exchangeNow, reserveNow chan struct{}
	ready, closing          chan struct{}
	loops                   sync.WaitGroup

	mu         sync.Mutex
	replica    *ledger.Replica
	short      bool          // the last call that asked fits the limits, but not the share
	granted    bool          // a call was granted since the last exchange, so another exchange may bring more
	unreported bool          // a call has ended since the last exchange
	cutOff     bool          // the last exchange failed
	stranded   bool          // it is cut off, and has no share
	limits     []units.Limit // config has those of the start
}

// Open returns a quota that goes on from what is stored. It counts calls even
// without limits, for those that may be set later. But only limits are a reason
// to fail if the folder cannot be used.
func Open(c Config) (*Quota, error) {
	q, err := open(c)
	if err != nil && len(c.Limits) == 0 {
		c.Log.Warn("calls are not put on record, so a later limit will not know of them", "error", err)
		c.Redis, c.Shared, c.Folder = nil, nil, nil
		q, _ = open(c) // without stores it cannot fail
		q.unusable = err
		return q, nil
	}
	return q, err
}

func open(c Config) (*Quota, error) {
	var file *disk.File
	if c.Folder != nil {
		var err error
		if file, err = c.Folder.Own(journalName(c.FileName)); err != nil {
			return nil, err
		}
		retireAbandoned(c)
	}
	return start(c, file)
}

// retireAbandoned has the replicas of this machine that were killed leave the
// group, so that their shares come free. Nobody holds their journals.
func retireAbandoned(c Config) {
	if c.Redis != nil {
		return
	}
	c.Changed, c.Log = func() {}, slog.New(slog.DiscardHandler)
	for _, file := range c.Folder.Abandoned(journalName(c.FileName)) {
		if q, err := start(c, file); err == nil {
			q.Close()
		}
	}
}

func start(c Config, file *disk.File) (*Quota, error) {
	q := &Quota{
		config: c, limits: c.Limits, origin: time.Now(), exchangeNow: make(chan struct{}, 1), reserveNow: make(chan struct{}, 1),
		ready: make(chan struct{}), closing: make(chan struct{}),
	}
	lc := ledger.Config{Name: rand.Text()[:12], Journal: file != nil, Lease: lease}
	switch {
	case c.Redis != nil:
		q.store, lc.Grace = newRedisStore(c), grace
	case c.Shared != nil:
		q.store = &diskStore{file: c.Shared}
	default:
		lc.Alone = true
	}
	q.replica = ledger.New(lc, c.Limits, c.Timeout)
	if q.store == nil {
		close(q.ready)
		return q, nil
	}
	if file != nil {
		q.journal = &journal{file: file}
		if err := q.restore(); err != nil {
			file.Close()
			return nil, err
		}
		q.loops.Go(q.keepReserving)
	}
	q.exchange(false)
	q.loops.Go(q.keepExchanging)
	return q, nil
}

// now is the ledger's clock. It never jumps.
func (q *Quota) now() ledger.Time { return ledger.Time(q.origin.UnixNano()) + time.Since(q.origin) }

// Ready waits until the replica has had its chance of a share.
func (q *Quota) Ready() {
	select {
	case <-q.ready:
	case <-time.After(3 * grace):
	}
}

// A Denial says that there is no quota for a call just now.
type Denial struct {
	Retry   time.Duration // when to ask again, unless Changed is called first
	Briefly bool          // quota is being fetched from the disk or the store
}

// Take starts a call unless it is denied, and [Quota.Settle] must then follow.
func (q *Quota) Take(weight ledger.Weight) *Denial {
	q.mu.Lock()
	defer q.mu.Unlock()
	now := q.now()
	if q.replica.Take(now, weight) {
		q.granted, q.short = true, false
		return nil
	}
	fits := q.replica.Fits(now, weight)
	q.short = q.store != nil && !fits
	for _, u := range q.replica.Usage(now) {
		q.short = q.short && u.Remaining() >= weight
	}
	d := &Denial{Retry: time.Second, Briefly: fits || q.short && q.granted}
	if at, ok := q.replica.NextExpiry(now, weight); ok {
		d.Retry = at - now
	}
	return d
}

// Want sets the weight of the calls that are waiting. It must follow Take.
func (q *Quota) Want(waiting ledger.Weight) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.replica.Want(q.now(), waiting)
	// If the last exchange brought nothing, the next beat is soon enough.
	if q.short = q.short && waiting > 0; q.short && q.granted {
		signal(q.exchangeNow)
	}
	if q.replica.ReserveDue(q.now()) {
		signal(q.reserveNow)
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Settle ends a call. If it was never sent, its quota is free again.
func (q *Quota) Settle(weight ledger.Weight, sent bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.replica.Settle(q.now(), weight, sent)
	q.unreported = true
}

// Usage returns the state of each limit, and the time by its clock.
func (q *Quota) Usage() ([]ledger.Usage, ledger.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	now := q.now()
	return q.replica.Usage(now), now
}

// Obstacle says why a call that the limits have room for gets no quota.
func (q *Quota) Obstacle(weight ledger.Weight) string {
	q.mu.Lock()
	defer q.mu.Unlock()
	now := q.now()
	_, silent := q.replica.Peers(now)
	switch {
	case q.replica.Fits(now, weight):
		return "quota cannot be reserved in the state folder"
	case q.cutOff:
		return "this replica has no share left, and cannot reach the store to get more"
	case silent > 0:
		return "the rest is held by a replica that has fallen silent"
	}
	return "the rest is held by other replicas"
}

// Stranded reports whether the replica can make no call until it reaches the store.
func (q *Quota) Stranded() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.stranded
}

// SetLimits changes the limits. The calls so far go on counting. It fails if a
// restart would spend the limits anew, because the folder could not be used.
func (q *Quota) SetLimits(limits []units.Limit, timeout time.Duration) error {
	if len(limits) > 0 && q.unusable != nil {
		return fmt.Errorf("%w; mend that and restart", q.unusable)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.limits = limits
	q.replica.SetLimits(limits, timeout)
	q.granted = true // so that a call waits for the share of a new limit
	signal(q.exchangeNow)
	return nil
}

// Close gives the replica's share back, if the store is in reach, and writes
// its last journal.
func (q *Quota) Close() {
	close(q.closing)
	q.loops.Wait()
	if q.store != nil {
		q.exchange(true)
	}
	if q.journal != nil {
		_ = q.save(lastJournal) // if not, the one before has reserved enough
		q.journal.file.Close()
	}
}
