package proxy_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stagger/stagger/internal/fake"
	"github.com/stagger/stagger/proxy"
)

// These tests hold the proxy to version 1 of its Redis keys, which users have
// stored. They check only what callers and the upstream see. If one fails, mend
// the proxy: a new recording would hide the loss.
//
// testdata/released.redis has the keys that the binary of commit dd08c71 wrote
// to Redis 7.0.15, as one replica with the settings of releasedConfig. The
// comments there list the requests.
// The claim was read during its fetch, and all else after a SIGTERM.
//
// The upstream answered with "recorded", the URL, and any Authorization and
// Accept-Language. An entry's times are encrypted and cannot be moved, so each
// answer has max-age=2000000000, which puts off its refresh until 2077.

// recordedAt is when the recording ended, in Unix seconds.
const recordedAt = 1798909913

// upgrade loads the recording into Redis, as if the released proxy had stopped
// just now, and starts this proxy in its place.
func upgrade(r *rig) *node {
	r.Helper()
	loadRecording(r, "released.redis", recordedAt)
	return r.startConfig(releasedConfig)
}

func loadRecording(r *rig, name string, endedAt int64) {
	r.Helper()
	client, shift := r.client(), time.Now().Unix()-endedAt
	for line := range strings.Lines(readFixture(r.T, name)) {
		if strings.HasPrefix(line, "#") || strings.TrimSpace(line) == "" {
			continue
		}
		var command []any
		for word := range strings.FieldsSeq(line) {
			command = append(command, recordedArgument(r.T, word, shift))
		}
		if err := client.Do(r.Context(), command...).Err(); err != nil {
			r.Fatalf("%.100s: %v", line, err)
		}
	}
}

// releasedConfig is what the recording was made with. Names, URLs, paths, TTLs
// and the key's value are part of its digests, so none of them can change.
var releasedConfig = proxy.Config{
	Upstreams: map[string]proxy.Upstream{
		"open":    {URL: "http://127.0.0.1:48541"},
		"metered": {URL: "http://127.0.0.1:48541", Limit: limit("10/d,100/30d")},
	},
	Routes: []proxy.Route{
		{Path: "/ttl", Upstream: "open", TTL: 10 * time.Minute},
		{Path: "/plain", Upstream: "open"},
		{Path: "/departures", Upstream: "open", TTL: time.Minute, StaleIgnores: []string{"time"}},
		{
			Path: "/forecast", Upstream: "open", StripPath: true, TTL: 15 * time.Minute,
			Round: map[string]float64{"latitude": 0.02}, Drop: []string{"nonce"}, Headers: []string{"Accept-Language"},
			Key: &proxy.Key{Value: "k3y/of+the=upstream", Query: "apikey"},
		},
		{Path: "/metered", Upstream: "metered", TTL: 10 * time.Minute},
		{Path: "/wake", Upstream: "open", TTL: 10 * time.Minute, WakePeriod: recordedPeriod * time.Second},
	},
}

func readFixture(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// recordedArgument decodes a word of a command. "base64:" marks bytes. "s:"
// and "ms:" mark Unix times, which move on by shift seconds. So do those in
// nanoseconds within a text that "ns:" marks.
func recordedArgument(t *testing.T, word string, shift int64) string {
	t.Helper()
	switch kind, value, _ := strings.Cut(word, ":"); kind {
	case "base64":
		bytes, err := base64.StdEncoding.DecodeString(value)
		if err != nil {
			t.Fatal(err)
		}
		return string(bytes)
	case "ns":
		return regexp.MustCompile(`\d{19}`).ReplaceAllStringFunc(value, func(at string) string {
			return fmt.Sprint(must(strconv.ParseInt(at, 10, 64)) + shift*1e9)
		})
	case "s", "ms":
		at, err := strconv.ParseInt(value, 10, 64)
		if err != nil {
			t.Fatal(err)
		}
		if kind == "ms" {
			shift *= 1000
		}
		return strconv.FormatInt(at+shift, 10)
	}
	return word
}

func TestKeysOfTheSecondReleaseOpenWhole(t *testing.T) {
	withRedis(t, func(r *rig) {
		loadRecording(r, "released-ledger2.redis", 1799087076)
		p := r.start(proxy.Upstream{URL: "http://127.0.0.1:48641", Limit: limit("10/d")}, proxy.Route{}, func(c *proxy.Config) {
			c.Routes = []proxy.Route{{Path: "/ttl", TTL: 10 * time.Minute}, {Path: "/plain"}, {Path: "/purged", TTL: 10 * time.Minute}}
		})
		r.Answer(say(200, "new"))
		for path, body := range map[string]string{"/ttl/a": "recorded", "/plain/a": "recorded", "/ttl/written": "new", "/purged/a": "new"} {
			p.get(path).want(200, body)
		}
		p.wantLeft(map[string]float64{"api": 10 - 5 - 2})
	})
}

func TestVersion1AnswersAreHits(t *testing.T) {
	withRedis(t, func(r *rig) {
		p := upgrade(r)
		for _, c := range []struct {
			target string
			header []string
			body   string
		}{
			{"/ttl/a?x=1&y=2", nil, "/ttl/a?x=1&y=2"},
			{"/ttl/a?y=2&x=1", []string{"Authorization", "Bearer alice"}, "/ttl/a?x=1&y=2 Bearer alice"},
			{"/departures?stop=7&time=0800", nil, "/departures?stop=7&time=0800"},
			{"/forecast/v1?latitude=52.519&nonce=2", []string{"Accept-Language", "de"}, "/v1?apikey=*************************&latitude=52.52 de"},
		} {
			a := p.get(c.target, c.header...).wantHeader("Cache-Status", "stagger; hit").
				wantHeader("Content-Type", "text/plain").wantHeader("ETag", `"v1"`)
			if want := "recorded " + c.body; a.status != http.StatusOK || a.body != want {
				t.Errorf("%s with %q: got %d %q, want 200 %q", c.target, c.header, a.status, a.body, want)
			}
		}
		r.wantCalls(0)
	})
}

// On a route without a TTL, version 1 sent headers such as Private-Token upstream
// and left them out of the key, so any of its copies may be somebody else's.
func TestVersion1AnswersWithoutTTLAreHitsOnceConfirmed(t *testing.T) {
	withRedis(t, func(r *rig) {
		p := upgrade(r)
		r.Answer(fake.Status(500))
		p.get("/plain/a").want(500, "")

		r.Answer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			if req.Header.Get("If-None-Match") == `"v1"` {
				w.WriteHeader(http.StatusNotModified)
			}
		}))
		for _, c := range []struct{ target, language, body string }{
			{"/plain/a", "", "/plain/a"},
			{"/plain/vary", "de", "/plain/vary de"},
			{"/plain/vary", "fr", "/plain/vary fr"},
		} {
			for _, status := range []string{"fwd-status=304; stored", "stagger; hit"} {
				a := p.get(c.target, "Accept-Language", c.language).wantHeader("Content-Type", "text/plain").wantHeader("ETag", `"v1"`)
				if got := a.header.Get("Cache-Status"); !strings.HasSuffix(got, status) || a.body != "recorded "+c.body {
					t.Errorf("%s in %q: got %q with %q, want %q", c.target, c.language, a.body, got, status)
				}
			}
		}
		r.wantCalls(4)
	})
}

func TestVersion1AnswersGoWithAWrite(t *testing.T) {
	withRedis(t, func(r *rig) {
		p := upgrade(r)
		r.Answer(say(200, "new"))
		p.send(t.Context(), http.MethodPut, "/ttl/a?x=1&y=2", nil, "Authorization", "Bearer bob")
		p.stop()
		p = r.startConfig(releasedConfig)
		p.get("/ttl/a?x=1&y=2").want(200, "new")
		p.get("/ttl/a?x=1&y=2", "Authorization", "Bearer alice").want(200, "new")
	})
}

func TestVersion1AnswersStayWithTheirCallers(t *testing.T) {
	withRedis(t, func(r *rig) {
		p := upgrade(r)
		r.Answer(say(200, "new"))
		p.get("/ttl/a?x=1&y=2", "Authorization", "Bearer bob").want(200, "new")
		p.get("/plain/vary", "Accept-Language", "it").want(200, "new")
		p.get("/forecast/v1?latitude=52.52", "Accept-Language", "it").want(200, "new")
	})
}

func TestVersion1CopyStandsInForAnotherTime(t *testing.T) {
	withRedis(t, func(r *rig) {
		p := upgrade(r)
		r.Answer(say(500, "broken"))
		p.get("/departures?stop=7&time=0900").want(200, "recorded /departures?stop=7&time=0800")
	})
}

func TestVersion1ClaimHoldsBackAFetch(t *testing.T) {
	withRedis(t, func(r *rig) {
		start := time.Now()
		upgrade(r).get("/ttl/claimed").want(200, "/ttl/claimed")
		r.wantCalls(1)
		// The claim ends 2.3 s after recordedAt, and loading rounds off up to 1 s.
		if calls := r.Calls(); len(calls) > 0 && calls[0].Sub(start) < time.Second {
			t.Errorf("fetched after %v, while another replica had the claim", calls[0].Sub(start))
		}
	})
}

func TestVersion1QuotaStaysSpent(t *testing.T) {
	withRedis(t, func(r *rig) {
		p := upgrade(r)
		const left = 10 - 4
		for i := range left {
			p.get("/metered"+numbered(i)).want(200, "")
		}
		p.get("/metered/more").want(503, "quota")
		r.wantCalls(left)
	})
}

func TestVersion1PauseHolds(t *testing.T) {
	withRedis(t, func(r *rig) {
		p := upgrade(r)
		a := p.get("/ttl/c", "Authorization", "Bearer paused").want(503, "pause")
		if wait, _ := strconv.Atoi(a.header.Get("Retry-After")); wait < 23*60*60 {
			t.Errorf("Retry-After is %d, want the rest of a day", wait)
		}
		r.wantCalls(0)
		p.get("/ttl/c", "Authorization", "Bearer alice").want(200, "/ttl/c")
	})
}

const recordedPeriod = 20 // seconds

func TestVersion1DevicesKeepTheirSeconds(t *testing.T) {
	withRedis(t, func(r *rig) {
		p := upgrade(r)
		recorded := map[int64]string{
			11: "24:6f:28:ab:cd:10", 17: "24:6f:28:ab:cd:14", 9: "24:6f:28:ab:cd:18",
			16: "frame-7", 4: "kitchen", 1: "192.0.2.7",
		}
		// New devices come first, so that only Redis can say which seconds are taken.
		for i := range recordedPeriod - len(recorded) {
			if second := wakeSecond(t, p, fmt.Sprint("new-", i)); recorded[second] != "" {
				t.Errorf("a new device got second %d, which belongs to %s", second, recorded[second])
			}
		}
		for want, id := range recorded {
			if got := wakeSecond(t, p, id); got != want {
				t.Errorf("%s wakes in second %d, want %d", id, got, want)
			}
		}
	})
}

// wakeSecond returns the second of the period in which a device is told to
// wake. A slow answer leaves that in doubt, so it asks again after one.
func wakeSecond(t *testing.T, p *node, id string) int64 {
	t.Helper()
	for range 20 {
		asked := time.Now()
		sleep, err := time.ParseDuration(p.get("/wake", "Stagger-Device", id).header.Get("Stagger-Sleep") + "s")
		if err != nil {
			t.Fatalf("the sleep of %s: %v", id, err)
		}
		if second := asked.Add(sleep).Unix(); second == time.Now().Add(sleep).Unix() {
			return second % recordedPeriod
		}
	}
	t.Fatalf("no answer to %s came within half a second", id)
	return 0
}
