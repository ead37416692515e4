package retry

import (
	"sync"
	"time"
)

// defaultReconnectBase spreads a fleet over a time that few users would notice.
// A server that needs longer can say so: see package admit.
const defaultReconnectBase = 5 * time.Second

// A Backoff gives the waits between the dials of one client, for a library that
// owns its reconnect loop. It never says to stop. Goroutines may share one.
//
// The first wait is random below Base, which spreads the fleet. Each later one
// is between half and all of the waits so far, taken as at least Base and at
// most Cap. So after an outage of ten seconds, every client has dialled again
// within ten more. With the doubling windows of [Policy.Do], a client that drew
// a few short waits would by then draw a very long one, and the fleet is not
// back until that client is.
type Backoff struct {
	base, limit time.Duration

	mu     sync.Mutex
	waited time.Duration // since Reset, counted up to limit
}

// Backoff returns a new Backoff with the policy's Base and Cap. Here Base
// defaults to 5 s, which suits a fleet that reconnects.
func (p Policy) Backoff() *Backoff {
	base, limit := p.bounds(defaultReconnectBase)
	return &Backoff{base: base, limit: limit}
}

// NextBackOff returns the wait before the next dial.
func (b *Backoff) NextBackOff() time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	longest := max(b.base, b.waited)
	window := longest / 2
	if b.waited == 0 {
		window = longest
	}
	wait := longest - randomPhase().Offset(window)
	b.waited += min(wait, b.limit-b.waited)
	return wait
}

// Reset starts the waits again, as after a healthy session.
func (b *Backoff) Reset() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.waited = 0
}
