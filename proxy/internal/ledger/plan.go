package ledger

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"
)

const (
	// silence is how long a member may go unheard before the others stop
	// expecting it to give any of its share back.
	silence = 2 * time.Second
	// fewCalls is how much spare quota is too little to keep any back.
	fewCalls = 10
)

// A Reading is the record as a store gave it.
type Reading struct {
	Record Record
	Now    Time // by the store's clock
	Asked  Time // by the replica's, before it asked
}

// A Proposal is a record to put in place of the one that was read.
type Proposal struct {
	Record Record
	until  Time
	own    []Window
}

// Plan works out the replica's new shares. One that shrinks does so at once.
// The caller then writes a journal if one is due, replaces the record unless
// another replica has done so since it was read, and calls [Replica.Commit].
//
// A replica that is leaving gives up its shares. Its calls go on counting.
func (r *Replica) Plan(read Reading, leaving bool) Proposal {
	record := r.learn(read)
	me := Member{
		Name: r.name, Version: r.version, Heard: read.Now, Left: leaving,
		Until:   read.Now + r.config.Lease + r.config.Lease/100 + r.timeout, // allows for a slow clock
		Running: r.running, Waiting: r.waiting, Unit: r.unit, Windows: make([]Window, len(r.windows)),
		History: r.history.shifted(r.ahead),
	}
	if r.starved != 0 {
		me.Starved = r.starved + r.ahead
	}
	for i, w := range r.windows {
		me.Windows[i] = Window{w.Span, w.Share, w.Ended.after(read.Asked).shifted(r.ahead)}
	}
	var others Record
	for _, m := range record {
		if m.Name != r.name {
			others = append(others, m.aged(read.Now))
		}
	}
	for i := range r.windows {
		w, share := &r.windows[i], &me.Windows[i].Share
		switch {
		case leaving:
			*share = 0
		case read.Asked >= r.settled:
			*share = nextShare(w, &me, others, read.Now)
		}
		w.Share = min(w.Share, *share)
	}
	return Proposal{append(others, me), read.Asked + r.config.Lease, me.Windows}
}

// learn takes in a reading, and returns the record to build on.
func (r *Replica) learn(read Reading) Record {
	record, lost := merge(read.Record, r.record, read.Now)
	if lost || !r.connected {
		r.settled = read.Asked + r.config.Grace
	}
	r.record, r.ahead, r.connected = record, read.Now-read.Asked, true

	if i := record.index(r.name); i >= 0 && record[i].Version > r.version {
		// The journal was copied, or came back from a backup. Another replica has
		// gone on under this name, so this one starts anew, with no share.
		r.name, r.until = fmt.Sprint(r.config.Name, "-", r.version), math.MinInt64
	}
	if r.version++; read.Asked >= r.until {
		for i := range r.windows {
			r.windows[i].Share = 0
		}
	}
	if lost {
		return record.doubted(read.Now)
	}
	return record
}

// Commit makes a proposal's shares the replica's, once the store has taken it.
func (r *Replica) Commit(p Proposal) {
	r.record, r.until = p.Record, p.until
	for i := range r.windows {
		w := &r.windows[i]
		w.Share = min(windowFor(w.Span, p.own, nil).Share, w.limit)
	}
}

// Disconnect notes that the store is out of reach. It may come back changed.
func (r *Replica) Disconnect() { r.connected = false }

// Settled reports whether the replica is in touch with the store, and the grace
// is over.
func (r *Replica) Settled(now Time) bool { return r.connected && now >= r.settled }

// Peers returns how many other members hold shares, and how many of those have
// fallen silent.
func (r *Replica) Peers(now Time) (peers, silent int) {
	for _, m := range r.record {
		if m.Name != r.name && !m.Left && now+r.ahead < m.Until {
			peers++
			if !m.present(now + r.ahead) {
				silent++
			}
		}
	}
	return peers, silent
}

func (m *Member) present(now Time) bool { return !m.Left && !m.Doubted && now-m.Heard < silence }

// nextShare moves a share towards its fair size. This is the only place where
// one grows, and it grows only by what nobody claims.
func nextShare(w *window, me *Member, others []Member, now Time) Weight {
	unclaimed, divisible := w.limit, w.limit
	demands := []demand{me.demand(w.Span, now)}
	for i := range others {
		m := &others[i]
		if m.inDoubt(w.Span, now) {
			return w.Share
		}
		claim := m.claim(w.Span, now)
		if m.present(now) {
			d := m.demand(w.Span, now)
			if demands = append(demands, d); d.starved < demands[0].starved {
				claim = max(claim, d.unit) // it has waited longer, so leave it room for one call
			}
		} else {
			divisible -= claim
		}
		unclaimed -= claim
	}
	return min(fairShare(max(divisible, 0), demands), max(w.Share, unclaimed))
}

// A demand is what a member would like of one limit.
type demand struct {
	name       string
	want, unit Weight
	starved    Time // since when it has had none of this limit; else the end of time
}

func (m *Member) demand(span time.Duration, now Time) demand {
	used := m.used(span, now)
	d := demand{m.Name, used + m.Waiting, max(m.Unit, 1), math.MaxInt64}
	if used == 0 && m.Starved != 0 {
		d.starved = m.Starved
	}
	return d
}

// fairShare divides a total, and returns the part of the first demand.
func fairShare(total Weight, demands []demand) Weight {
	mine, n := demands[0], Weight(len(demands))

	// Those who want less than an equal part leave more to the rest.
	slices.SortFunc(demands, func(a, b demand) int { return cmp.Compare(a.want, b.want) })
	left, met := total, Weight(0)
	for ; met < n && demands[met].want*(n-met) <= left; met++ {
		left -= demands[met].want
	}
	if met == n {
		// Spare quota serves a replica that is cut off, but is lost with one
		// that dies and never returns. So one part stays unclaimed.
		spare := max(left/(n+1), min(left/n, fewCalls*mine.unit))
		return mine.want + spare/mine.unit*mine.unit
	}

	// An equal part of "2/s" among three is no call at all. So parts are rounded
	// up to whole calls while that lasts, first for those who have had none.
	level := left / (n - met)
	slices.SortFunc(demands, func(a, b demand) int {
		return cmp.Or(cmp.Compare(a.starved, b.starved), cmp.Compare(a.name, b.name))
	})
	for _, d := range demands {
		part := min(d.want, (level+d.unit-1)/d.unit*d.unit, total)
		if d.name == mine.name {
			return part
		}
		total -= part
	}
	return 0
}
