package proxy

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"encoding/json"
	"io"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stagger/stagger/proxy/internal/httpcache"
	"github.com/stagger/stagger/proxy/internal/store"
)

// judge decides what an upstream's reply is good for, and stores it if it may.
func (p *Proxy) judge(job *fetch, r *reply) outcome {
	x := httpcache.Exchange{Request: job.header, Status: r.StatusCode, Header: r.Header, Sent: r.sent, Received: r.received}
	confirmed := r.StatusCode == http.StatusNotModified && job.old != nil
	if confirmed {
		x.Status, x.Header = job.old.Status, job.old.Confirmed(r.Header)
	}
	e, storable := job.route.policy.Admit(x)
	o := outcome{entry: e, cookies: r.Header["Set-Cookie"]}
	// All that a closed route sends is in the key, so what is wrong with one
	// request for a key is wrong with all.
	o.rejected = !storable && job.route.closed() && x.Status/100 == 4 && !httpcache.Personal(x.Header)

	switch {
	case confirmed:
		e.Body = job.old.Body
	case x.Status/100 == 5 && (!storable || job.refresh):
		return job.failedReply(r)
	case !storable && !o.rejected:
		p.supersede(job, x.Status)
		return outcome{stream: r}
	default:
		whole, err := p.readBody(r, e)
		if err != nil {
			return outcome{failure: p.broken(job.route, "the upstream's answer broke off", err)}
		}
		if !whole {
			p.supersede(job, x.Status)
			return outcome{stream: r}
		}
		if p.falseJSON(e) {
			return outcome{failure: p.broken(job.route, "the upstream's answer is not the JSON that it claims to be", nil)}
		}
	}

	if o.stored = storable; storable {
		p.keep(&job.request, e)
	} else {
		p.supersede(job, x.Status)
	}
	o.shared = o.rejected || storable && e.Shareable()
	return o
}

// failedReply is the outcome of a 5xx. A closed route never passes its body
// on: simple devices take any JSON for good data, whatever the status.
func (job *fetch) failedReply(r *reply) outcome {
	text := "the upstream answered " + strconv.Itoa(r.StatusCode)
	o := outcome{failure: &failure{status: r.StatusCode, text: text, theirs: r.StatusCode}}
	if !job.route.closed() {
		o.stream = r
	}
	return o
}

// readBody reads a reply into its entry. If it is too large to keep, the reply
// is left able to stream it from the start.
func (p *Proxy) readBody(r *reply, e *httpcache.Entry) (whole bool, err error) {
	if r.ContentLength > p.maxAnswer {
		return false, nil
	}
	body, err := io.ReadAll(io.LimitReader(r.body, p.maxAnswer+1))
	if err != nil {
		return false, err
	}
	if int64(len(body)) > p.maxAnswer {
		r.body = io.MultiReader(bytes.NewReader(body), r.body)
		return false, nil
	}
	e.Body = body
	if e.Status != http.StatusNoContent {
		e.Header.Set("Content-Length", strconv.Itoa(len(body)))
	}
	return true, nil
}

// falseJSON catches the upstream that fails halfway through a 200.
func (p *Proxy) falseJSON(e *httpcache.Entry) bool {
	kind, _, _ := mime.ParseMediaType(e.Header.Get("Content-Type"))
	if e.Status != http.StatusOK || kind != "application/json" && !strings.HasSuffix(kind, "+json") {
		return false
	}
	body := e.Body
	switch e.Header.Get("Content-Encoding") {
	case "", "identity":
	case "gzip":
		unpacked, err := gzip.NewReader(bytes.NewReader(body))
		if err == nil {
			body, err = io.ReadAll(io.LimitReader(unpacked, p.maxAnswer))
		}
		if err != nil || int64(len(body)) == p.maxAnswer {
			return err != nil
		}
	default:
		return false
	}
	return !json.Valid(bytes.TrimPrefix(body, []byte("\ufeff")))
}

func (p *Proxy) keep(q *request, e *httpcache.Entry) {
	until := e.Discard()
	if spare, ok := q.spareKey(); ok && e.Status < http.StatusBadRequest {
		p.put(q, spare, e, until)
		// The spare stands in from then on, and this key may never come again.
		until = e.Expires.Add(e.WhileRefreshing)
	}
	p.put(q, q.key, e, until)
}

func (p *Proxy) put(q *request, key store.Key, e *httpcache.Entry, until time.Time) {
	if vary := q.route.vary(e.Header); len(vary) > 0 {
		index := &httpcache.Entry{Vary: vary, Family: rand.Text(), Received: e.Received, Expires: until}
		if old := p.store.Load(key); old != nil && slices.Equal(old.Vary, vary) {
			if index.Family = old.Family; old.Expires.After(until) {
				index.Expires = old.Expires
			}
		}
		p.store.Put(key, index, index.Expires)
		key = q.variantKey(index)
	}
	p.store.Put(key, e, until)
}

// supersede drops the old copy if an answer shows that it must not stand in
// any more: it has changed, is gone, or is no longer the caller's to see.
func (p *Proxy) supersede(job *fetch, status int) {
	revoked := []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusGone}
	if status >= http.StatusBadRequest && !slices.Contains(revoked, status) {
		return
	}
	if job.old != nil {
		p.store.Delete(job.slot)
	}
	if spare, ok := job.spareKey(); ok && job.refresh {
		p.store.Delete(spare)
	}
}
