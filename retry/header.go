package retry

import (
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// ParseAfter returns the wait that a response's Retry-After header asks for,
// and whether it holds one: seconds, or a date in any of HTTP's three forms.
//
// A date is measured from the response's Date header, so that a wrong clock on
// either side does no harm, and from now if that is missing. A date that has
// passed gives 0, and a wait too long for a Duration gives the longest one.
func ParseAfter(header http.Header, now time.Time) (time.Duration, bool) {
	text := strings.TrimSpace(header.Get("Retry-After"))
	if strings.Trim(text, "0123456789.") == "" {
		return parseSeconds(text)
	}
	at, err := parseDate(text)
	if err != nil {
		return 0, false
	}
	if sent, err := parseDate(header.Get("Date")); err == nil {
		now = sent
	}
	return max(at.Sub(now), 0), true
}

// parseSeconds allows a fraction, which HTTP does not but some servers send.
func parseSeconds(text string) (time.Duration, bool) {
	seconds, err := strconv.ParseFloat(text, 64)
	if seconds >= float64(math.MaxInt64/time.Second) {
		return math.MaxInt64, true
	}
	return time.Duration(math.Round(seconds * float64(time.Second))), err == nil
}

// parseDate allows UTC for GMT, which is what Go's time.RFC1123 writes.
func parseDate(text string) (time.Time, error) {
	return http.ParseTime(strings.Replace(text, " UTC", " GMT", 1))
}
