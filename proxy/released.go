package proxy

// Up to commit 27bc7b3, the length of a route's TTL was part of its keys. This
// file finds the copies that were stored then.

// releasedKeys maps the request's key and its coarse key to those that they were
// then. It returns nil if they have not changed.
func (q *request) releasedKeys(coarse [32]byte) map[[32]byte][32]byte {
	e := q.endpoint
	if e.TTL == 0 || q.question != nil {
		return nil
	}
	keys := map[[32]byte][32]byte{}
	keys[q.key], _ = q.digest(e.releasedScope, e.keys, false)
	if e.coarse.Len() > 0 {
		keys[coarse], _ = q.digest(e.releasedScope, e.keys, true)
	}
	return keys
}
