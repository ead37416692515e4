package proxy

import (
	"errors"
	"path"

	"github.com/stagger/stagger/proxy/internal/cache"
)

// ErrNoRoute is the error of purging a route that is not there.
var ErrNoRoute = errors.New("no route has this path")

// Reload replaces the settings. Requests in progress finish under the old ones,
// and copies, counts, pauses and wake slots stay. After an error the old
// settings hold.
//
// State, Store, StorePrefix and Replicas cannot change, nor with Redis the name of
// an upstream. The Logger stays, and so does the Transport of an upstream that
// keeps its URL.
func (p *Proxy) Reload(c Config) error {
	if err := c.Check(); err != nil {
		return err
	}
	c = c.withDefaults()
	p.changing.Lock()
	defer p.changing.Unlock()
	if p.closed {
		return errors.New("the proxy is closed")
	}

	old := p.settings.Load().config
	const fixed = "cannot change without a restart"
	var k checker
	k.require(c.Store == old.Store, "store", fixed)
	k.require(c.State == old.State, "state", fixed)
	k.require(c.StorePrefix == old.StorePrefix, "store_prefix", fixed)
	k.require(c.Replicas == old.Replicas, "replicas", fixed)
	if k.err != nil {
		return k.err
	}
	if err := c.checkLimitsLast(); err != nil {
		return err
	}
	if err := p.apply(c); err != nil {
		return errors.Join(err, p.apply(old)) // some upstreams may have taken the new limits
	}
	return nil
}

// Purge removes the copies of the route with a given Path or, if that is empty,
// of all routes. They also go from the state folder, and from Redis and the other
// replicas as soon as Redis can be reached.
func (p *Proxy) Purge(route string) error {
	if route == "" {
		p.cache.Purge(cache.Tag{})
		return nil
	}
	for _, e := range p.settings.Load().endpoints {
		if path.Clean(e.Path) == path.Clean(route) {
			p.cache.Purge(e.rules.Route)
			return nil
		}
	}
	return ErrNoRoute
}
