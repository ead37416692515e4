package server

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"slices"

	"github.com/stagger/stagger/proxy"
)

// servePurge drops the copies of one route, or of all. That costs quota, so only
// a program on this machine may ask.
func (s *server) servePurge(w http.ResponseWriter, r *http.Request) {
	if !isLocalProgram(r) {
		http.Error(w, "only a program on the proxy's own machine may purge, and no web page", http.StatusForbidden)
		return
	}
	route, err := routeToPurge(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if err := s.proxy.Purge(route); err != nil {
		status := http.StatusServiceUnavailable
		if errors.Is(err, proxy.ErrNoRoute) {
			status = http.StatusNotFound
		}
		http.Error(w, err.Error(), status)
		return
	}
	s.log.Info("purged", "route", route)
	fmt.Fprintln(w, "purged")
}

func isLocalProgram(r *http.Request) bool {
	has := func(header string) bool { return len(r.Header[header]) > 0 }
	fromPage := slices.ContainsFunc([]string{"Origin", "Referer", "Sec-Fetch-Site"}, has)
	// A reverse proxy on this machine makes every caller look local.
	relayed := slices.ContainsFunc([]string{"Forwarded", "X-Forwarded-For", "X-Real-Ip", "Via"}, has)
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	return err == nil && peer.Addr().IsLoopback() && !fromPage && !relayed
}

// routeToPurge returns "" for all. A request that says anything else than one
// route is refused, lest a slip of the pen purge everything.
func routeToPurge(r *http.Request) (string, error) {
	err := r.ParseForm()
	unreadBody := r.ContentLength != 0 && len(r.PostForm) == 0
	switch routes := r.Form["route"]; {
	case err != nil || unreadBody:
	case len(r.Form) == 0:
		return "", nil
	case len(r.Form) == 1 && len(routes) == 1 && routes[0] != "":
		return routes[0], nil
	}
	return "", errors.New("write POST /purge for everything, or POST /purge?route=/PATH for one route")
}
