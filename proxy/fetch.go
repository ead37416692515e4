package proxy

import (
	"context"
	"net/http"
	"time"

	upstream "github.com/stagger/stagger/proxy/internal/gate"
	"github.com/stagger/stagger/proxy/internal/httpcache"
	"github.com/stagger/stagger/proxy/internal/store"
)

const (
	// refreshQueue is how long a refresh queues while a caller, who could have
	// the stale copy, waits for it.
	refreshQueue = time.Second

	// How often a replica looks whether another has finished a fetch.
	minClaimPoll = 10 * time.Millisecond
	maxClaimPoll = 200 * time.Millisecond
)

// A fetch is the work of getting one answer: from another replica if it has
// one, or else from the upstream.
type fetch struct {
	request
	slot       store.Key        // the key of the request's variant
	old        *httpcache.Entry // the newest copy that is known not to do
	wishes     httpcache.Wishes
	alone      bool // it serves one caller, as its answer is unlikely to suit more
	background bool // nobody waits for it
	refresh    bool // a copy can stand in for it
}

// An outcome is what a fetch came to. A failure may have a stream beside it:
// the upstream's own words, for the caller who led the flight.
type outcome struct {
	entry   *httpcache.Entry
	stream  *reply
	failure *failure

	cookies  []string // for the leader alone
	shared   bool     // the entry may go to all who waited
	stored   bool
	rejected bool // the entry is a 4xx that every caller of the key would get
	theirs   int  // the upstream's status; zero if there was no call
}

func (p *Proxy) run(ctx context.Context, job *fetch) outcome {
	if !job.alone {
		release, o := p.claim(ctx, job)
		if release == nil {
			return o
		}
		defer release()
	}

	patience := job.route.target.queue
	job.refresh = job.background || p.standIn(&job.request, p.store.Load) != nil
	if job.refresh && !job.background {
		patience = min(patience, refreshQueue)
	}
	pass, refusal := job.enter(ctx, job.refresh, patience)
	o := outcome{failure: refusal}
	if refusal == nil {
		// Callers who go alone can be many, and what sent them may be over.
		if o, ok := p.overtaken(job); ok {
			pass.Failed(false)
			pass.Leave()
			return o
		}
		o = p.ask(ctx, job, pass)
	}
	p.notes.record(job.slot, &o, job.refresh)
	return o
}

// claim waits until this replica may fetch, and returns how to end its turn.
// If release is nil there is no need, and the outcome says why.
func (p *Proxy) claim(ctx context.Context, job *fetch) (release func(), o outcome) {
	t := job.route.target
	deadline := time.Now().Add(t.queue + t.timeout)
	for poll := minClaimPoll; ; poll = min(poll*3/2, maxClaimPoll) {
		release, ours := p.store.Claim(job.slot)
		// Look after claiming, or another could finish between the two.
		if e := job.newer(p.store.Load); e != nil {
			release()
			return nil, outcome{entry: e, shared: true}
		}
		if ours {
			return release, o
		}
		if time.Now().After(deadline) {
			return nil, outcome{failure: refused(&upstream.Refusal{Reason: upstream.Busy})}
		}
		select {
		case <-time.After(poll):
		case <-ctx.Done():
			return nil, outcome{failure: refused(ctx.Err())}
		}
	}
}

// newer returns an entry that has turned up since the fetch was planned, if it
// makes the fetch needless.
func (job *fetch) newer(get func(store.Key) *httpcache.Entry) *httpcache.Entry {
	_, e := job.find(job.key, get)
	if e == nil || job.old != nil && !e.Received.After(job.old.Received) {
		return nil
	}
	if now := time.Now(); job.wishes.Accept(e, now) && now.Before(e.Expires) {
		return e
	}
	job.old = e
	return nil
}

func (p *Proxy) overtaken(job *fetch) (outcome, bool) {
	if !job.alone {
		return outcome{}, false
	}
	if e := job.newer(p.store.Get); e != nil {
		return outcome{entry: e, shared: true}, true
	}
	n := p.notes.get(job.slot, time.Now())
	return outcome{failure: n.failure, entry: n.rejection}, n.failure != nil || n.rejection != nil
}

// ask calls the upstream for the whole answer. The caller's own conditions and
// ranges are applied to the result, as they would spoil it for the others.
func (p *Proxy) ask(ctx context.Context, job *fetch, pass *upstream.Pass) outcome {
	out := job.outgoing(http.MethodGet)
	for _, name := range []string{"If-None-Match", "If-Modified-Since", "If-Range", "Range"} {
		delete(out.Header, name)
	}
	if job.old != nil && job.old.Status == http.StatusOK {
		job.old.AskIfChanged(out.Header)
	}
	r, failed := p.call(ctx, &job.request, out, pass)
	if failed != nil {
		return outcome{failure: failed}
	}
	o := p.judge(job, r)
	if o.theirs = r.StatusCode; o.stream == nil {
		r.close()
	}
	return o
}

// standIn returns a copy that may be served while the upstream fails, or nil.
func (p *Proxy) standIn(q *request, get func(store.Key) *httpcache.Entry) *httpcache.Entry {
	now := time.Now()
	if _, e := q.find(q.key, get); e != nil && e.StandsIn(now) {
		return e
	}
	if spare, ok := q.spareKey(); ok {
		if _, e := q.find(spare, get); e != nil && e.StandsIn(now) {
			return e
		}
	}
	return nil
}
