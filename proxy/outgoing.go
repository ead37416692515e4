package proxy

import (
	"net/http"
	"net/url"
	"strings"
)

// outgoing returns the request for the upstream. Its host is always the
// configured one, whatever the caller asked for.
func (q *request) outgoing(method string) *http.Request {
	r := q.route
	out := &http.Request{Method: method, URL: r.upstreamURL(q.url), Header: q.outgoingHeader(method)}
	query, _ := r.query.append(nil, q.url.RawQuery, nil) // making the key has checked it
	out.URL.RawQuery = string(query)
	switch {
	case r.key == nil:
	case r.key.Header != "":
		out.Header.Set(r.key.Header, r.key.Prefix+r.secret)
	default:
		// It goes first, where nothing in the caller's query can cut it off.
		pair := url.Values{r.key.Query: {r.key.Prefix + r.secret}}.Encode()
		out.URL.RawQuery = strings.TrimSuffix(pair+"&"+out.URL.RawQuery, "&")
	}
	return out
}

func (q *request) outgoingHeader(method string) http.Header {
	r := q.route
	h := q.header.Clone()
	for name := range h {
		if !r.forwards(name, method) {
			delete(h, name)
		}
	}
	// Left to itself, the transport asks for gzip and unpacks it, which lets
	// the proxy read an answer for secrets and quota signals.
	if r.key != nil || r.signal != nil || len(q.credentials()) > 0 {
		delete(h, "Accept-Encoding")
	}
	if len(h["User-Agent"]) == 0 {
		h.Set("User-Agent", "stagger")
	}
	h.Add("Via", "1.1 stagger")
	return h
}

func (r *route) forwards(name, method string) bool {
	switch {
	case hasFold(r.keyedHeaders, name):
		return true
	case r.closed():
		// A write is never cached, and is not the same without these.
		return !isRead(method) && (strings.HasPrefix(name, "Content-") || strings.HasPrefix(name, "If-"))
	case name == "Forwarded" || strings.HasPrefix(name, "X-Forwarded-") || name == "X-Original-Url" || name == "X-Rewrite-Url":
		// An upstream may trust these, and answer everyone by what one said.
		return false
	case strings.HasPrefix(name, "X-Http-Method") || name == "X-Method-Override":
		return !isRead(method)
	case name == "Range":
		return r.key == nil // the key could be read back in pieces too small to mask
	}
	return true
}

func isRead(method string) bool { return method == http.MethodGet || method == http.MethodHead }
