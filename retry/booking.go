package retry

import (
	"net/http"
	"strings"
	"time"
)

// FromResponse marks err with the wait that resp asks for: as [Booked] does if
// the server booked it, as package admit does, and otherwise as [After] does
// with what [ParseWait] reads. It suits the results of a WebSocket dial. If err
// or resp is nil, or resp asks for no wait, it returns err.
func FromResponse(err error, resp *http.Response) error {
	if resp == nil {
		return err
	}
	return markWait(err, resp.Request, resp)
}

func markWait(err error, req *http.Request, resp *http.Response) error {
	asked, _ := ParseWait(resp, time.Now())
	// To a device, stagger proxy sends Stagger-Sleep with another meaning: the
	// time until its next wake. So the header counts as a booking only if it is
	// within a second of Retry-After, which is the same wait rounded up.
	device := req != nil && req.Header.Get("Stagger-Device") != ""
	exact, malformed := time.ParseDuration(strings.TrimSpace(resp.Header.Get("Stagger-Sleep")) + "s")
	if !device && malformed == nil && asked > 0 && exact > 0 && (asked-exact).Abs() < time.Second {
		return Booked(err, exact)
	}
	return After(err, asked)
}

// unhandled reports whether the server says that it refused a request before
// any handler saw it, as package admit does.
func unhandled(resp *http.Response) bool {
	return resp != nil && resp.Header.Get("Stagger-Unhandled") == "1"
}
