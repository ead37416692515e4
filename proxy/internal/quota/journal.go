package quota

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stagger/stagger/proxy/internal/disk"
	"github.com/stagger/stagger/proxy/internal/ledger"
)

const journalKey = "journal"

func journalName(quota string) string { return "replica-" + quota }

// A journal is the file in which one replica keeps its [ledger.Journal].
type journal struct {
	file    *disk.File
	writing sync.Mutex  // so that none is written over a later one
	blank   atomic.Bool // there was none at the start, and no record has been read yet
}

type journalRecord struct {
	Written time.Time       `json:"written"`
	Journal *ledger.Journal `json:"journal"`
}

// restore takes up the journal of the process before.
func (q *Quota) restore() error {
	r, err := disk.Load[journalRecord](q.journal.file, journalKey)
	if err != nil && !errors.Is(err, disk.ErrDamaged) {
		return err
	}
	if q.journal.blank.Store(r.Journal == nil); r.Journal != nil {
		q.replica.Restore(r.Journal, q.now(), time.Since(r.Written))
	}
	return q.journal.file.Grow()
}

// assumeTheWorst tells a first start from one after damage. The journal and the
// record each make up for the other, but with both gone nobody knows what was
// used.
func (q *Quota) assumeTheWorst(record ledger.Record) {
	if q.journal == nil || !q.journal.blank.Load() {
		return
	}
	defer q.journal.blank.Store(false)
	switch damaged := q.journal.file.DamagedAt(); {
	case len(record) > 0:
	case damaged.IsZero():
		// If this comes at every start, the folder does not outlast the process.
		q.config.Log.Info("no earlier calls are on record, so the count starts at 0")
	default:
		q.config.Log.Error("the count of calls was lost, so each limit is taken to have been used up", "at", damaged)
		q.mu.Lock()
		defer q.mu.Unlock()
		q.replica.AssumeSpent(q.now() - max(time.Since(damaged), 0))
	}
}

// An occasion is why a journal is written.
type occasion int

const (
	ifDue occasion = iota
	toReserve
	lastJournal
)

func (q *Quota) save(why occasion) error {
	// A journal from before the first reading would hide that there was none.
	if q.journal == nil || q.journal.blank.Load() {
		return nil
	}
	q.journal.writing.Lock()
	defer q.journal.writing.Unlock()

	var r journalRecord
	q.mu.Lock()
	if now := q.now(); why == lastJournal || why == toReserve && q.replica.ReserveDue(now) || why == ifDue && q.replica.JournalDue(now) {
		r = journalRecord{time.Now(), q.replica.Journal(now, why == lastJournal)}
	}
	q.mu.Unlock()
	if r.Journal == nil {
		return nil
	}
	if err := disk.Store(q.journal.file, journalKey, r); err != nil {
		return err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.replica.Saved(r.Journal)
	return nil
}

func (q *Quota) reserveDue() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.replica.ReserveDue(q.now())
}

func (q *Quota) keepReserving() {
	for {
		select {
		case <-q.closing:
			return
		case <-q.reserveNow:
		}
		if !q.reserveDue() {
			continue
		}
		if q.save(toReserve) != nil || q.journal.blank.Load() {
			time.Sleep(beat) // or the calls that wait would have it try without end
		}
		q.config.Changed()
	}
}
