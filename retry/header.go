package retry

import (
	"cmp"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// ParseWait returns how long a response asks its client to hold off, and
// whether it does. It reads, in this order:
//
//   - with a status of 400 or more, what [ParseAfter] reads;
//   - RateLimit, as in `"day";r=0;t=50` or `remaining=0, reset=50`;
//   - X-RateLimit-Remaining with X-RateLimit-Reset-After or X-RateLimit-Reset,
//     also spelt X-Rate-Limit- and RateLimit-. The reset is in any form that
//     Retry-After takes.
//
// A reset is a wait if nothing remains, even after a success. On a 429 it is
// one unless something is said to remain.
func ParseWait(resp *http.Response, now time.Time) (time.Duration, bool) {
	if resp.StatusCode >= http.StatusBadRequest {
		if wait, ok := ParseAfter(resp.Header, now); ok {
			return wait, true
		}
	}
	var longest time.Duration
	var found bool
	for _, q := range quotasIn(resp.Header) {
		remaining, err := strconv.ParseFloat(strings.TrimSpace(q.remaining), 64)
		if err == nil && remaining < 1 || err != nil && resp.StatusCode == http.StatusTooManyRequests {
			wait, ok := parseMoment(q.reset, resp.Header, now)
			longest, found = max(longest, wait), found || ok
		}
	}
	return longest, found
}

// A quota is what a server says of one of its limits.
type quota struct{ remaining, reset string }

func quotasIn(header http.Header) (quotas []quota) {
	for _, prefix := range []string{"X-Ratelimit-", "X-Rate-Limit-", "Ratelimit-"} {
		if reset := cmp.Or(header.Get(prefix+"Reset-After"), header.Get(prefix+"Reset")); reset != "" {
			quotas = append(quotas, quota{header.Get(prefix + "Remaining"), reset})
		}
	}
	// Later drafts list policies with r and t. Earlier ones list the parts of one.
	var earlier quota
	for item := range strings.SplitSeq(strings.Join(header.Values("Ratelimit"), ","), ",") {
		var q quota
		for pair := range strings.SplitSeq(item, ";") {
			switch name, value, _ := strings.Cut(strings.TrimSpace(pair), "="); name {
			case "r":
				q.remaining = value
			case "t":
				q.reset = value
			case "remaining":
				earlier.remaining = value
			case "reset":
				earlier.reset = value
			}
		}
		quotas = append(quotas, q)
	}
	return append(quotas, earlier)
}

// ParseAfter returns the wait that a response's Retry-After header asks for,
// and whether it holds one: seconds, a date in any of HTTP's three forms or in
// RFC 3339's, or a Unix time in seconds or milliseconds. Retry-After-Ms and
// X-Ms-Retry-After-Ms, in milliseconds, go before it.
//
// A date is measured from the response's Date header, so that a wrong clock on
// either side does no harm, and from now if that is missing. A date that has
// passed gives 0, and a wait too long for a Duration gives the longest one.
func ParseAfter(header http.Header, now time.Time) (time.Duration, bool) {
	if ms, ok := parseNumber(cmp.Or(header.Get("Retry-After-Ms"), header.Get("X-Ms-Retry-After-Ms"))); ok {
		return duration(ms / 1000), true
	}
	return parseMoment(header.Get("Retry-After"), header, now)
}

// parseMoment reads a wait, or the time at which it ends.
func parseMoment(text string, header http.Header, now time.Time) (time.Duration, bool) {
	if text == "" {
		return 0, false
	}
	if sent, err := parseDate(header.Get("Date")); err == nil {
		now = sent
	}
	if seconds, ok := parseNumber(text); ok {
		// A number near the present is a Unix time. One from over a year ago is
		// not: 999999999 means a very long wait, and not a day in 2001.
		const year = 365 * 24 * 60 * 60
		unix := float64(now.UnixMilli()) / 1000
		for _, at := range []float64{seconds, seconds / 1000} {
			if max(unix/2, unix-year) < at && at < unix*2 {
				return duration(max(at-unix, 0)), true
			}
		}
		return duration(seconds), true
	}
	at, err := parseDate(strings.TrimSpace(text))
	if err != nil {
		return 0, false
	}
	return max(at.Sub(now), 0), true
}

// parseNumber allows a fraction, which HTTP does not but some servers send.
func parseNumber(text string) (float64, bool) {
	if text = strings.TrimSpace(text); strings.Trim(text, "0123456789.") != "" {
		return 0, false
	}
	number, err := strconv.ParseFloat(text, 64)
	return number, number >= 0 && (err == nil || math.IsInf(number, 1))
}

func duration(seconds float64) time.Duration {
	if seconds >= float64(math.MaxInt64/time.Second) {
		return math.MaxInt64
	}
	return time.Duration(math.Round(seconds * float64(time.Second)))
}

// parseDate allows UTC for GMT, which is what Go's time.RFC1123 writes.
func parseDate(text string) (time.Time, error) {
	if at, err := time.Parse(time.RFC3339, text); err == nil {
		return at, nil
	}
	return http.ParseTime(strings.Replace(text, " UTC", " GMT", 1))
}
