package route

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

func FuzzQuery(f *testing.F) {
	f.Add("lat=50.110924&b=2&a=%zz&time=1&&lat=1e3%2C-0")
	rules := queryRules{sorted: true, drop: []string{"time"}, grids: gridsOf(map[string]float64{"lat": 0.02})}
	f.Fuzz(func(t *testing.T, query string) {
		once, err := rules.append(nil, query)
		if err != nil {
			return
		}
		values, _ := url.ParseQuery(string(once))
		for number := range strings.SplitSeq(strings.Join(values["lat"], ","), ",") {
			if _, decimals, _ := strings.Cut(number, "."); len(decimals) > 2 || values.Has("time") {
				t.Errorf("%q goes upstream as %q", query, once)
			}
		}
		if twice, err := rules.append(nil, string(once)); err != nil || !bytes.Equal(once, twice) {
			t.Errorf("%q becomes %q, and then %q, %v", query, once, twice, err)
		}
	})
}

func FuzzLink(f *testing.F) {
	f.Add(`<http://api.test/base/a%2Fb?x=1>; rel="next"; title="a \"<b>\"", </base//x>, <`)
	base, _ := url.Parse("http://api.test/base")
	r := NewTable([]Spec{{Settings: Settings{Path: "/"}, URL: base}}, nil).Routes[0]
	q, _ := r.Accept(httptest.NewRequest(http.MethodGet, "/a", nil))
	f.Fuzz(func(t *testing.T, line string) {
		if same := replaceTargets(line, func(ref string) string { return ref }); same != line {
			t.Errorf("%q becomes %q", line, same)
		}
		response := http.Header{"Location": {line}, "Link": {line}}
		q.Relink(response, &url.URL{Scheme: "http", Host: "proxy.test"})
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
