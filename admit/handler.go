package admit

import (
	"net/http"
	"strconv"
	"time"
)

// maxHold is how long a request may be held in place of being refused. It absorbs
// the random bursts of traffic that stays below the rate.
const maxHold = 500 * time.Millisecond

// Handler passes requests to next at the Limiter's rate, and answers the rest
// with 503 and the headers of [SetHeaders]. Next gets the original
// ResponseWriter, so it can upgrade to a WebSocket.
//
// It is stricter than [Limiter.Book]: no second passes more than the rate. A
// request that would fit within half a second is held until then.
func (l *Limiter) Handler(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		turn, wait := l.bookRequest()
		if wait == 0 && l.await(turn, r.Context().Done()) {
			next.ServeHTTP(w, r)
			return
		}
		if wait > 0 { // or else the request ended while it was held
			SetHeaders(w.Header(), wait)
		}
		w.Header().Set("Cache-Control", "no-store") // a booking is for one caller
		http.Error(w, "The server is busy. Try again later.", http.StatusServiceUnavailable)
	})
}

// bookRequest returns a wait to tell the caller or, if that is 0, its turn.
func (l *Limiter) bookRequest() (t turn, wait time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	hold := l.requests.hold(now)
	if wait = l.decide(now, hold <= maxHold); wait == 0 {
		t = l.requests.add(now, hold)
	}
	return t, wait
}

// SetHeaders tells a refused caller its booked wait: in whole seconds as
// Retry-After, and to the millisecond as Stagger-Sleep. Both are rounded up.
func SetHeaders(h http.Header, wait time.Duration) {
	millis := (max(wait, 1) - 1).Milliseconds() + 1
	h.Set("Retry-After", strconv.FormatInt((millis+999)/1000, 10))
	h.Set("Stagger-Sleep", strconv.FormatFloat(float64(millis)/1000, 'f', 3, 64))
}
