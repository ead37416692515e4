package ledger

import (
	"math"
	"slices"
	"time"

	"github.com/stagger/stagger/internal/units"
)

// A Record is what a group knows of itself. Its times are by the store's clock.
// Nothing in it is changed in place, so copies can share its parts.
type Record []Member

// A Member is one replica's entry in a record. Only that replica writes it,
// apart from casting doubt on it.
type Member struct {
	Name    string `json:"name"`
	Version uint64 `json:"version"` // grows with every entry that it writes
	Heard   Time   `json:"heard"`
	Until   Time   `json:"until"` // when its lease and its last calls have surely ended
	Left    bool   `json:"left,omitempty"`
	// Doubted marks an entry that was restored from another replica's memory.
	// The member may since have written one with any share at all.
	Doubted bool `json:"doubted,omitempty"`

	Windows []Window `json:"windows"` // by span
	History History  `json:"history,omitempty"`
	Running Weight   `json:"running,omitempty"`

	Waiting Weight `json:"waiting,omitempty"`
	Unit    Weight `json:"unit,omitempty"`    // the weight of one of its calls
	Starved Time   `json:"starved,omitempty"` // since when it has waited in vain
}

// A Window is a replica's state under the limit of one span.
type Window struct {
	Span  time.Duration `json:"span"`
	Share Weight        `json:"share"`
	Ended Buckets       `json:"ended"`
}

func (m *Member) window(span time.Duration) Window { return windowFor(span, m.Windows, m.History) }

// used returns what the member is known to have used.
func (m *Member) used(span time.Duration, now Time) Weight {
	return m.window(span).Ended.after(now).sum() + m.Running
}

// claim returns the most that the member can be using. Nobody can tell whether
// a silent member is dead or cut off, so it is taken to fill its share just as
// its lease ends.
func (m *Member) claim(span time.Duration, now Time) Weight {
	w := m.window(span)
	if now < m.Until {
		return max(w.Share, m.used(span, now))
	}
	known := w.Ended.after(now).sum()
	if now >= m.Until+countsAtMost(span) {
		return known
	}
	return known + max(w.Share-w.Ended.after(m.Until).sum(), m.Running)
}

// inDoubt reports whether the member's claim under a limit is unknown.
func (m *Member) inDoubt(span time.Duration, now Time) bool {
	return m.Doubted && now < m.Until+countsAtMost(span)
}

// historyOutlasts is how long the history of a member that has gone stays in the
// record. It covers a monthly limit; a year of such members would be too many.
const historyOutlasts = 31 * units.Day

// end returns when the entry can be forgotten. That of a member who has left
// stays as long as its older ones could, or they would seem to be lost.
func (m *Member) end() Time {
	var span time.Duration
	if n := len(m.Windows); n > 0 {
		span = m.Windows[n-1].Span
	}
	if len(m.History) > 0 {
		span = max(span, historyOutlasts)
	}
	return m.Until + countsAtMost(span)
}

// aged returns the entry without the detail that no longer matters, so that
// members who have gone take little room.
func (m Member) aged(now Time) Member {
	m.History, m.Windows = m.History.coarsened(now), slices.Clone(m.Windows)
	for i, w := range m.Windows {
		if now >= m.Until+countsAtMost(w.Span) {
			m.Windows[i].Ended = w.Ended.after(now)
		}
	}
	return m
}

// End returns when all of the record can be forgotten.
func (r Record) End() (end Time) {
	for i := range r {
		end = max(end, r[i].end())
	}
	return end
}

func (m *Member) newerThan(other *Member) bool {
	return m.Version > other.Version || m.Version == other.Version && m.Doubted && !other.Doubted
}

func (r Record) index(name string) int {
	return slices.IndexFunc(r, func(m Member) bool { return m.Name == name })
}

// With returns the record with an entry, unless it has a later one of that name.
func (r Record) With(m Member) Record {
	r, _ = merge(r, Record{m}, math.MinInt64)
	return r
}

// merge returns the latest entry of each member. Lost reports that the store
// lacks something that it once had: it was emptied, or went back to a backup.
func merge(stored, remembered Record, now Time) (merged Record, lost bool) {
	merged = slices.DeleteFunc(slices.Clone(stored), func(m Member) bool { return now >= m.end() })
	for _, m := range remembered {
		switch i := merged.index(m.Name); {
		case now >= m.end():
		case i < 0:
			merged, lost = append(merged, m), true
		case m.newerThan(&merged[i]):
			merged[i], lost = m, true
		}
	}
	return merged, lost
}

// doubted returns the record as it must be read after a loss: any member that
// was running may have grown its share, and renewed its lease, a moment ago.
func (r Record) doubted(now Time) Record {
	r = slices.Clone(r)
	for i := range r {
		if m := &r[i]; !m.Left && now < m.Until {
			m.Doubted, m.Heard, m.Until = true, now, max(m.Until, now+m.Until-m.Heard)
		}
	}
	return r
}
