package proxy

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/stagger/stagger/proxy/internal/query"
)

// outgoing returns the request for the upstream, with no body but that of
// setBody. It shares nothing with the caller's. Its host is always the configured
// one, whatever the caller asked for.
func (q *request) outgoing() *http.Request {
	e := q.endpoint
	out := &http.Request{Method: q.method, URL: q.upstreamURL(), Header: make(http.Header, len(q.header))}
	out.URL.RawQuery = q.upstreamQuery()
	read, post := q.isRead(), q.method == http.MethodPost
	for name, values := range q.header {
		if e.forwards(e.roleOf(name), read) || post && slices.Contains(bodyHeaders, name) {
			out.Header[name] = slices.Clone(values)
		}
	}
	if body := q.body; len(body) > 0 {
		out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		out.Body, _ = out.GetBody()
		out.ContentLength = int64(len(body))
	}
	switch secret := e.Key; {
	case secret == nil:
	case secret.Header != "":
		out.Header.Set(secret.Header, secret.Prefix+secret.Value)
	default:
		// It goes first, where nothing in the caller's query can cut it off.
		pair := url.Values{secret.Query: {secret.Prefix + secret.Value}}.Encode()
		out.URL.RawQuery = strings.TrimSuffix(pair+"&"+out.URL.RawQuery, "&")
	}
	return out
}

// upstreamURL returns where the request goes, without its query.
func (q *request) upstreamURL() *url.URL {
	path := q.url.EscapedPath()
	if q.endpoint.StripPath {
		path = skipDecoded(path, len(q.endpoint.prefix))
	}
	u := *q.endpoint.url
	setEscapedPath(&u, strings.TrimSuffix(u.EscapedPath(), "/")+path)
	return &u
}

// skipDecoded removes from an escaped path the start that decodes to n bytes.
func skipDecoded(path string, n int) string {
	for range n {
		if path[0] == '%' {
			path = path[2:]
		}
		path = path[1:]
	}
	return path
}

// setEscapedPath takes a path that is made of results of URL.EscapedPath.
func setEscapedPath(u *url.URL, path string) {
	u.RawPath = cmp.Or(path, "/")
	u.Path, _ = url.PathUnescape(u.RawPath)
}

// places returns how many places the request asks about. An upstream that takes
// lists of coordinates charges for each.
func (q *request) places() int { return q.endpoint.query.LongestList(q.url.RawQuery) }

// credentials returns the secrets that the caller sends upstream. Those in
// account are what the upstream knows the caller by: a cookie counts only if
// there is nothing else, since callers who share a key rarely share cookies.
func (q *request) credentials() (all, account []string) {
	for _, name := range q.headers(nil, func(h role) bool { return h == credential }) {
		if all = append(all, q.header[name]...); name != "Cookie" {
			account = append(account, q.header[name]...)
		}
	}
	for text := range strings.SplitSeq(q.url.RawQuery, "&") {
		if name := query.Name(text); q.endpoint.isCredentialParam(name) && !query.Has(q.endpoint.query.Drop, name) {
			_, value, _ := strings.Cut(text, "=")
			all, account = append(all, query.Unescape(value)), append(account, query.Unescape(value))
		}
	}
	if account == nil {
		account = all
	}
	return all, account
}

func (e *endpoint) isCredentialParam(name string) bool {
	return namedLikeCredential(name) || query.Has(e.KeyParams, name)
}
