package upstream

import (
	"math"
	"slices"
	"strings"
	"time"
)

const (
	// failuresToTrip is how many URLs must fail in a row, each for the first time.
	failuresToTrip = 20
	// maxRemembered bounds each set of what is known to have failed.
	maxRemembered = 10_000

	// Probes are a fifth of the outage so far apart, within these bounds.
	minProbeGap = 200 * time.Millisecond
	maxProbeGap = 30 * time.Second

	// After an outage, calls start at rampStart a second and double rampSteps
	// times. A step is a quarter of the outage, within these bounds.
	rampStart   = 10
	rampSteps   = 10
	minRampStep = 50 * time.Millisecond
	maxRampStep = 2 * time.Second
)

// A suspicion is what the breaker has against a call. Each has probes of its
// own, so that broken URLs, one broken endpoint or one careless caller cannot
// take every probe and keep a healthy upstream closed.
type suspicion int

const (
	nothing        suspicion = iota
	endpointFailed           // for others
	endpointFailedCaller
	urlFailed
	suspicions
)

// A breaker spares an upstream that fails everywhere.
type breaker struct {
	urls map[uint64]bool // whose last call failed

	// What has failed since the last success.
	endpoints, callers map[uint64]bool
	streak             int

	tripped   time.Time // zero while the upstream works
	nextProbe [suspicions]time.Time

	recovered time.Time
	rampStep  time.Duration
	nextCall  time.Time
}

// endpoint returns what /users/7/posts and /users/8/posts have in common.
func endpoint(path string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(path, "/"), func(segment string) bool {
		return strings.ContainsAny(segment, "0123456789")
	}), "/")
}

func (b *breaker) open() bool { return !b.tripped.IsZero() }

func (b *breaker) suspicion(t *ticket) suspicion {
	switch {
	case b.urls[t.url]:
		return urlFailed
	case !b.endpoints[t.endpoint]:
		return nothing
	case !b.callers[t.caller]:
		return endpointFailed
	}
	return endpointFailedCaller
}

// wait returns how long until a call may go, and whether it should wait for
// that. In an outage most should not, as their callers would only fail later.
func (b *breaker) wait(now time.Time, t *ticket) (wait time.Duration, worthIt bool) {
	if !b.open() {
		return b.nextCall.Sub(now), true
	}
	s := b.suspicion(t)
	return b.nextProbe[s].Sub(now), s <= endpointFailed && t.need == Miss && b.probeGap(now) == minProbeGap
}

func (b *breaker) probeGap(now time.Time) time.Duration {
	return min(max(now.Sub(b.tripped)/5, minProbeGap), maxProbeGap)
}

// started notes a call that goes.
func (b *breaker) started(now time.Time, t *ticket) {
	if b.open() {
		b.nextProbe[b.suspicion(t)] = now.Add(b.probeGap(now))
	} else if since := now.Sub(b.recovered); since < rampSteps*b.rampStep {
		perSecond := rampStart * math.Exp2(float64(since)/float64(b.rampStep))
		b.nextCall = now.Add(time.Duration(float64(time.Second) / perSecond))
	}
}

// failed reports whether this failure has tripped the breaker.
func (b *breaker) failed(now time.Time, t *ticket) (tripped bool) {
	if !b.urls[t.url] {
		b.streak++
	}
	remember(&b.urls, t.url)
	remember(&b.endpoints, t.endpoint)
	remember(&b.callers, t.caller)
	if b.open() || b.streak < failuresToTrip {
		return false
	}
	b.tripped, b.nextProbe = now, [suspicions]time.Time{}
	return true
}

func remember(set *map[uint64]bool, key uint64) {
	if *set == nil || len(*set) == maxRemembered {
		*set = map[uint64]bool{}
	}
	(*set)[key] = true
}

// answered returns the length of the outage that this answer ends, if any.
func (b *breaker) answered(now time.Time, t *ticket) (outage time.Duration, recovered bool) {
	delete(b.urls, t.url)
	if b.streak, b.endpoints, b.callers = 0, nil, nil; !b.open() {
		return 0, false
	}
	outage = now.Sub(b.tripped)
	b.tripped, b.recovered, b.rampStep = time.Time{}, now, min(max(outage/4, minRampStep), maxRampStep)
	return outage, true
}
