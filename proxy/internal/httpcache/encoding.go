package httpcache

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// Compressible reports whether a response is text that a proxy may compress.
func Compressible(response http.Header) bool {
	kind := strings.ToLower(response.Get("Content-Type"))
	text := slices.ContainsFunc([]string{"text/", "json", "xml", "javascript"}, func(word string) bool { return strings.Contains(kind, word) })
	return text && response["Content-Encoding"] == nil && !parseDirectives(response).has("no-transform")
}

// AcceptsGzip reports whether a request names gzip, and likes it at least as much
// as no coding. A bare * is not enough: small clients send it without meaning it.
func AcceptsGzip(request http.Header) bool {
	var gzip, identity float64
	for member := range members(request["Accept-Encoding"]) {
		coding, parameter, _ := strings.Cut(member, ";")
		weight := 1.0
		if name, value := splitDirective(parameter); name == "q" {
			weight, _ = strconv.ParseFloat(strings.TrimSpace(value), 64)
		}
		switch strings.ToLower(strings.TrimSpace(coding)) {
		case "gzip":
			gzip = weight
		case "identity":
			identity = weight
		}
	}
	return gzip > 0 && gzip >= identity
}
