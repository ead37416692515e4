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
// The first wait is random up to Base, which spreads the fleet. Each later one
// is from a third to two thirds of all the waits so far, with that upper bound
// kept between Base and Cap. So waits grow by half on average, and 10 s after
// an outage of 15 s every client has dialled again. With the doubling windows
// of [Policy.Do], a client that drew a few short waits would by then draw a
// very long one, and the fleet is not back until that client is.
type Backoff struct {
	base, limit time.Duration

	mu    sync.Mutex
	grown time.Duration // two thirds of the waits since Reset, up to limit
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
	longest := max(b.base, b.grown)
	window := longest / 2
	if b.grown == 0 {
		window = longest
	}
	wait := longest - randomPhase().Offset(window)
	b.grown += min(wait-wait/3, b.limit-b.grown)
	return wait
}

// Reset starts the waits again, as after a healthy session.
func (b *Backoff) Reset() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.grown = 0
}
