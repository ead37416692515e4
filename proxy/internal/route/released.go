package route

// Up to commit 27bc7b3, the length of a route's TTL was part of its keys. This
// file finds the copies that were stored then.

// ReleasedKeys returns the keys that Key and the coarse key had then, by what they are
// now. It leaves out those that are the same.
func (q *Request) ReleasedKeys(coarse [32]byte) map[[32]byte][32]byte {
	if !q.route.hasTTL() || q.question != nil {
		return nil
	}
	route, then := *q.route, *q
	route.scope, then.route = q.route.releasedScope, &route
	key, _ := then.key(route.keys, false)
	keys := map[[32]byte][32]byte{q.Key: key}
	if route.coarse.len() > 0 {
		keys[coarse] = then.CoarseKey()
	}
	return keys
}
