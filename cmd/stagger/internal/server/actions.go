package server

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"slices"

	"github.com/stagger/stagger/proxy"
)

// servePurge drops the copies of one route, or of all.
func (s *server) servePurge(w http.ResponseWriter, r *http.Request) {
	s.serveAction(w, r, action{verb: "purge", done: "purged", param: "route", example: "/PATH", do: s.proxy.Purge})
}

// serveResume lifts the pauses of one upstream, or of all.
func (s *server) serveResume(w http.ResponseWriter, r *http.Request) {
	s.serveAction(w, r, action{verb: "resume", done: "resumed", param: "upstream", example: "NAME", do: s.proxy.Resume})
}

// An action is something that an operator does to one thing, named by a
// parameter, or to all.
type action struct {
	verb, done     string
	param, example string
	do             func(name string) error
}

// serveAction lets only a program on this machine ask, since an action costs quota.
func (s *server) serveAction(w http.ResponseWriter, r *http.Request, a action) {
	if !isLocalProgram(r) {
		http.Error(w, "only a program on the proxy's own machine may "+a.verb+", and no web page", http.StatusForbidden)
		return
	}
	name, err := a.object(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if err := a.do(name); err != nil {
		status := http.StatusServiceUnavailable
		if errors.Is(err, proxy.ErrNoRoute) || errors.Is(err, proxy.ErrNoUpstream) {
			status = http.StatusNotFound
		}
		http.Error(w, err.Error(), status)
		return
	}
	s.log.Info(a.done, a.param, name)
	fmt.Fprintln(w, a.done)
}

func isLocalProgram(r *http.Request) bool {
	has := func(header string) bool { return len(r.Header[header]) > 0 }
	fromPage := slices.ContainsFunc([]string{"Origin", "Referer", "Sec-Fetch-Site"}, has)
	// A reverse proxy on this machine makes every caller look local.
	relayed := slices.ContainsFunc([]string{"Forwarded", "X-Forwarded-For", "X-Real-Ip", "Via"}, has)
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	return err == nil && peer.Addr().IsLoopback() && !fromPage && !relayed
}

// object returns "" for all. A request with anything but one name is refused, so
// that a typing error does not purge everything.
func (a action) object(r *http.Request) (string, error) {
	err := r.ParseForm()
	unreadBody := r.ContentLength != 0 && len(r.PostForm) == 0
	switch names := r.Form[a.param]; {
	case err != nil || unreadBody:
	case len(r.Form) == 0:
		return "", nil
	case len(r.Form) == 1 && len(names) == 1 && names[0] != "":
		return names[0], nil
	}
	return "", fmt.Errorf("write POST /%[1]s for everything, or POST /%[1]s?%[2]s=%[3]s for one %[2]s", a.verb, a.param, a.example)
}
