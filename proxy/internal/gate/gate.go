package gate

import (
	"context"
	"sync"
	"time"

	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/retry"
)

// probePoll is how often calls look whether the probe ahead of them is back.
const probePoll = 50 * time.Millisecond

// A Gate stands before one upstream. It is safe for use by many goroutines.
type Gate struct {
	queue  queue
	pauses Pauses
}

// NewGate returns a gate that lets concurrency calls run at once. The limits
// are those of the quota; the gate paces refreshes by them.
func NewGate(limits []units.Limit, concurrency int, quota Quota, pauses Pauses) *Gate {
	g := &Gate{queue: queue{quota: quota, concurrency: concurrency}, pauses: pauses}
	for _, limit := range limits {
		g.queue.paces = append(g.queue.paces, pace{limit: limit})
	}
	return g
}

// A Call is a wish to send one request.
type Call struct {
	Credential string // a digest of what the upstream knows the caller by
	Weight     Weight
	Refresh    bool          // nobody depends on it, as there is a copy to serve
	Patience   time.Duration // how long it may queue
}

// A Reason says why a call was refused.
type Reason string

// The reasons, in words for the caller.
const (
	Paused Reason = "the upstream has asked for a pause"
	Spent  Reason = "the upstream's quota is used up for now"
	Busy   Reason = "too many requests are waiting for the upstream"
)

// A Refusal is the error for a call that may not go.
type Refusal struct {
	Reason Reason
	Wait   time.Duration // asking again any sooner is pointless
}

func (r *Refusal) Error() string { return string(r.Reason) }

// Enter waits until the call may go. It fails with a *Refusal, at once if
// waiting cannot help, or with the context's error.
func (g *Gate) Enter(ctx context.Context, call Call) (*Pass, error) {
	deadline := time.Now().Add(call.Patience)
	for {
		pause := g.pauses.Get(call.Credential)
		if pause.Left > 0 {
			return nil, &Refusal{Paused, pause.Left}
		}
		if !pause.Probing {
			if err := g.queue.wait(ctx, call, deadline); err != nil {
				return nil, err
			}
			if pass := g.admit(call); pass != nil {
				return pass, nil
			}
		}
		if time.Until(deadline) < probePoll {
			return nil, &Refusal{Reason: Paused}
		}
		select {
		case <-time.After(probePoll):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// admit looks at the pause again, as one may have begun while the call queued.
func (g *Gate) admit(call Call) *Pass {
	pass := &Pass{gate: g, call: call}
	pause := g.pauses.Get(call.Credential)
	if pause.Strikes == 0 {
		return pass
	}
	if pause.Left == 0 && g.pauses.ClaimProbe(call.Credential) {
		pass.strikes = pause.Strikes
		return pass
	}
	pass.Failed(false)
	pass.Leave()
	return nil
}

// Load returns how many calls are running and how many are queued.
func (g *Gate) Load() (running, queued int) {
	g.queue.mu.Lock()
	defer g.queue.mu.Unlock()
	return g.queue.running, g.queue.misses.Len() + g.queue.refreshes.Len()
}

// A Pass allows one request. Its holder reports what came of it with one of
// Answered, Throttled and Failed, and calls Leave when the body has been read.
type Pass struct {
	gate    *Gate
	call    Call
	strikes int // of the pause that this call probes, if it does
	left    sync.Once
}

// Answered reports any answer other than a request to slow down.
func (p *Pass) Answered() {
	p.gate.queue.settle(p.call.Weight, true)
	if p.strikes > 0 {
		p.gate.pauses.EndProbe(p.call.Credential, true)
	}
}

// Throttled pauses the credential for as long as the upstream said or, given
// zero, for a backoff. It returns the length of the pause.
func (p *Pass) Throttled(told time.Duration) time.Duration {
	p.gate.queue.settle(p.call.Weight, true)
	// Only a probe adds a strike. Calls that ran together are one offence.
	length := min(told, maxPause)
	if length <= 0 {
		length = Backoff(p.strikes+1, 2*time.Second, 5*time.Minute)
	}
	p.gate.pauses.Extend(p.call.Credential, length, p.strikes+1)
	return length
}

// Failed reports that there was no answer, and whether the request may have
// reached the upstream.
func (p *Pass) Failed(sent bool) {
	p.gate.queue.settle(p.call.Weight, sent)
	if p.strikes > 0 {
		p.gate.pauses.EndProbe(p.call.Credential, false)
	}
}

// Leave frees the call's place among those running. Only the first call counts.
func (p *Pass) Leave() { p.left.Do(p.gate.queue.leave) }

// Backoff returns a random delay that doubles with the failures up to a cap.
// Unlike a client's, it is never under floor: the proxy has a herd behind it,
// and a delay near zero would be taken up at once.
func Backoff(failures int, floor, limit time.Duration) time.Duration {
	return floor + retry.Policy{Base: floor, Cap: limit - floor}.Delay(failures)
}
