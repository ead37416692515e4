package proxy

import (
	"bytes"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/stagger/stagger/proxy/internal/httpcache"
)

const (
	clientTimeout = 30 * time.Second // to send a body, or to take a part of an answer

	// writeChunk is how much a client must take within each clientTimeout.
	writeChunk = 256 << 10

	// streamGrace is how long a stream counts as a running call. After that a
	// slow reader or an endless answer would only keep others from their turn.
	streamGrace = 2 * time.Second
	// streamIdle is how long a stream may be silent.
	streamIdle = 5 * time.Minute
)

// An exchange is one caller's request, and the means to answer it.
type exchange struct {
	request
	w      http.ResponseWriter
	r      *http.Request
	wishes httpcache.Wishes
	device device
	waited bool // so the server's deadline for writing may have passed
}

// cacheStatus returns a Cache-Status value (RFC 9211) for a forwarded request.
func cacheStatus(reason string, theirs int, rest string) string {
	if theirs != 0 {
		rest = "; fwd-status=" + strconv.Itoa(theirs) + rest
	}
	return "stagger; fwd=" + reason + rest
}

func forwarded(stale bool, theirs int, rest string) string {
	if stale {
		return cacheStatus("stale", theirs, rest)
	}
	return cacheStatus("uri-miss", theirs, rest)
}

func seconds(d time.Duration) string { return strconv.FormatInt(int64(d/time.Second), 10) }

func (x *exchange) sendHit(e *httpcache.Entry, now time.Time) {
	x.route.counters.hit.Inc()
	status := "stagger; hit"
	if left := e.Expires.Sub(now); left <= 0 {
		status += "; ttl=" + seconds(left-time.Second)
	}
	x.sendEntry(e, now, status)
}

func (x *exchange) sendStandIn(e *httpcache.Entry, theirs int) {
	x.route.counters.stale.Inc()
	now := time.Now()
	x.sendEntry(e, now, forwarded(true, theirs, "; ttl="+seconds(e.Expires.Sub(now)-time.Second)+"; detail=stand-in"))
}

func (x *exchange) sendFetched(o *outcome, leads, stale bool) {
	counter, rest := x.route.counters.collapsed, "; collapsed"
	if leads {
		counter, rest = x.route.counters.miss, ""
		if len(o.cookies) > 0 {
			x.w.Header()["Set-Cookie"] = o.cookies
		}
	}
	if o.stored {
		rest += "; stored"
	}
	counter.Inc()
	x.sendEntry(o.entry, time.Now(), forwarded(stale, o.theirs, rest))
}

// sendEntry shares the entry's header values with every other caller, so from
// here on a value is replaced, never changed.
func (x *exchange) sendEntry(e *httpcache.Entry, now time.Time, status string) {
	h := x.w.Header()
	maps.Copy(h, e.Header)
	h["Age"] = []string{seconds(e.Age(now))}
	x.finishHeader(h, status, now)

	switch ok := e.Status == http.StatusOK; {
	case ok && httpcache.NotModified(x.header, e.Header):
		x.w.WriteHeader(http.StatusNotModified)
	case ok && first(x.header, "Range") != "":
		modified, _ := http.ParseTime(e.Header.Get("Last-Modified"))
		delete(h, "Content-Length")
		http.ServeContent(x.w, x.r, "", modified, bytes.NewReader(e.Body))
	default:
		x.w.WriteHeader(e.Status)
		x.write(e.Body)
	}
}

func (x *exchange) write(body []byte) {
	for len(body) > 0 {
		n, err := x.w.Write(body[:min(len(body), writeChunk)])
		if body = body[n:]; err != nil {
			return // the caller has gone, so there is nobody to tell
		}
		if len(body) > 0 {
			x.extendDeadline()
		}
	}
}

func (x *exchange) sendStream(r *reply, status string) {
	x.route.counters.pass.Inc()
	h := x.w.Header()
	maps.Copy(h, r.Header)
	x.finishHeader(h, status, time.Now())
	if r.StatusCode == http.StatusOK && isRead(x.r.Method) && httpcache.NotModified(x.header, r.Header) {
		x.w.WriteHeader(http.StatusNotModified)
		return
	}
	x.w.WriteHeader(r.StatusCode)
	if x.r.Method != http.MethodHead {
		defer time.AfterFunc(streamGrace, r.pass.Leave).Stop()
		x.copy(r)
	}
}

// copy sends a body as it comes. If that breaks off, so does the connection,
// so that the caller cannot take a part for the whole.
func (x *exchange) copy(r *reply) {
	control := http.NewResponseController(x.w)
	for buf := make([]byte, 32<<10); ; {
		r.deadline.Reset(streamIdle)
		n, err := r.body.Read(buf)
		x.extendDeadline()
		if _, err := x.w.Write(buf[:n]); err != nil {
			return
		}
		if err == io.EOF {
			return
		}
		if err != nil || control.Flush() != nil {
			panic(http.ErrAbortHandler)
		}
	}
}

func (x *exchange) extendDeadline() {
	_ = http.NewResponseController(x.w).SetWriteDeadline(time.Now().Add(clientTimeout))
}

func (x *exchange) sendFailure(f *failure) {
	x.route.counters.failed.Inc()
	if f.status >= http.StatusInternalServerError {
		x.w.Header().Set("Retry-After", retryAfter(f.until))
	}
	x.sendText(f.status, f.text, forwarded(false, f.theirs, "; detail=failed"))
}

// retryAfter spreads callers over the time after until, so that they do not
// come back as the herd that they arrived as.
func retryAfter(until time.Time) string {
	wait := max(time.Until(until), 0)
	spread := min(max(wait/2, 30*time.Second), 10*time.Minute)
	return seconds(wait + time.Second + rand.N(spread))
}

// refuse answers a request that is at fault itself.
func (x *exchange) refuse(status int, text string) {
	x.route.counters.refused.Inc()
	x.sendText(status, text, "stagger; detail=refused")
}

func (x *exchange) sendText(status int, text, cacheStatus string) {
	h := x.w.Header()
	h.Set("Cache-Control", "no-store")
	x.finishHeader(h, cacheStatus, time.Now())
	http.Error(x.w, text, status)
}

// finishHeader adds what is this caller's own.
func (x *exchange) finishHeader(h http.Header, status string, now time.Time) {
	if x.waited {
		x.extendDeadline()
	}
	addTo(h, "Cache-Status", status)
	if len(h["Content-Type"]) == 0 {
		h["Content-Type"] = nil // or net/http would guess one
	}
	if x.route.slots != nil {
		x.route.slots.Tell(h, x.device.Device, x.device.admitted, now)
	}
	if x.route.token != "" || x.device.ID != "" {
		httpcache.MakePrivate(h)
	}
}

// addTo is Header.Add for values that others may be reading.
func addTo(h http.Header, name, value string) {
	h[name] = append(slices.Clip(h[name]), value)
}
