package proxy

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/stagger/stagger/proxy/internal/cache"
)

// fromBoard answers a request from the board that it shares with other callers,
// on a route with Rows. It reports false if no board holds the caller's rows, and
// the caller's own question must be asked.
func (x *exchange) fromBoard() (_ cache.Answer, ok bool) {
	layout := x.endpoint.rules.Rows
	ask, ok := layout.Ask(x.in.URL.RawQuery, x.now)
	if !ok {
		return cache.Answer{}, false
	}
	shared := x.request.instead(ask.Query, x.endpoint.boardName(ask.Present))
	a := x.get(&shared, func() *cache.Plan {
		plan := x.plan(&shared)
		plan.Start = ask.Start
		plan.Out.URL.RawQuery = strings.TrimPrefix(plan.Out.URL.RawQuery+"&"+ask.StartQuery(), "&")
		return plan
	})
	switch {
	case a.Stream != nil: // it cannot be cut
		_ = a.Stream.Body.Close()
		return a, false
	case a.Copy == nil || a.Copy.Status >= http.StatusBadRequest:
		return a, true // a second call would fare no better
	case a.Copy.Board == nil:
		x.endpoint.advice.warnOnce(unreadableBoard)
		return a, false
	}
	body, ok := a.Copy.Board.Cut(ask)
	if ok {
		a.Copy = a.Copy.Part(body)
	}
	return a, ok
}

// unshared returns the request by which a caller asks its own question on a route
// with Rows. A query means today, and now unless it names a time. So the day or the
// minute is part of its key.
func (x *exchange) unshared() request {
	layout, meant := x.endpoint.rules.Rows, "2006-01-02 15:04"
	if x.in.URL.Query().Get(layout.TimeParam) != "" {
		meant = time.DateOnly
	}
	return x.request.instead(x.in.URL.RawQuery, x.now.In(layout.Zone).Format(meant+" -0700"))
}

// boardName keeps apart the keys of boards that are read or started differently.
// It is part of the stored format.
func (e *endpoint) boardName(present bool) string {
	if present {
		return "present " + e.rowsName
	}
	return "other " + e.rowsName
}

func rowsName(r *Rows) string {
	return fmt.Sprintf("%q %q %q %q %q", r.List, r.Times, r.Zone, r.TimeParam, r.DateParam)
}
