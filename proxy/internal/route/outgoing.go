package route

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Outgoing returns the request for the upstream, with no body but that of
// SetBody. It shares nothing with the caller's. Its host is always the configured
// one, whatever the caller asked for.
func (q *Request) Outgoing() *http.Request {
	r := q.route
	out := &http.Request{Method: q.method, URL: q.upstreamURL(), Header: make(http.Header, len(q.Header))}
	out.URL.RawQuery = q.upstreamQuery()
	read, post := q.IsRead(), q.method == http.MethodPost
	for name, values := range q.Header {
		if r.forwards(r.roleOf(name), read) || post && slices.Contains(bodyHeaders, name) {
			out.Header[name] = slices.Clone(values)
		}
	}
	if body := q.body; len(body) > 0 {
		out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		out.Body, _ = out.GetBody()
		out.ContentLength = int64(len(body))
	}
	switch secret := r.settings.secret(); {
	case secret.Header != "":
		out.Header.Set(secret.Header, secret.Prefix+secret.Value)
	case secret.Query != "":
		// It goes first, where nothing in the caller's query can cut it off.
		pair := url.Values{secret.Query: {secret.Prefix + secret.Value}}.Encode()
		out.URL.RawQuery = strings.TrimSuffix(pair+"&"+out.URL.RawQuery, "&")
	}
	return out
}

// upstreamURL returns where the request goes, without its query.
func (q *Request) upstreamURL() *url.URL {
	path := q.url.EscapedPath()
	if q.route.settings.StripPath {
		path = skipDecoded(path, len(q.route.prefix))
	}
	u := *q.route.settings.URL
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

// Places returns how many places the request asks about. An upstream that takes
// lists of coordinates charges for each.
func (q *Request) Places() int { return q.route.query.longestList(q.url.RawQuery) }

// Credentials returns the secrets that the caller sends upstream. Those in
// account are what the upstream knows the caller by: a cookie counts only if
// there is nothing else, since callers who share a key rarely share cookies.
func (q *Request) Credentials() (all, account []string) {
	for _, name := range q.headers(nil, func(h role) bool { return h == credential }) {
		if all = append(all, q.Header[name]...); name != "Cookie" {
			account = append(account, q.Header[name]...)
		}
	}
	for text := range strings.SplitSeq(q.url.RawQuery, "&") {
		if name := paramName(text); q.route.isCredentialParam(name) && !hasFold(q.route.query.drop, name) {
			_, value, _ := strings.Cut(text, "=")
			all, account = append(all, unescape(value)), append(account, unescape(value))
		}
	}
	if account == nil {
		account = all
	}
	return all, account
}

func (r *Route) isCredentialParam(name string) bool {
	return namedLikeCredential(name) || hasFold(r.settings.KeyParams, name)
}
