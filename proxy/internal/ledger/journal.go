package ledger

import (
	"slices"
	"time"
)

const (
	// A crash wastes what is reserved. That is as much as the calls of the last
	// rateSpan, which outlasts the write of the next journal even on a slow disk.
	rateSpan = time.Second
	// However high the rate, it is at most this part of a limit and this many calls.
	reservedPart = 50
	mostReserved = 500 * Call

	// journalAge is how long a journal stays good while no replica calls.
	journalAge = time.Minute
)

// A Journal is what a replica keeps on its own disk: its name, its shares, its
// calls, and all that it knows of the group.
type Journal struct {
	Name    string        `json:"name"`
	Version uint64        `json:"version"`
	Written Time          `json:"written"` // by the replica's clock, as are Until, Windows and History
	Until   Time          `json:"until"`
	Windows []Window      `json:"windows"`
	History History       `json:"history,omitempty"`
	Dropped []Window      `json:"dropped,omitempty"` // what earlier releases kept in place of a history
	Unknown Weight        `json:"unknown"`           // calls that were running, or could still be made
	Record  Record        `json:"record"`
	Ahead   time.Duration `json:"ahead"` // the store's clock

	reserved Weight
}

// Journal returns what to write, and [Replica.Saved] is told when it has been.
// Calls may go on in between. The last journal of a process reserves nothing,
// and no call is granted after it.
func (r *Replica) Journal(now Time, last bool) *Journal {
	j := &Journal{Name: r.name, Version: r.version, Written: now, Until: r.until, History: r.history.shifted(0), Record: r.record, Ahead: r.ahead}
	for _, w := range r.windows {
		j.Windows = append(j.Windows, Window{w.Span, w.Share, w.Ended.after(now).shifted(0)})
	}
	j.reserved = r.taken
	if !last {
		j.reserved += r.reserve(now)
	}
	// Until it is saved, a crash may leave this journal or the one before.
	r.reserved = min(r.reserved, j.reserved)
	j.Unknown = r.running + j.reserved - r.taken
	return j
}

// reserve returns how much to reserve ahead. One call makes no rate, so a replica
// that seldom calls reserves each as it comes, and a crash costs it nothing.
func (r *Replica) reserve(now Time) Weight {
	ahead := max(r.recent.after(now).sum()-r.unit, 0)
	if r.waitsToCall(now) {
		ahead += max(r.waiting, r.unit)
	}
	for _, w := range r.windows {
		// A limit for a second has room again by the time that a process has restarted.
		if w.Span > time.Second {
			ahead = min(ahead, max(min(w.limit/reservedPart, mostReserved), r.unit))
		}
	}
	return ahead
}

// waitsToCall reports whether a call waits that the shares have room for.
func (r *Replica) waitsToCall(now Time) bool { return r.waiting > 0 && r.Fits(now, r.unit) }

// Saved notes that a journal would now outlast a power cut.
func (r *Replica) Saved(j *Journal) { r.saved, r.reserved = j, j.reserved }

// ReserveDue reports whether a new journal is needed because calls will soon have
// to wait for one, or because the rate has fallen far below what is reserved.
func (r *Replica) ReserveDue(now Time) bool {
	if !r.config.Journal {
		return false
	}
	left, wanted := r.reserved-r.taken, r.reserve(now)
	return left < wanted/2 || left > 2*wanted || left < r.unit && r.waitsToCall(now)
}

// JournalDue reports whether the journal is out of date. No proposal may go to
// the store while it is: after a crash, the replica would go back to a share
// that it had given away.
func (r *Replica) JournalDue(now Time) bool {
	j := r.saved
	if !r.config.Journal {
		return false
	}
	if j == nil || j.Name != r.name || now-j.Written > journalAge || len(j.Windows) != len(r.windows) || len(j.Record) != len(r.record) {
		return true
	}
	for i, w := range r.windows {
		if j.Windows[i].Span != w.Span || j.Windows[i].Share != w.Share {
			return true
		}
	}
	for _, m := range r.record {
		if i := j.Record.index(m.Name); i < 0 || m.Left != j.Record[i].Left || m.total() != j.Record[i].total() {
			return true
		}
	}
	return false
}

func (m *Member) total() (sum Weight) {
	for _, w := range m.Windows {
		sum += w.Ended.sum()
	}
	return sum + Buckets(m.History).sum()
}

// Restore has a new replica go on from the journal of an earlier process,
// written so long ago. What that reserved counts as used.
func (r *Replica) Restore(j *Journal, now Time, ago time.Duration) {
	shift := now - max(ago, 0) - j.Written
	r.name, r.record, r.ahead = j.Name, j.Record, j.Ahead-shift
	// The earlier process wrote an unknown number of versions after its journal.
	r.version = (j.Version>>32 + 1) << 32
	if ago >= 0 && j.Until > j.Written { // a clock that went back cannot time a lease
		r.until = j.Until + shift
	}
	r.history = j.History.orFrom(slices.Concat(j.Windows, j.Dropped)).shifted(shift)
	windows := slices.Clone(j.Windows)
	for i, w := range windows {
		windows[i].Ended = w.Ended.shifted(shift)
	}
	r.adopt(windows)
	r.count(now, j.Unknown)
}
