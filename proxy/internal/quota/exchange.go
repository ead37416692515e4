package quota

import (
	"time"

	"github.com/stagger/stagger/proxy/internal/ledger"
)

const (
	// maxConflicts is how often an exchange starts over because another replica
	// wrote first.
	maxConflicts = 10
	// searchInterval is how often the folder is searched for the journal of a
	// replica that has fallen silent.
	searchInterval = 10 * time.Second
)

// A store keeps the group's record. One goroutine uses it at a time.
type store interface {
	// read returns the record, and the time by the store's clock.
	read() (ledger.Record, ledger.Time, error)
	// replace writes a record, unless that has changed since the last read.
	replace(ledger.Record) (replaced bool, err error)
	// untouched reports whether the record is surely as this replica left it.
	untouched() bool
}

func (q *Quota) keepExchanging() {
	ticker := time.NewTicker(beat)
	defer ticker.Stop()
	var searched time.Time
	for last := time.Now(); ; {
		select {
		case <-q.closing:
			return
		case <-q.exchangeNow:
		case <-ticker.C:
			signal(q.reserveNow) // the rate may have fallen
			if time.Since(last) < lease/6 && q.maySkipBeat() {
				continue
			}
		}
		last = time.Now()
		q.exchange(false)
		q.config.Changed()
		if c, silent := q.silentPeers(); silent && time.Since(searched) >= searchInterval {
			searched = time.Now()
			retireAbandoned(c)
		}
	}
}

// silentPeers reports whether another replica has fallen silent, and returns the
// present settings.
func (q *Quota) silentPeers() (c Config, some bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	_, silent := q.replica.Peers(q.now())
	c = q.config
	c.Limits = q.limits
	return c, silent > 0
}

// maySkipBeat spares the disk of a proxy that runs alone, and the store of one
// that has no limits and no calls to report.
func (q *Quota) maySkipBeat() bool {
	untouched := q.store.untouched()
	q.mu.Lock()
	defer q.mu.Unlock()
	peers, _ := q.replica.Peers(q.now())
	alone := peers == 0 && untouched && !q.short
	idle := len(q.limits) == 0 && !q.unreported
	return (alone || idle) && !q.cutOff
}

// exchange reads the record and writes it back with this replica's new entry.
func (q *Quota) exchange(leaving bool) {
	var err error
	var done bool
	asked := q.now()
	for conflicts := 0; err == nil && !done && conflicts < maxConflicts; conflicts++ {
		done, err = q.propose(leaving)
	}

	q.mu.Lock()
	defer q.mu.Unlock()
	q.granted, q.cutOff = false, err != nil
	q.unreported = q.unreported || !done
	if q.cutOff {
		q.replica.Disconnect()
	}
	stranded := q.cutOff && !leaving && !q.replica.HasShare(q.now())
	if stranded && !q.stranded {
		q.config.Log.Error("no calls are made: this replica has no share of the limit, and must reach the store to get one", "error", err)
	}
	q.stranded = stranded
	select {
	case <-q.ready:
	default:
		if q.cutOff || done && q.replica.Settled(asked) || q.replica.Fits(asked, ledger.Call) {
			close(q.ready)
		}
	}
}

func (q *Quota) propose(leaving bool) (done bool, err error) {
	read := ledger.Reading{Asked: q.now()}
	read.Record, read.Now, err = q.store.read()
	if err != nil {
		return false, err
	}
	q.assumeTheWorst(read.Record)

	q.mu.Lock()
	proposal := q.replica.Plan(read, leaving)
	q.unreported = false
	q.mu.Unlock()
	if err := q.save(ifDue); err != nil {
		return false, err
	}
	if done, err = q.store.replace(proposal.Record); !done {
		return false, err
	}
	q.mu.Lock()
	q.replica.Commit(proposal)
	q.mu.Unlock()
	_ = q.save(ifDue) // with an older journal, a restart only has less
	return true, nil
}
