package cache

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/stagger/stagger/proxy/internal/httpcache"
	"github.com/stagger/stagger/proxy/internal/upstream"
)

// How often a replica looks whether another has finished a fetch.
const (
	minClaimPoll = 10 * time.Millisecond
	maxClaimPoll = 200 * time.Millisecond
)

// Up to maxSaves fetches save after their callers have had their answers. Past
// that the callers wait, or a store that is slower than the upstream would fill
// the memory with saves. A store that is stuck for savePatience goes without.
const (
	maxSaves     = 64
	savePatience = 2 * time.Second
)

// An audience is whom a fetch is for.
type audience uint8

const (
	shared     audience = iota // all callers of its slot
	alone                      // one caller, as the answer is unlikely to suit more
	background                 // nobody yet: it renews a copy that is still served
)

// A fetch is the work of getting one answer: from the store if that has one, and
// else from the upstream.
type fetch struct {
	cache      *Cache
	rules      *Rules
	plan       *Plan
	key        Key
	slot       Key // the key of the request's variant, if answers vary; else the same
	header     http.Header
	directives httpcache.RequestDirectives
	audience   audience
	// The generations of the request's own copy, and of its coarse one. The first
	// do not depend on the route's rules for stand-ins, so they outlast a change of those.
	deps, coarseDeps dependencies

	old     *Copy // the request's own copy, which does not answer it
	standIn *Copy // the copy that callers get if this fails
	// outdates are the resources under which the request has a copy, even one that is
	// only in the store and has expired. A longer ttl would bring that back.
	outdates map[Tag]bool

	response *http.Response
	streamed bool        // its body is still open, for the leader
	room     reservation // for the body
	records  []record    // to save in the store
}

// An outcome is what a fetch came to: a copy, a stream or a failure. A failure
// may have a stream beside it, with the upstream's own words. A stream is only
// ever for the leader.
type outcome struct {
	copy    *Copy
	stream  *http.Response
	failure *Failure

	own            http.Header // for the leader alone
	upstreamStatus int         // zero if there was no call
	shared         bool        // the copy may go to all who waited
	stored         bool
	rejected       bool // the copy is a 4xx that every caller of the key would get
	tryAgain       bool // nothing was stored, but the next fetch may
}

func (c *Cache) newFetch(r Request, plan *Plan, slot Key, a audience) *fetch {
	route := c.generations.of(r.Rules.Route)
	return &fetch{
		cache: c, rules: r.Rules, plan: plan, key: r.Key, slot: slot, header: r.Header.Clone(), directives: r.Directives, audience: a,
		deps:       dependencies{c.generations.of(plan.Resource), route},
		coarseDeps: dependencies{c.generations.of(cmp.Or(plan.CoarseResource, plan.Resource)), route},
		room:       reservation{memory: c.memory},
		outdates:   map[Tag]bool{},
	}
}

// run takes a fetch through its phases. Callers have their answer before the
// store does.
func (f *fetch) run(ctx context.Context, callers *flight) {
	lease := f.cache.store.lease(f.slot, f.rules.Patience)
	o := f.load(ctx, lease)
	if o == nil {
		o = f.ask(ctx, callers)
	}
	if len(f.records) > 0 {
		select {
		case f.cache.saves <- struct{}{}:
			defer func() { <-f.cache.saves }()
		case <-time.After(savePatience):
			f.records = nil
		}
	}
	callers.tellAll(o)
	defer f.cache.memory.saving.take(sealingSize(f.records))()
	lease.end(f.records)
}

// close is called when nobody reads the upstream's body any more.
func (f *fetch) close() {
	if f.streamed {
		_ = f.response.Body.Close()
	}
	f.room.release()
}

// load looks in the store, and waits there while another replica fetches the
// slot. It returns nil if the upstream must be asked.
func (f *fetch) load(ctx context.Context, l lease) *outcome {
	deadline := time.Now().Add(f.rules.Patience)
	for poll := minClaimPoll; ; poll = min(poll*3/2, maxClaimPoll) {
		// An index that comes from the store leads to a variant's key.
		wanted := f.addresses()
		ours := f.loadFrom(l, wanted)
		if more := f.addresses(); !slices.Equal(more, wanted) {
			ours = f.loadFrom(l, more)
		}
		switch o := f.overtaken(); {
		case o != nil || ours:
			return o
		case time.Now().After(deadline):
			return &outcome{failure: failureOf(&upstream.Refusal{Reason: upstream.Busy})}
		}
		select {
		case <-time.After(poll):
		case <-ctx.Done():
			return &outcome{failure: failureOf(ctx.Err())}
		}
	}
}

// addresses returns those at which a copy would answer the request or stand in.
func (f *fetch) addresses() (all []address) {
	for _, a := range [...]address{{f.key, f.deps}, {f.plan.Coarse, f.coarseDeps}} {
		if a.key != (Key{}) {
			a.key, _ = f.cache.memory.find(a.key, f.header, time.Now())
			all = append(all, a)
		}
	}
	return all
}

// loadFrom brings into memory what the store has that is newer. It reports
// whether this replica may call the upstream.
func (f *fetch) loadFrom(l lease, wanted []address) (ours bool) {
	records, claimed := l.load(slices.Concat(wanted, f.earlierAddresses(wanted)), &f.room, f.audience != alone)
	for _, r := range records {
		r = f.upgrade(r)
		if r.key == wanted[0].key && !r.Entry.IsIndex() {
			f.outdates[r.deps.resource.tag] = true
		}
		f.adopt(r)
	}
	return claimed || f.audience == alone
}

// adopt takes a record into memory, unless that has a newer copy. If the present
// settings give it a longer life, it is saved again.
func (f *fetch) adopt(r record) {
	now := time.Now()
	if have := f.cache.memory.copies.get(r.key, now); have != nil && !r.Entry.Received.After(have.Received) {
		return
	}
	// A copy from before the route had coarse keys is the only one to stand in.
	savedToStandIn := r.Until.After(r.Entry.Expires.Add(r.Entry.WhileRefreshing + storeMargin))
	brief := r.key == f.key && f.plan.Coarse != (Key{}) && !savedToStandIn
	switch c, end := f.rules.reopen(r.Entry, r.Source, brief); {
	case !c.Shareable(): // it is only ever revalidated, so no setting applies
		f.cache.memory.put(r.address, c, r.Until)
	case !now.Before(end):
	case end.After(r.Until):
		f.put(r.address, c, end)
	default:
		f.cache.memory.put(r.address, c, end)
	}
}

// overtaken returns the outcome if a copy has turned up that makes a call
// needless, and otherwise nil.
func (f *fetch) overtaken() *outcome {
	now := time.Now()
	_, found := f.cache.memory.find(f.key, f.header, now)
	if found == nil || !f.directives.Accept(found.Entry, now) || !now.Before(found.Expires) ||
		f.audience == background && !now.Before(found.Due) {
		return nil
	}
	return &outcome{copy: found, shared: true}
}

// ask calls the upstream.
func (f *fetch) ask(ctx context.Context, callers *flight) *outcome {
	now := time.Now()
	_, f.old = f.cache.memory.find(f.key, f.header, now)
	f.standIn = f.cache.memory.standIn(f.key, f.plan.Coarse, f.header, now)
	f.prepare(now)

	var o *outcome
	var err error
	if f.audience == alone {
		// Such fetches can be many, and the reason that callers went alone may
		// be over by the time that their turn comes.
		f.plan.Call.Needless = func() bool {
			if s := f.cache.negativeOf(f.slot, time.Now()); s.failure != nil || s.rejection != nil {
				o = &outcome{failure: s.failure, copy: s.rejection}
			} else {
				o = f.overtaken()
			}
			return o != nil
		}
	}
	called := f.rules.Calling()
	switch f.response, err = call(ctx, f.rules, f.plan); { //nolint:bodyclose // it is closed below, or by close
	case errors.Is(err, upstream.ErrNeedless):
		called(CallResult{})
		return o
	case err != nil:
		o = &outcome{failure: failureOf(err)}
	default:
		if o = f.receive(callers); !f.streamed {
			_ = f.response.Body.Close()
		}
	}
	result := CallResult{Failure: o.failure}
	if err == nil {
		result.Status = f.response.StatusCode
	} else {
		result.Status = o.failure.upstreamStatus
	}
	called(result)
	f.remember(o)
	return o
}

// prepare says how urgent the call is, and how much of the answer it asks for.
func (f *fetch) prepare(now time.Time) {
	out, call := f.plan.Out, &f.plan.Call
	if out.Method == http.MethodHead {
		out.Method = http.MethodGet
	}
	switch {
	case f.audience == background:
		call.Need = upstream.Background
	case f.standIn != nil:
		call.Need = upstream.Refresh
	}
	cell := cmp.Or(f.plan.Coarse, f.key)
	call.Copy = upstream.CopyID(cell[:])
	if f.standIn != nil {
		call.Age = now.Sub(f.standIn.Received)
		if midnight := f.standIn.midnight; !midnight.IsZero() {
			call.Rush = upstream.Rush{At: midnight, Calls: f.cache.memory.endingBy(f.rules, midnight, now)}
		}
	}
	if out.Method == http.MethodPost {
		httpcache.Unconditional(out.Header) // a POST is answered 412, not 304
		return
	}

	// The caller's own conditions and range go upstream unless the whole answer
	// is likely to be stored. It might be private, and billed, or huge.
	whole := f.cache.negativeOf(f.slot, now).whole
	if f.old != nil || whole == wanted || whole == unknownInterest && f.rules.Policy.TTL > 0 {
		httpcache.Unconditional(out.Header)
	}
	if f.old != nil && f.old.Status == http.StatusOK {
		f.old.AskIfChanged(out.Header)
	}
}
