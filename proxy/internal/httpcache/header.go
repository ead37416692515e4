package httpcache

import (
	"iter"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// HopByHop lists the headers that always concern one connection only.
var HopByHop = []string{
	"Connection", "Keep-Alive", "Te", "Trailer", "Transfer-Encoding", "Upgrade",
	"Proxy-Authenticate", "Proxy-Authentication-Info", "Proxy-Authorization", "Proxy-Connection",
}

// ConnectionOnly yields the further headers of a message that its Connection
// header declares to be hop-by-hop.
func ConnectionOnly(h http.Header) iter.Seq[string] {
	return func(yield func(string) bool) {
		for name := range members(h["Connection"]) {
			usual := strings.EqualFold(name, "keep-alive") || strings.EqualFold(name, "close")
			if !usual && !yield(http.CanonicalHeaderKey(name)) {
				return
			}
		}
	}
}

// DropHopByHop removes the headers that concern one connection only.
func DropHopByHop(h http.Header) {
	for _, name := range slices.AppendSeq(slices.Clone(HopByHop), ConnectionOnly(h)) {
		delete(h, name)
	}
}

// Own returns the fields of a response that are only for the caller whose
// request was sent: its cookies, and the count of a rate limit at that moment.
func Own(response http.Header) http.Header {
	own := maps.Clone(response)
	maps.DeleteFunc(own, func(name string, _ []string) bool { return !isOwn(name) })
	return own
}

// DropOwn removes the fields that Own returns.
func DropOwn(response http.Header) {
	maps.DeleteFunc(response, func(name string, _ []string) bool { return isOwn(name) })
}

func isOwn(name string) bool {
	bare := strings.TrimPrefix(name, "X-")
	return name == "Set-Cookie" || strings.HasPrefix(bare, "Ratelimit") || strings.HasPrefix(bare, "Rate-Limit")
}

// MakePrivate forbids shared caches further along to store a response.
func MakePrivate(h http.Header) {
	kept := append(make([]string, 0, 4), "private")
	for member := range members(h["Cache-Control"]) {
		if name, _ := splitDirective(member); name != "public" && name != "private" && name != "s-maxage" {
			kept = append(kept, member)
		}
	}
	h["Cache-Control"] = []string{strings.Join(kept, ", ")}
	// CDNs and nginx obey these ahead of Cache-Control.
	for name := range h {
		if name == "Surrogate-Control" || name == "X-Accel-Expires" || strings.HasSuffix(name, "-Cache-Control") {
			delete(h, name)
		}
	}
}

// Vary returns the names of the request headers that a response depends on.
func Vary(response http.Header) []string {
	var names []string
	for name := range members(response["Vary"]) {
		names = append(names, http.CanonicalHeaderKey(name))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// AddVary says that a response also depends on some request headers. It shares
// names with the response, and appends to no slice in place.
func AddVary(response http.Header, names []string) {
	if own := response["Vary"]; own != nil {
		names = slices.Concat(own, names)
	}
	if len(names) > 0 {
		response["Vary"] = slices.Clip(names)
	}
}

// AppendVariant appends the named headers of a request, in a form that is the
// same for two requests only if one response suits both (RFC 9111 §4.1).
func AppendVariant(b []byte, vary []string, request http.Header) []byte {
	for _, name := range vary {
		b = append(b, name...)
		if len(request[name]) > 0 {
			b = append(b, ':')
		}
		for member := range members(request[name]) {
			if name == "Accept-Language" || name == "Accept-Encoding" {
				member = strings.ToLower(member)
			}
			b = append(append(b, member...), ',')
		}
		b = append(b, '\n')
	}
	return b
}
