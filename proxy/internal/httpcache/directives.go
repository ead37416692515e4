// Package httpcache holds the rules of a shared HTTP cache (RFC 9111, with the
// stale extensions of RFC 5861). It does no I/O and takes the time as an
// argument.
package httpcache

import (
	"iter"
	"net/http"
	"strings"
	"time"
)

// maxSeconds is what RFC 9111 §1.2.2 has a cache make of any larger number.
const maxSeconds = 1 << 31

// directives are the members of a Cache-Control header, by lower-case name.
type directives map[string]string

func parseDirectives(h http.Header) directives {
	lines := h["Cache-Control"]
	if len(lines) == 0 {
		return nil
	}
	d := directives{}
	for member := range members(lines) {
		name, value := splitDirective(member)
		if !d.has(name) {
			d[name] = value
		}
	}
	return d
}

func splitDirective(member string) (name, value string) {
	name, value, _ = strings.Cut(member, "=")
	return strings.ToLower(strings.TrimSpace(name)), strings.Trim(value, `"`)
}

func (d directives) has(names ...string) bool {
	for _, name := range names {
		if _, ok := d[name]; ok {
			return true
		}
	}
	return false
}

// seconds returns a directive's duration, and whether the directive is there.
// One that cannot be read counts as zero, which errs towards the upstream.
func (d directives) seconds(name string) (time.Duration, bool) {
	value, ok := d[name]
	duration, _ := parseSeconds(value)
	return duration, ok
}

func parseSeconds(text string) (time.Duration, bool) {
	var n int64
	for _, c := range []byte(text) {
		if c < '0' || c > '9' {
			return 0, false
		}
		n = min(n*10+int64(c-'0'), maxSeconds)
	}
	return time.Duration(n) * time.Second, text != ""
}

// members yields the non-empty members of a comma-separated header. A comma
// between quotes separates nothing.
func members(lines []string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, line := range lines {
			for line != "" {
				end := memberEnd(line)
				if member := strings.TrimSpace(line[:end]); member != "" && !yield(member) {
					return
				}
				line = line[min(end+1, len(line)):]
			}
		}
	}
}

func memberEnd(line string) int {
	quoted := false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '"':
			quoted = !quoted
		case c == '\\' && quoted:
			i++
		case c == ',' && !quoted:
			return i
		}
	}
	return len(line)
}
