package cache

import "github.com/stagger/stagger/proxy/internal/httpcache"

// earlierAddresses returns where earlier releases kept the wanted copies. They kept
// all copies under the coarse resource, and the first release had other keys.
func (f *fetch) earlierAddresses(wanted []address) (earlier []address) {
	for _, a := range wanted {
		if a.deps != f.coarseDeps {
			earlier = append(earlier, address{a.key, f.coarseDeps})
		}
		if key, ok := f.plan.Released[a.key]; ok {
			earlier = append(earlier, address{key, f.coarseDeps})
		}
	}
	return earlier
}

// upgrade returns a record as this release would have stored it.
//
// On a route without a TTL, the first release sent upstream the credentials whose
// names it did not know, and left them out of the key. So such a copy may be
// somebody else's, and is served only once the upstream has confirmed its ETag for
// this caller.
func (f *fetch) upgrade(r record) record {
	for key, released := range f.plan.Released {
		if r.key == released {
			r.key = key
		}
		if r.Source == source(released[:]) {
			r.Source = source(key[:])
		}
	}
	if e := r.Entry; !r.Keyed && !e.IsIndex() {
		httpcache.DropOwn(e.Header)
		if f.rules.Policy.TTL == 0 {
			e.Expires, e.Due, e.WhileRefreshing, e.OnFailure = e.Born, e.Born, 0, 0
			e.Header.Del("Last-Modified")
		}
	}
	return r
}

// holdsVersion1 reports whether a record in Redis is from the first release, and no
// write has outdated it. Such a record has no generation for a write to delete. But
// it is older than the stream of changes, which therefore has every write since.
func (l *changeLog) holdsVersion1(r record) bool {
	if r.Generation != "" {
		return false
	}
	l.read()
	l.reading.Lock()
	defer l.reading.Unlock()
	return !l.behind.Load() && l.count < maxChanges && !l.changed[r.deps.resource.tag]
}
