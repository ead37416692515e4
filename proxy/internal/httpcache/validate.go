package httpcache

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
)

func hasValidator(h http.Header) bool { return h.Get("Etag") != "" || h.Get("Last-Modified") != "" }

// Unconditional removes from a request what asks for less than the whole
// response.
func Unconditional(request http.Header) {
	for _, name := range []string{"If-None-Match", "If-Modified-Since", "If-Range", "Range"} {
		delete(request, name)
	}
}

// Partial reports whether a status answers a request's conditions or its range,
// and so is of no use to other callers.
func Partial(status int) bool {
	switch status {
	case http.StatusPartialContent, http.StatusNotModified, http.StatusPreconditionFailed, http.StatusRequestedRangeNotSatisfiable:
		return true
	}
	return false
}

// WholeLength returns the length of the response that a 206 is a part of, or -1
// if it does not say.
func WholeLength(partial http.Header) int64 {
	_, whole, _ := strings.Cut(partial.Get("Content-Range"), "/")
	if n, err := strconv.ParseInt(whole, 10, 64); err == nil && n >= 0 {
		return n
	}
	return -1
}

// AskIfChanged makes a request conditional on e being out of date.
func (e *Entry) AskIfChanged(request http.Header) {
	if tag := e.Header.Get("Etag"); tag != "" {
		request.Set("If-None-Match", tag)
	}
	if modified := e.Header.Get("Last-Modified"); modified != "" {
		request.Set("If-Modified-Since", modified)
	}
}

// Confirmed returns e's header as updated by that of a 304 (RFC 9111 §3.2).
func (e *Entry) Confirmed(update http.Header) http.Header {
	h := e.Header.Clone()
	h.Del("Date") // or a 304 without one would leave the entry as old as before
	for name, values := range update {
		switch name {
		case "Content-Length", "Content-Encoding", "Content-Range", "Content-Md5", "Etag":
			// These describe the stored bytes, which have not changed.
		default:
			h[name] = values
		}
	}
	return h
}

// NotModified reports whether a request shows that its sender already has the
// response (RFC 9111 §4.3.2).
func NotModified(request, response http.Header) bool {
	if tags := request["If-None-Match"]; len(tags) > 0 {
		own := strings.TrimPrefix(response.Get("Etag"), "W/")
		for tag := range members(tags) {
			if tag == "*" || own != "" && strings.TrimPrefix(tag, "W/") == own {
				return true
			}
		}
		return false
	}
	lines := request["If-Modified-Since"]
	if len(lines) != 1 {
		return false
	}
	since, sinceErr := http.ParseTime(lines[0])
	modified, modifiedErr := http.ParseTime(cmp.Or(response.Get("Last-Modified"), response.Get("Date")))
	return sinceErr == nil && modifiedErr == nil && !modified.After(since)
}
