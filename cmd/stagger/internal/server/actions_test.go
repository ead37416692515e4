package server

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestOnlyLoopbackMayPurge(t *testing.T) {
	for peer, want := range map[string]bool{"127.0.0.1:1": true, "[::1]:1": true, "[::ffff:127.0.0.1]:1": true, "192.0.2.7:1": false, "[2001:db8::1]:1": false} {
		if got := isLocalProgram(&http.Request{RemoteAddr: peer}); got != want {
			t.Errorf("%s: got %v", peer, got)
		}
	}
}

func TestBodyThatIsNotUnderstoodPurgesNothing(t *testing.T) {
	const form = "application/x-www-form-urlencoded"
	for _, c := range []struct{ kind, body, want string }{{form, "route=/a", "/a"}, {form, `{"route":"/a"}`, ""}, {"application/json", `{"route":"/a"}`, ""}} {
		r := httptest.NewRequest(http.MethodPost, "/purge", strings.NewReader(c.body))
		r.Header.Set("Content-Type", c.kind)
		if route, err := (action{param: "route"}).object(r); route != c.want || (err == nil) != (c.want != "") {
			t.Errorf("%+v: got %q, %v", c, route, err)
		}
	}
}
