package cache

import (
	"net/http"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/stagger/stagger/proxy/internal/httpcache"
	"github.com/stagger/stagger/proxy/internal/trim"
)

// How long a copy lasts follows from its answer and from the route's settings of
// today, not from those under which it was fetched.

// storeMargin is how much longer a store keeps a copy than it may be used. A
// proxy that restarts with a longer ttl or stale then still finds it.
const storeMargin = 15 * time.Minute

// end returns when a copy is of no more use. A brief copy ends once it is stale,
// because the latest copy under its coarse key stands in for it.
func (c *Copy) end(brief bool) time.Time {
	end := c.Discard()
	if brief {
		end = c.Expires.Add(c.WhileRefreshing)
	}
	if !c.midnight.IsZero() && c.midnight.Before(end) {
		return c.midnight
	}
	return end
}

// midnightOf returns the end of the day that an answer calls today, going by the
// seconds east of UTC in one of its fields. Of a list of places, the first whose
// day ends counts. It returns zero if there is no such field.
func midnightOf(e *httpcache.Entry, offsetField string) (first time.Time) {
	if offsetField == "" || e.Status != http.StatusOK {
		return first
	}
	// Around midnight, assume the earlier day: the call takes time, and the
	// upstream's clock may be behind.
	made := e.Received
	date, _ := http.ParseTime(e.Header.Get("Date"))
	for _, t := range []time.Time{e.Sent, date} {
		if !t.IsZero() && t.Before(made) {
			made = t
		}
	}
	for _, place := range gjson.ParseBytes(withoutBOM(e.Body)).Array() {
		if offset := place.Get(trim.Path(offsetField)); offset.Type == gjson.Number {
			day := made.In(time.FixedZone("", int(offset.Int())))
			end := time.Date(day.Year(), day.Month(), day.Day()+1, 0, 0, 0, 0, day.Location())
			if first.IsZero() || end.Before(first) {
				first = end
			}
		}
	}
	return first
}

// reopen returns the copy of a stored entry under a route's present rules, and
// when it ends.
func (r *Rules) reopen(e *httpcache.Entry, from source, brief bool) (*Copy, time.Time) {
	if e.IsIndex() { // it must not end before its variants do
		index := *e
		if end := e.Received.Add(r.Policy.TTL + r.Policy.Stale); end.After(e.Expires) {
			index.Expires = end
		}
		return &Copy{Entry: &index}, index.Expires
	}
	c := newCopy(r.Policy.Retime(e), from, r)
	return c, c.end(brief)
}

// Retime applies a route's changed rules to its copies in memory. Those in the
// store follow in the background, or else when they are loaded.
func (c *Cache) Retime(rules *Rules) {
	longer := map[address]time.Time{}
	for _, it := range c.memory.itemsOf(rules.Route) {
		brief := !it.value.IsIndex() && it.until.Before(it.value.end(false))
		retimed, end := rules.reopen(it.value.Entry, it.value.source, brief)
		if c.memory.copies.get(it.key, time.Now()) == it.value {
			c.memory.put(it.address, retimed, end)
		}
		if end.After(it.until) {
			longer[it.address] = end
		}
	}
	c.running.Go(func() {
		for a, end := range longer {
			c.extendStored(rules, a, end)
		}
	})
}

// extendStored gives a record a later end. It saves what it has just loaded, and
// not what is in memory, so it cannot undo another proxy's write.
func (c *Cache) extendStored(rules *Rules, a address, end time.Time) {
	room := reservation{memory: c.memory}
	defer room.release()
	l := c.store.lease(a.key, rules.Patience)
	records, _ := l.load([]address{a}, &room, false)
	for i, r := range records {
		records[i].Entry, records[i].Until = rules.Policy.Retime(r.Entry), end.Add(storeMargin)
	}
	l.end(records)
}

// midnightCounts says how many copies of a route will end together, so that the
// quota to fetch them again can be kept. Counting takes a pass over all copies,
// so a count is used for a minute.
type midnightCounts struct {
	mu      sync.Mutex
	counted time.Time
	copies  map[int64]int // by the Unix time of their midnight
}

// endingBy returns how many of a route's copies that could stand in will have
// reached their midnight by a given time.
func (m *memory) endingBy(r *Rules, midnight, now time.Time) (n int) {
	counts := &r.midnights
	counts.mu.Lock()
	defer counts.mu.Unlock()
	if now.Sub(counts.counted) >= time.Minute {
		counts.counted, counts.copies = now, map[int64]int{}
		for _, it := range m.itemsOf(r.Route) {
			if c := it.value; !c.midnight.IsZero() && it.until.Equal(c.end(false)) {
				counts.copies[c.midnight.Unix()]++
			}
		}
	}
	for at, copies := range counts.copies {
		if at > now.Unix() && at <= midnight.Unix() {
			n += copies
		}
	}
	return n
}
