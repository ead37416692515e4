package proxy

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stagger/stagger/admit"
	"github.com/stagger/stagger/proxy/internal/cache"
	"github.com/stagger/stagger/proxy/internal/httpcache"
	"github.com/stagger/stagger/proxy/internal/slots"
)

const (
	// callerTimeout is how long a caller has to send a body, or to take
	// writeChunk of an answer.
	callerTimeout = 30 * time.Second
	writeChunk    = 256 << 10
)

// send writes an answer. The values of its header may be shared with other
// callers, so from here on a value is replaced, never changed.
func (x *exchange) send(a *cache.Answer) {
	x.endpoint.counts.answered(a, x.now)
	switch {
	case a.Copy != nil:
		x.sendCopy(a)
	case a.Stream != nil:
		x.sendStream(a)
	case x.in.Context().Err() != nil:
		// The caller may have closed only its own half, and be reading still.
		panic(http.ErrAbortHandler)
	default:
		x.bookReturn(a.Failure)
		x.sendText(a.Failure.Status, a.Failure.Text, a.CacheStatus(x.now))
	}
}

func (x *exchange) sendCopy(a *cache.Answer) {
	c, h, ranged := a.Copy, x.w.Header(), x.request.header["Range"] != nil && x.in.Method != http.MethodPost
	if c.Packable && !ranged && httpcache.AcceptsGzip(x.request.header) {
		x.proxy.cache.Sending(c) // the answer keeps it alive
		defer x.proxy.cache.Sent(c)
		c = x.proxy.cache.Gzipped(c)
	}
	x.proxy.cache.Sending(c)
	defer x.proxy.cache.Sent(c)
	x.copyHeader(c.Header)
	maps.Copy(h, a.Own)
	if a.Copy.Packable {
		httpcache.AddVary(h, byEncoding)
	}
	if c.CacheControl != nil {
		x.stateTTL(c.CacheControl, a.Own)
	}
	h["Age"] = []string{strconv.FormatInt(int64(c.Age(x.now)/time.Second), 10)}
	x.finishHeader(a.CacheStatus(x.now), true)

	switch ok := c.Status == http.StatusOK; {
	case ok && x.in.Method != http.MethodPost && httpcache.NotModified(x.request.header, c.Header):
		x.w.WriteHeader(http.StatusNotModified)
	case ok && ranged:
		modified, _ := http.ParseTime(c.Header.Get("Last-Modified"))
		delete(h, "Content-Length")
		http.ServeContent(x.w, x.in, "", modified, &pacedReader{bytes.NewReader(c.Body), x.w})
	default:
		x.w.WriteHeader(c.Status)
		x.write(c.Body)
	}
}

var byEncoding = []string{"Accept-Encoding"}

// stateTTL lets a CDN or a browser keep an answer for the route's TTL. So it must
// also tell them which other callers may have it.
func (x *exchange) stateTTL(cacheControl []string, own http.Header) {
	h := x.w.Header()
	h["Cache-Control"] = cacheControl
	httpcache.AddVary(h, x.endpoint.Headers)
	if x.request.hasCredentialHeader() || own["Set-Cookie"] != nil {
		httpcache.MakePrivate(h)
	}
}

func (x *exchange) write(body []byte) {
	for len(body) > 0 {
		n, err := x.w.Write(body[:min(len(body), writeChunk)])
		if body = body[n:]; err != nil {
			return // the caller has gone, so there is nobody to tell
		}
		if len(body) > 0 {
			renewDeadline(x.w)
		}
	}
}

// A pacedReader renews the deadline whenever a caller is ready for more.
type pacedReader struct {
	io.ReadSeeker
	w http.ResponseWriter
}

func (r *pacedReader) Read(p []byte) (int, error) {
	renewDeadline(r.w)
	return r.ReadSeeker.Read(p)
}

func (x *exchange) sendStream(a *cache.Answer) {
	resp := a.Stream
	defer resp.Body.Close()
	x.copyHeader(resp.Header)
	if a.Failure != nil && resp.Header["Retry-After"] == nil {
		x.bookReturn(a.Failure)
	}
	x.finishHeader(a.CacheStatus(x.now), true)
	if resp.StatusCode == http.StatusOK && x.request.isRead() && !x.isPostRead() && httpcache.NotModified(x.request.header, resp.Header) {
		x.w.WriteHeader(http.StatusNotModified)
		return
	}
	x.w.WriteHeader(resp.StatusCode)
	if x.in.Method != http.MethodHead {
		x.stream(resp)
	}
}

// stream sends a body as it comes. If that breaks off, so does the connection.
func (x *exchange) stream(resp *http.Response) {
	flush := http.NewResponseController(x.w).Flush
	if resp.ContentLength < 0 {
		_ = flush() // the first event of a stream may be a long time coming
	}
	for buf := make([]byte, 32<<10); ; _ = flush() {
		suspendDeadline(x.w)
		n, readErr := resp.Body.Read(buf)
		renewDeadline(x.w)
		if _, err := x.w.Write(buf[:n]); err != nil || readErr == io.EOF {
			return
		}
		if readErr != nil {
			panic(http.ErrAbortHandler)
		}
	}
}

// A server that has no deadlines returns an error, which changes nothing.
func suspendDeadline(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Time{})
}

func renewDeadline(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(callerTimeout))
}

// bookReturn gives a caller its own moment to come back at, so that callers do
// not return as the herd that they arrived as.
func (x *exchange) bookReturn(f *cache.Failure) {
	if f.Status < http.StatusInternalServerError {
		return
	}
	wait := max(f.Until.Sub(x.now), time.Second)
	within := min(max(wait, 30*time.Second), 5*time.Minute)
	x.booked = x.endpoint.target.returns.Book(x.now.Add(wait), x.endpoint.returnRate, within)
}

// reject answers a request that is at fault itself.
func (x *exchange) reject(status int, text string) {
	x.endpoint.counts.refused.Inc()
	switch status {
	case http.StatusUnauthorized:
		x.w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusMethodNotAllowed:
		allowed := "GET, HEAD"
		if x.endpoint.PostReads {
			allowed += ", POST"
		}
		x.w.Header().Set("Allow", allowed)
	}
	x.sendText(status, text, "stagger; detail=refused")
}

func (x *exchange) sendText(status int, text, cacheStatus string) {
	x.w.Header().Set("Cache-Control", "no-store")
	x.finishHeader(cacheStatus, status != http.StatusUnauthorized)
	http.Error(x.w, text, status)
}

// copyHeader starts the answer's header from the upstream's.
func (x *exchange) copyHeader(theirs http.Header) {
	h := x.w.Header()
	for name, values := range theirs {
		if name != slots.SleepHeader {
			h[name] = slices.Clip(values) // so that appending to them copies them
		}
	}
	if theirs["Content-Type"] == nil {
		h["Content-Type"] = nil // or net/http would guess one
	}
	if hasLinks(theirs) {
		x.request.relink(h, x.front())
	}
}

// front returns the URL at which this caller reaches the proxy's root.
func (x *exchange) front() *url.URL {
	front := &url.URL{Scheme: "http", Host: x.in.Host}
	if x.in.TLS != nil || x.in.Header.Get("X-Forwarded-Proto") == "https" {
		front.Scheme = "https"
	}
	// A server may have mounted the proxy with http.StripPrefix.
	if asked, err := url.ParseRequestURI(x.in.RequestURI); err == nil {
		if mount, ok := strings.CutSuffix(asked.Path, x.in.URL.Path); ok {
			front.Path = mount
		}
	}
	return front
}

// finishHeader adds what is this caller's own. Only one who was admitted to the
// route may take a wake slot.
func (x *exchange) finishHeader(cacheStatus string, admitted bool) {
	h, e := x.w.Header(), x.endpoint
	h["Cache-Status"] = append(h["Cache-Status"], cacheStatus)
	if e.slots != nil {
		e.slots.Tell(h, x.device, admitted, x.now)
	}
	if !x.booked.IsZero() {
		slot := h[slots.SleepHeader]
		admit.SetHeaders(h, x.booked.Sub(x.now))
		if slot != nil && x.device.After > e.WakePeriod {
			h[slots.SleepHeader] = slot // it has asked not to be woken, as for the night
		}
	}
	if e.Token != "" || e.slots != nil && x.device.ID != "" {
		httpcache.MakePrivate(h)
	}
}
