package cache

import "time"

// A store keeps copies outside the process. It has no errors to report: what it
// cannot reach, it does not have.
type store interface {
	// lease begins one fetch's use of the store, which takes about patience at
	// most.
	lease(slot Key, patience time.Duration) lease
	// setRoutes gives the URL of each route's upstream.
	setRoutes(upstreams map[Tag]string)
	// catchUp ends the generations that other users of the store have outdated,
	// if the store does not do so by itself. It is on the path of a hit.
	catchUp(now time.Time)
	// invalidate removes the copies of a resource.
	invalidate(resource Tag)
	// purge removes the copies of a route, or of everything.
	purge(route Tag)
	close()
}

// An address is where a copy is kept: under its key, among the copies that end
// with the same generations.
type address struct {
	key  Key
	deps dependencies
}

// A lease is one fetch's use of a store.
type lease interface {
	// load returns the records that the store has at some addresses, as far as
	// there is room for them. With claim it also reserves the slot for this
	// replica, and reports false if another is fetching it.
	load(from []address, room *reservation, claim bool) (records []record, claimed bool)
	// end saves those records whose resource has not been invalidated since it
	// was loaded, and gives up any claim.
	end(records []record)
}

// noStore is the store of a cache that has only its memory.
type noStore struct{}

func (noStore) lease(Key, time.Duration) lease                      { return noStore{} }
func (noStore) setRoutes(map[Tag]string)                            {}
func (noStore) catchUp(time.Time)                                   {}
func (noStore) invalidate(Tag)                                      {}
func (noStore) purge(Tag)                                           {}
func (noStore) close()                                              {}
func (noStore) load([]address, *reservation, bool) ([]record, bool) { return nil, true }
func (noStore) end([]record)                                        {}
