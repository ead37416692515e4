package proxy

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

func FuzzLink(f *testing.F) {
	f.Add(`<http://api.test/base/a%2Fb?x=1>; rel="next"; title="a \"<b>\"", </base//x>, <`)
	p, err := New(Config{Upstreams: map[string]Upstream{"api": {URL: "http://api.test/base"}}, Routes: []Route{{}}})
	if err != nil {
		f.Fatal(err)
	}
	defer p.Close()
	q, _ := p.settings.Load().match("/a").accept(httptest.NewRequest(http.MethodGet, "/a", nil))
	f.Fuzz(func(t *testing.T, line string) {
		if same := replaceTargets(line, func(ref string) string { return ref }); same != line {
			t.Errorf("%q becomes %q", line, same)
		}
		response := http.Header{"Location": {line}, "Link": {line}}
		q.relink(response, &url.URL{Scheme: "http", Host: "proxy.test"})
		if got := response.Get("Location"); got != line && strings.HasPrefix(got, "//") {
			t.Errorf("%q leads to the host %q", line, got)
		}
	})
}

func TestNamedLikeCredential(t *testing.T) {
	for want, names := range map[bool][]string{
		true:  {"key", "apikey", "api-key", "accessId", "access_token", "appid", "X-Auth-Token", "X-Hasura-Admin-Secret", "X-Authorization"},
		false: {"latitude", "author", "keywords", "pageToken", "sort_key", "Idempotency-Key"},
	} {
		for _, name := range names {
			if namedLikeCredential(name) != want {
				t.Errorf("%s: got %t", name, !want)
			}
		}
	}
}
