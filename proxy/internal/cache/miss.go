package cache

import (
	"bytes"
	"context"
	"net/http"
	"time"

	"github.com/stagger/stagger/internal/pace"
	"github.com/stagger/stagger/proxy/internal/httpcache"
)

const (
	// standInAfter is how long a fetch may take before its callers take a
	// stale copy.
	standInAfter = 3 * time.Second

	// maxJoins is how many flights a caller joins before it fetches alone. A flight
	// may bring only the range that its leader asked for, or another variant.
	maxJoins = 3
)

// A miss is one caller's wait for an answer that is not in memory.
type miss struct {
	Request
	cache   *Cache
	plan    *Plan
	forward string
}

// Fetch answers a request for which Lookup had nothing. If the context ends
// first, the answer is a failure, and the fetch goes on for other callers.
func (c *Cache) Fetch(ctx context.Context, r Request, plan *Plan) Answer {
	if r.Directives.OnlyIfCached() {
		return Answer{Result: Failed, Failure: &Failure{Status: http.StatusGatewayTimeout, Text: "the answer is not in the cache"}}
	}
	m := miss{Request: r, cache: c, plan: plan}
	for joins := 0; ; joins++ {
		if a, ok := m.try(ctx, joins >= maxJoins); ok {
			return a
		}
		if a, ok := c.Lookup(r, time.Now()); ok {
			return a
		}
	}
}

// try reports false if the flight that it joined had no answer for it.
func (m *miss) try(ctx context.Context, mustGoAlone bool) (Answer, bool) {
	c, now := m.cache, time.Now()
	slot, old := c.memory.find(m.Key, m.Header, now)
	if m.forward = "uri-miss"; old != nil {
		m.forward = "stale"
	}
	s := c.negativeOf(slot, now)
	switch {
	case s.failure != nil:
		return m.failed(s.failure, nil), true
	case s.rejection != nil:
		return Answer{Result: Hit, Copy: s.rejection}, true
	case s.noRefresh:
		if a, ok := m.standIn(0); ok {
			return a, true
		}
	case s.alone:
		mustGoAlone = true
	}

	if mustGoAlone {
		return m.lead(ctx, c.launch(ctx, c.newFetch(m.Request, m.plan, slot, alone))), true
	}
	f, leads := c.join(slot, func() *fetch { return c.newFetch(m.Request, m.plan, slot, shared) })
	if leads {
		return m.lead(ctx, f), true
	}
	return m.follow(ctx, f)
}

// lead returns the answer for the caller whose request a flight sends.
func (m *miss) lead(ctx context.Context, f *flight) Answer {
	a, interrupted := m.await(ctx, f, f.leaderDone)
	if !interrupted {
		a = m.answerOf(f.leaderOutcome, true)
	}
	if a.Stream != nil {
		a.Stream = f.handOver(ctx, a.Stream) //nolint:bodyclose // the answer's reader closes it
	} else {
		f.leave()
	}
	return a
}

// follow returns the answer for a caller who joined a flight, if it has one.
func (m *miss) follow(ctx context.Context, f *flight) (Answer, bool) {
	if a, interrupted := m.await(ctx, f, f.done); interrupted {
		return a, true
	}
	switch o := f.outcome; {
	case o.failure != nil && o.failure.refused && f.fetch.standIn != nil:
		return m.standIn(o.failure.upstreamStatus) // or, if it has no stand-in, it tries again with the priority of a miss
	case o.failure != nil:
		return m.failed(o.failure, nil), true
	case o.shared && m.sameVariant(f.fetch.header, o.copy):
		return m.answerOf(o, false), true
	default:
		return Answer{}, false
	}
}

// await waits for done, unless the caller leaves or a copy stands in first.
func (m *miss) await(ctx context.Context, f *flight, done <-chan struct{}) (_ Answer, interrupted bool) {
	slow := make(chan struct{}, 1)
	timer := pace.AfterNap(standInAfter-time.Since(f.started), func() { slow <- struct{}{} })
	defer timer.Stop()
	for {
		select {
		case <-done:
			return Answer{}, false
		case <-ctx.Done():
			return Answer{Result: Failed, Failure: failureOf(ctx.Err())}, true
		case <-slow:
			if a, ok := m.standIn(0); ok {
				return a, true
			}
		}
	}
}

func (m *miss) answerOf(o *outcome, leads bool) Answer {
	a := Answer{Result: Collapsed, Copy: o.copy, Stored: o.stored, forward: m.forward, upstreamStatus: o.upstreamStatus}
	switch {
	case o.failure != nil:
		return m.failed(o.failure, o.stream)
	case o.stream != nil:
		a.Result, a.Stream = Passed, o.stream
	case o.upstreamStatus == 0:
		a.Result = Hit // in the store
	case leads:
		a.Result, a.Own = Miss, o.own
	}
	return a
}

func (m *miss) sameVariant(other http.Header, c *Copy) bool {
	vary := m.Rules.vary(c.Header)
	return bytes.Equal(httpcache.AppendVariant(nil, vary, m.Header), httpcache.AppendVariant(nil, vary, other))
}

// failed returns the best that there is: a stale copy, the upstream's own error,
// or ours.
func (m *miss) failed(f *Failure, theirs *http.Response) Answer {
	if a, ok := m.standIn(f.upstreamStatus); ok {
		return a
	}
	if theirs != nil {
		return Answer{Result: Passed, Stream: theirs, Failure: f, forward: m.forward, upstreamStatus: f.upstreamStatus}
	}
	return Answer{Result: Failed, Failure: f}
}

func (m *miss) standIn(upstreamStatus int) (Answer, bool) {
	found := m.cache.memory.standIn(m.Key, m.plan.Coarse, m.Header, time.Now())
	if found == nil {
		return Answer{}, false
	}
	nearby := m.Rules.Nearby && found.source != source(m.Key[:])
	return Answer{Result: StandIn, Copy: found, forward: "stale", upstreamStatus: upstreamStatus, nearby: nearby}, true
}

// standIn returns a copy that may be served in place of an answer, or nil.
func (m *memory) standIn(own, coarse Key, request http.Header, now time.Time) *Copy {
	for _, key := range [...]Key{own, coarse} {
		if _, found := m.find(key, request, now); found != nil && found.StandsIn(now) {
			return found
		}
	}
	return nil
}
