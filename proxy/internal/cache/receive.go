package cache

import (
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stagger/stagger/proxy/internal/httpcache"
	"github.com/stagger/stagger/proxy/internal/trim"
	"github.com/stagger/stagger/proxy/internal/upstream"
)

// The reasons for which an answer is not reused, beyond those of RFC 9111.
const (
	TooLarge   httpcache.Reason = "too-large"   // for max_answer
	NoRoom     httpcache.Reason = "no-room"     // too many large bodies are in transit
	Endless    httpcache.Reason = "endless"     // its body did not end
	BrokenJSON httpcache.Reason = "broken-json" // its body is not what its type says
	NoField    httpcache.Reason = "no-field"    // it has none of the fields to keep
)

// receive decides what the upstream's response is good for, and stores it if it
// may.
func (f *fetch) receive(callers *flight) *outcome {
	resp := f.response
	o := &outcome{own: httpcache.Own(resp.Header), upstreamStatus: resp.StatusCode}
	x := httpcache.Exchange{Request: f.header, Status: resp.StatusCode, Header: resp.Header, Sent: upstream.Sent(resp), Received: time.Now()}
	confirmed := resp.StatusCode == http.StatusNotModified && f.old != nil
	switch whole := httpcache.WholeLength(resp.Header); {
	case confirmed:
		x.Status, x.Header = f.old.Status, f.old.Confirmed(resp.Header)
	case resp.StatusCode == http.StatusPartialContent && whole == resp.ContentLength && whole >= 0 && whole <= f.rules.MaxAnswer:
		x.Status, x.Header = http.StatusOK, resp.Header.Clone() // the part is all of it
		x.Header.Del("Content-Range")
	case httpcache.Partial(resp.StatusCode):
		x.Status = http.StatusOK
		_, reason := f.rules.Policy.Admit(x)
		// A 304 need not repeat the Last-Modified on which a lifetime would rest.
		o.tryAgain = (reason == "" || reason == httpcache.NoLifetime) && whole <= f.rules.MaxAnswer
		return f.stream(o, resp.Body)
	}

	readsJSON := f.rules.Rows != nil || f.rules.OffsetField != ""
	if readsJSON && x.Status == http.StatusOK && strings.HasPrefix(x.Header.Get("Content-Type"), "text/html") {
		return &outcome{failure: badAnswer("is a web page, not the JSON that the route reads")}
	}

	e, reason := f.rules.Policy.Admit(x)
	storable := reason == ""
	// On a route with a TTL, all callers of a key send the same request upstream,
	// so a 4xx holds for them all.
	o.rejected = !storable && f.rules.Policy.TTL > 0 && x.Status/100 == 4 && !httpcache.Personal(x.Header)
	if !storable || !e.Shareable() {
		f.uncached(x.Status, reason)
	}
	switch {
	case confirmed:
		e.Body = f.old.Body
	case x.Status/100 == 5 && (!storable || f.standIn != nil):
		return f.serverError(o)
	case !storable && !o.rejected && !f.rewrites(e):
		f.supersede(x.Status)
		return f.stream(o, resp.Body)
	default:
		if other := f.read(e, o, callers); other != nil {
			return other
		}
	}
	return f.finish(e, storable, !confirmed, o)
}

func (f *fetch) uncached(status int, reason httpcache.Reason) {
	if reason == "" {
		reason = httpcache.NoCache // it is stored, but must be revalidated each time
	}
	if status/100 == 2 && reason != httpcache.Unsuitable {
		f.rules.Uncached(reason)
	}
}

// stream makes the outcome one that passes a body on to the leader.
func (f *fetch) stream(o *outcome, body io.Reader) *outcome {
	if !f.streamed {
		f.streamed = true
		upstream.Stream(f.response)
	}
	stream := *f.response
	stream.Body = io.NopCloser(body) // close ends the call
	o.stream, o.rejected = &stream, false
	return o
}

// serverError is the outcome of a 5xx. A route with a TTL never passes its body
// on: simple devices take any JSON for good data, whatever the status.
func (f *fetch) serverError(o *outcome) *outcome {
	status := f.response.StatusCode
	o.failure = &Failure{Status: status, Text: "the upstream answered " + strconv.Itoa(status), upstreamStatus: status}
	if f.rules.Policy.TTL > 0 {
		return o
	}
	return f.stream(o, f.response.Body)
}

// read reads the body into e. If that fails, it returns the outcome.
func (f *fetch) read(e *httpcache.Entry, o *outcome, callers *flight) *outcome {
	d := startDownload(f.response, f.rules.MaxAnswer, &f.room)
	if !d.wait(streamAfter) && f.standIn == nil && f.response.ContentLength < 0 && !unfinishedJSON(e.Header, d.soFar()) {
		// The body may never end, so the leader gets it as it comes. If it
		// does end, it is stored all the same.
		callers.tellLeader(f.stream(&outcome{upstreamStatus: o.upstreamStatus}, d))
		if !d.wait(followersLeaveAfter) {
			f.remember(&outcome{})
			callers.tellAll(&outcome{})
			if !d.wait(f.rules.Patience) {
				d.giveUp()
				f.uncached(e.Status, Endless)
				return &outcome{}
			}
		}
	}

	var err error
	switch e.Body, err = d.result(); {
	case errors.Is(err, errTooLarge):
		f.uncached(e.Status, TooLarge)
		return f.stream(o, d)
	case errors.Is(err, errNoRoom):
		f.uncached(e.Status, NoRoom)
		o.tryAgain = true
		return f.stream(o, d)
	case err != nil:
		return &outcome{failure: failureOf(err)}
	}
	if e.Status != http.StatusNoContent {
		e.Header.Set("Content-Length", strconv.Itoa(len(e.Body)))
	}
	return nil
}

// rewrites reports whether callers get another body than the upstream's JSON.
func (f *fetch) rewrites(e *httpcache.Entry) bool {
	return claimsJSON(e.Header) && (f.trims(e) || f.rules.Policy.TTL > 0 && e.Status/100 == 4)
}

func (f *fetch) trims(e *httpcache.Entry) bool {
	return f.rules.Keep != nil && e.Status == http.StatusOK
}

// rewrite gives a new entry the body that callers get, or returns what is wrong
// with it.
func (f *fetch) rewrite(e *httpcache.Entry) *Failure {
	if e.Status/100 == 4 && f.rewrites(e) {
		asPlainText(e)
	}
	if e.Start = f.plan.Start; !e.Start.IsZero() {
		// The next board has another URL, and each caller gets other bytes.
		e.Header.Del("Etag")
		e.Header.Del("Last-Modified")
	}
	if !f.trims(e) {
		return nil
	}
	body, err := f.rules.Keep.Apply(withoutBOM(e.Body))
	switch {
	case err == nil:
		replaceBody(e, body)
	case errors.Is(err, trim.ErrNotJSON) && (f.standIn == nil || !claimsJSON(f.standIn.Header)):
		// The route may serve other things besides.
	default:
		f.uncached(e.Status, NoField)
		return badAnswer("has none of the fields that the route keeps")
	}
	return nil
}

// asPlainText puts words before an error's JSON, so that simple devices cannot
// parse it and take it for data, and people can still read it.
func asPlainText(e *httpcache.Entry) {
	text := []byte("the upstream answered " + strconv.Itoa(e.Status))
	if e.Header.Get("Content-Encoding") == "" {
		text = slices.Concat(text, []byte(": "), e.Body)
	}
	e.Header.Del("Content-Encoding")
	e.Header.Set("Content-Type", "text/plain; charset=utf-8")
	e.Header.Set("X-Content-Type-Options", "nosniff")
	replaceBody(e, text)
}

func badAnswer(fault string) *Failure {
	return &Failure{Status: http.StatusBadGateway, Text: "the upstream's answer " + fault}
}

// finish makes a copy of an entry that is complete and stores it, unless its body
// speaks against that.
func (f *fetch) finish(e *httpcache.Entry, storable, newBody bool, o *outcome) *outcome {
	shape := sound
	if newBody {
		shape = f.cache.memory.shapeOf(e, f.rules.MaxAnswer)
		if shape == brokenJSON || shape != sound && f.standIn != nil && f.cache.memory.shapeOf(f.standIn.Entry, f.rules.MaxAnswer) == sound {
			f.uncached(e.Status, BrokenJSON)
			return &outcome{failure: badAnswer("is not the JSON that it claims to be")}
		}
		if failure := f.rewrite(e); failure != nil {
			return &outcome{failure: failure}
		}
	}

	o.copy, o.shared = newCopy(e, source(f.key[:]), f.rules), o.rejected || storable && e.Shareable()
	if midnight := o.copy.midnight; !midnight.IsZero() && !time.Now().Before(midnight) {
		return &outcome{failure: badAnswer("is about a day that has ended")}
	}
	if e.Status == http.StatusOK && !o.copy.EndsAtMidnight() && f.standIn != nil && f.standIn.EndsAtMidnight() {
		return &outcome{failure: badAnswer("lacks the field that says when its day ends")}
	}
	switch {
	case shape == emptyJSON:
		f.uncached(e.Status, BrokenJSON)
		o.copy.CacheControl = nil
	case !storable:
		f.supersede(e.Status)
		o.copy.CacheControl = nil
	case e.Status >= http.StatusBadRequest && f.standIn != nil && f.plan.Coarse != (Key{}):
		f.supersede(e.Status) // storing it would leave the coarse copy in place
	default:
		f.keep(o.copy)
		o.stored = true
	}
	return o
}

// keep stores a copy under its own key, and as the latest under its coarse one.
func (f *fetch) keep(c *Copy) {
	coarse := f.plan.Coarse != (Key{}) && c.Status < http.StatusBadRequest
	if coarse {
		f.keepVariant(address{f.plan.Coarse, f.coarseDeps}, c, c.end(false))
	}
	// The coarse copy stands in from then on, and the own key may never come again.
	f.keepVariant(address{f.key, f.deps}, c, c.end(coarse))
}

func (f *fetch) keepVariant(a address, c *Copy, until time.Time) {
	if vary := f.rules.vary(c.Header); len(vary) > 0 {
		index := &httpcache.Entry{Vary: vary, Family: hex.EncodeToString(a.key[:]), Received: c.Received, Expires: until}
		if old := f.cache.memory.copies.get(a.key, time.Now()); old != nil && slices.Equal(old.Vary, vary) {
			if index.Family = old.Family; old.Expires.After(until) {
				index.Expires = old.Expires
			}
		}
		f.put(a, &Copy{Entry: index}, index.Expires)
		a.key = variantKey(index, f.header)
	}
	f.put(a, c, until)
}

func (f *fetch) put(a address, c *Copy, until time.Time) {
	f.cache.memory.put(a, c, until)
	f.records = append(f.records, record{address: a, Entry: c.Entry, Until: until.Add(storeMargin), Keyed: true, Source: c.source})
}

// vary returns the request headers that a response depends on, beyond its key.
func (r *Rules) vary(response http.Header) []string {
	names := httpcache.Vary(response)
	// Upstreams forget to say this, and not every device can unpack gzip.
	if len(response["Content-Encoding"]) > 0 && !slices.Contains(names, "Accept-Encoding") {
		names = append(names, "Accept-Encoding")
	}
	return slices.DeleteFunc(names, func(name string) bool { return !r.Varies(name) })
}

// supersede drops the old copies if an answer shows that they must not stand in
// any more: the resource has changed, is gone, or is no longer the caller's to
// see.
func (f *fetch) supersede(status int) {
	revoked := []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusGone}
	if status >= http.StatusBadRequest && !slices.Contains(revoked, status) {
		return
	}
	// A coarse copy from a place nearby is not what the answer is about.
	_, latest := f.cache.memory.find(f.plan.Coarse, f.header, time.Now())
	if latest != nil && (!f.rules.Nearby || latest.source == source(f.key[:])) {
		f.outdates[f.plan.CoarseResource] = true
	}
	if f.old != nil {
		f.outdates[f.plan.Resource] = true
	}
	for resource := range f.outdates {
		f.cache.Invalidate(resource)
	}
}
