package cache

import "time"

// A store keeps copies outside the process. It has no errors to report: what it
// cannot reach, it does not have.
type store interface {
	// lease begins one fetch's use of the store, which takes about patience at
	// most.
	lease(deps dependencies, slot Key, patience time.Duration) lease
	// setRoutes gives the URL of each route's upstream.
	setRoutes(upstreams map[Tag]string)
	// catchUp ends the generations that other users of the store have outdated,
	// if the store does not do so by itself. It is on the path of a hit.
	catchUp(now time.Time)
	// invalidate removes the copies of a resource.
	invalidate(resource Tag)
	// drop removes those with some keys. Other users of the store forget all
	// of the resource's copies, and load the rest again.
	drop(resource Tag, keys []Key)
	// purge removes the copies of a route, or of everything.
	purge(route Tag)
	close()
}

// A lease is one fetch's use of a store.
type lease interface {
	// load returns the records that the store has under the keys, as far as
	// there is room for them. With claim it also reserves the slot for this
	// replica, and reports false if another is fetching it.
	load(keys []Key, room *reservation, claim bool) (records []record, claimed bool)
	// end saves records, unless their resource has been invalidated since the
	// first load, and gives up any claim.
	end(records []record)
}

// noStore is the store of a cache that has only its memory.
type noStore struct{}

func (noStore) lease(dependencies, Key, time.Duration) lease    { return noStore{} }
func (noStore) setRoutes(map[Tag]string)                        {}
func (noStore) catchUp(time.Time)                               {}
func (noStore) invalidate(Tag)                                  {}
func (noStore) drop(Tag, []Key)                                 {}
func (noStore) purge(Tag)                                       {}
func (noStore) close()                                          {}
func (noStore) load([]Key, *reservation, bool) ([]record, bool) { return nil, true }
func (noStore) end([]record)                                    {}
