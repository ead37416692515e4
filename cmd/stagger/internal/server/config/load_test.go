package config

import (
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stagger/stagger/proxy"
)

const valid = `# A comment.
upstreams:
  api:
    url: https://api.example.com
    limit: 50/s
routes:
  - path: /v1
    ttl: 5m
`

func load(t *testing.T, text string) (Config, error) {
	path := filepath.Join(t.TempDir(), "p.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path, func(*Config) {})
}

func TestFaultsComeWithTheirLine(t *testing.T) {
	t.Setenv("TWO_LINES", "hunter2\nhunter2")
	for _, c := range []struct{ text, want string }{
		{"", ":1: upstreams is missing"},
		{valid + "    tll: 5m", `:9: unknown field "tll"`},
		{valid + "lisen: x", `:9: unknown field "lisen"`},
		{valid + "    ttl: 1m", `:9: mapping key "ttl" already defined`},
		{valid + "    stale:\u00a01h", "no-break space"},
		{"upstreams:\n\tapi: {}", ":2: YAML allows no tab"},
		{valid + "    stale: soon", `:9: "soon": not a duration`},
		{valid + "    stale: [1]", ":9: this takes a single value"},
		{valid + "    weight: heavy", ":9: this takes a number"},
		{valid + "    drop: time", ":9: "},
		{valid + "    weight: 51", ":9: routes[0].weight is 51, so no call fits"},
		{valid + "    upstream: other", `:9: routes[0].upstream is "other"; use one of api`},
		{valid + "    wake_period: 1.5s", ":9: routes[0].wake_period is 1.5s"},
		{valid + "    round:\n      lat: 0", `:10: routes[0].round has the step 0 for "lat"`},
		{valid + "    round:\n      lat: 0,02", ":10: this takes a number"},
		{valid + "    round:\n      lat:", `:10: lat has no value`},
		{valid + "    key:\n      query: k\n      env: NOT_SET", ":11: routes[0].key.env names NOT_SET, which is not set"},
		{valid + "    key:\n      query: k\n      env: TWO_LINES", ":11: routes[0].key.env names TWO_LINES, which holds a control character"},
		{valid + "    token_env: TWO_LINES", ":9: routes[0].token_env names TWO_LINES, which holds a control character"},
		{valid + "    token_env:", ":9: token_env has no value"},
		{valid + `    token_env: ""`, ":9: token_env has no value"},
		{valid + "    headers: [Stagger-Device]", ":9: routes[0].headers cannot have Stagger-Device"},
		{valid + "  - path: /v1/", ":9: routes[1].path /v1/ has a route already"},
		{valid + "  - path: /v2/*", ":9: routes[1].path is"},
		{valid + "  -", ":9: "},
		{valid + "cache_size: big", `:9: "big": not a size`},
		{valid + "store: memcached://:hunter2@x", ":9: store must be"},
		{valid + "    weight: 0", ":9: routes[0].weight is 0"},
		{valid + "    force_ttl: perhaps", ":9: this takes true or false"},
		{valid + "max_devices: 0", ":9: max_devices is 0"},
		{valid + "replicas: 3", ":9: replicas 3 needs"},
		{strings.Replace(valid, "limit: 50/s", "concurrency: 0", 1), ":5: upstreams.api.concurrency is 0"},
		{strings.Replace(valid, "limit: 50/s", "send_headers: {'X Key': hunter2}", 1), ":5: upstreams.api.send_headers takes the names"},
		{valid + "---\nlisten: x", "second document"},
		{strings.Replace(valid, "50/s", "fifty", 1), `:5: "fifty" is not a limit`},
		{strings.Replace(valid, "api.example.com", "x?key=hunter2", 1), ":4: upstreams.api.url must not have a query"},
		{strings.Repeat("[", 100_000), "nested"},
		{strings.Repeat("a: 1\n", 20_000), ":10001: a configuration may have up to 10,000 keys"},
		{"\x7fELF\x02\x01\x01\x00\x00", "is a binary file"},
	} {
		for _, text := range []string{c.text, strings.ReplaceAll(c.text, "\n", "\r\n")} {
			_, err := load(t, text)
			if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%.60q: got %v, want %s", strings.TrimPrefix(c.text, valid), err, c.want)
			}
		}
	}
}

func TestFileAsPeopleSaveIt(t *testing.T) {
	want, err := load(t, valid)
	if err != nil || want.Upstreams["api"].Queue != Duration(8*time.Second) || want.Routes[0].Weight != 1 {
		t.Fatalf("got %+v, %v; want the defaults filled in", want, err)
	}
	for _, text := range []string{
		"\ufeff" + strings.ReplaceAll(valid, "\n", "\r\n"),
		"---\n" + valid + "\n\n",
		strings.NewReplacer("5m", "300 # seconds", "50/s", `["50/s"]`).Replace(valid),
		strings.NewReplacer("5m", "&age 5m").Replace(valid),
		valid + `    weight: "1"`,
	} {
		if got, err := load(t, text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(valid))
	f.Add([]byte(valid + "    key: {env: HOME, query: k}\n    round: &r {a: 1}\n  - {path: /b, round: *r}"))
	f.Fuzz(func(t *testing.T, text []byte) {
		if c, line, err := parse(text, func(*Config) {}); err == nil && len(c.Routes) == 0 || err != nil && line < 1 {
			t.Errorf("got %+v, line %d, %v", c, line, err)
		}
	})
}

func TestSettingsReachTheProxy(t *testing.T) {
	t.Setenv("KEY", "k3y\n")
	t.Setenv("TOKEN", "t0ken")
	c, err := load(t, `
upstreams:
  api: {url: "https://api.example.com", limit: 5/m, concurrency: 4, queue: 0, pause: 1m, send_headers: {user-agent: fleet/1, X-Version: 2}}
routes:
  - {ttl: 1m, force_ttl: true, stale: 0, ignore_headers: [X-Serial], token_env: TOKEN, key: {env: KEY, query: k}, round: {lat: 0.5}}`)
	if err != nil {
		t.Fatal(err)
	}
	upstream := proxy.Upstream{
		URL: "https://api.example.com", Limit: []proxy.Limit{{Count: 5, Per: time.Minute}}, Concurrency: 4, Queue: -1, Timeout: proxy.DefaultTimeout,
		Pause: time.Minute, SendHeaders: http.Header{"User-Agent": {"fleet/1"}, "X-Version": {"2"}},
	}
	route := proxy.Route{
		Path: "/", Weight: 1, TTL: time.Minute, ForceTTL: true, Stale: -1, IgnoreHeaders: []string{"X-Serial"},
		Token: "t0ken", Key: &proxy.Key{Value: "k3y", Query: "k"}, Round: map[string]float64{"lat": 0.5},
	}
	if got := c.Proxy(); !reflect.DeepEqual(got.Upstreams["api"], upstream) || !reflect.DeepEqual(got.Routes[0], route) {
		t.Errorf("got %+v, want %+v and %+v", got, upstream, route)
	}
}
