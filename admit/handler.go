package admit

import (
	"net/http"
	"strconv"
	"time"
)

// Handler passes to next the requests that the server can take, and answers the
// rest with 503, the headers of [SetHeaders] and "Stagger-Unhandled: 1". The last says
// that the request had no effect, so that even a POST may be sent again.
//
// For a Limiter from [Auto], a request's work lasts until next begins its answer or
// takes over the connection. So a WebSocket or an event stream counts only while it
// is set up, and a slow upload once it has come. A status from 500 up, or a panic, counts
// as [Work.Fail].
//
// For one from [New], no second passes more than the rate. A request that would fit
// within half a second is held until then.
func (l *Limiter) Handler(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		watched := &writer{ResponseWriter: w}
		switch ok, wait := l.begin(r.Context(), &watched.work); {
		case !ok:
			answerBusy(w, wait)
		case l.fixed != nil:
			next.ServeHTTP(w, r)
		default:
			defer watched.work.Fail() // counts only after a panic
			if r.Body == nil || r.ContentLength == 0 {
				next.ServeHTTP(watched, r)
			} else {
				serveUpload(next, watched, r)
			}
			watched.work.Done()
		}
	})
}

func answerBusy(w http.ResponseWriter, wait time.Duration) {
	if wait > 0 { // or else the request ended while it was held
		SetHeaders(w.Header(), wait)
	}
	w.Header().Set("Stagger-Unhandled", "1")
	w.Header().Set("Cache-Control", "no-store") // a booking is for one caller
	http.Error(w, "The server is busy. Try again later.", http.StatusServiceUnavailable)
}

// SetHeaders tells a refused caller its booked wait: in whole seconds as
// Retry-After, and to the millisecond as Stagger-Sleep. Both are rounded up.
func SetHeaders(h http.Header, wait time.Duration) {
	millis := (max(wait, 1) - 1).Milliseconds() + 1
	h.Set("Retry-After", strconv.FormatInt((millis+999)/1000, 10))
	h.Set("Stagger-Sleep", strconv.FormatFloat(float64(millis)/1000, 'f', 3, 64))
}
