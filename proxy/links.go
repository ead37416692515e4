package proxy

import (
	"net/http"
	"net/url"
	"strings"
)

// locationHeaders each hold one URL.
var locationHeaders = []string{"Location", "Content-Location"}

// changed returns a request for each URL that a successful request has changed
// (RFC 9111 §4.4). For a write, that is its own and those that its response names.
func (q *request) changed(response http.Header) []request {
	if q.isRead() || q.method == http.MethodOptions {
		return nil
	}
	changed := []request{*q}
	for _, name := range locationHeaders {
		target, err := q.upstreamURL().Parse(response.Get(name))
		if err != nil || response.Get(name) == "" {
			continue
		}
		if target.Host == q.host { // the upstream knows where it is served
			target.Scheme, target.Host = q.endpoint.url.Scheme, q.endpoint.url.Host
		}
		if e, local := q.endpoint.routeTo(target); e != nil {
			changed = append(changed, request{header: q.header, endpoint: e, url: local})
		}
	}
	return changed
}

// hasLinks reports whether relink has anything to do for a response.
func hasLinks(response http.Header) bool {
	return response["Location"] != nil || response["Link"] != nil || response["Content-Location"] != nil
}

// relink makes the URLs in a response's header lead back through the proxy, if
// they lead to its upstream. The proxy is at front, for this caller. Values are
// replaced, never changed, as other responses may share them.
func (q *request) relink(response http.Header, front *url.URL) {
	for _, name := range locationHeaders {
		if ref := response.Get(name); ref != "" {
			// Every client resolves these, so they need not guess at a host.
			response[name] = []string{q.relinked(ref, &url.URL{Path: front.Path})}
		}
	}
	if lines := response["Link"]; lines != nil {
		// Clients that page through results often take the URL as it stands.
		rewritten := make([]string, len(lines))
		for i, line := range lines {
			rewritten[i] = replaceTargets(line, func(ref string) string { return q.relinked(ref, front) })
		}
		response["Link"] = rewritten
	}
}

func (q *request) relinked(ref string, front *url.URL) string {
	parsed, err := url.Parse(ref)
	if err != nil || parsed.Host == "" && !strings.HasPrefix(parsed.Path, "/") {
		return ref // relative to the request, so it holds on either side
	}
	target := q.upstreamURL().ResolveReference(parsed)
	e, local := q.endpoint.routeTo(target)
	switch {
	case e == nil && parsed.Host != "":
		return ref
	case e == nil:
		return target.String() // the path would mean something else at the proxy
	case parsed.Host != "":
		local.Scheme, local.Host = front.Scheme, front.Host
	}
	setEscapedPath(local, front.EscapedPath()+local.EscapedPath())
	if local.Host == "" && strings.HasPrefix(local.Path, "//") {
		return "/." + local.String() // or the path would be read as a host
	}
	return local.String()
}

// routeTo returns the route by which callers reach a URL of an upstream, and
// the URL that they ask for. It prefers e, and returns nil if there is none.
func (e *endpoint) routeTo(target *url.URL) (*endpoint, *url.URL) {
	for _, candidate := range append([]*endpoint{e}, e.settings.endpoints...) {
		base := candidate.url
		basePath := strings.TrimSuffix(base.Path, "/")
		if !isUnder(target.Path, basePath) || !sameServer(target, base) {
			continue
		}
		path := skipDecoded(target.EscapedPath(), len(basePath))
		if candidate.StripPath {
			path = (&url.URL{Path: candidate.prefix}).EscapedPath() + path
		}
		local := &url.URL{RawQuery: target.RawQuery, Fragment: target.Fragment}
		if setEscapedPath(local, path); e.settings.match(local.Path) == candidate {
			return candidate, local
		}
	}
	return nil, nil
}

// sameServer tells schemes apart, or an upstream's redirect from HTTP to HTTPS
// would become a loop.
func sameServer(a, b *url.URL) bool {
	host := func(u *url.URL) string {
		return strings.TrimSuffix(u.Host, map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
	}
	return a.Scheme == b.Scheme && strings.EqualFold(host(a), host(b))
}

// replaceTargets replaces what stands between < and > in a Link header, except
// within a quoted parameter.
func replaceTargets(line string, replace func(string) string) string {
	var b strings.Builder
	for i, quoted := 0, false; i < len(line); i++ {
		b.WriteByte(line[i])
		switch c := line[i]; {
		case c == '"':
			quoted = !quoted
		case c == '\\' && quoted && i+1 < len(line):
			i++
			b.WriteByte(line[i])
		case c == '<' && !quoted:
			target, _, closed := strings.Cut(line[i+1:], ">")
			if !closed {
				return b.String() + target
			}
			b.WriteString(replace(target))
			i += len(target)
		}
	}
	return b.String()
}
