package retry

import (
	"net/http"
	"strings"
	"time"
)

// booking returns the exact wait that a server has booked for this caller, as
// package admit does, given the wait that its Retry-After asked for.
//
// To a device, stagger proxy sends the same header with another meaning: the time
// until its next wake. So the header counts as a booking only if it is within a
// second of Retry-After, which is the same wait rounded up.
func booking(req *http.Request, resp *http.Response, asked time.Duration) (wait time.Duration, ok bool) {
	if asked <= 0 || req.Header.Get("Stagger-Device") != "" {
		return 0, false
	}
	wait, err := time.ParseDuration(strings.TrimSpace(resp.Header.Get("Stagger-Sleep")) + "s")
	return wait, err == nil && wait > 0 && (asked-wait).Abs() < time.Second
}
