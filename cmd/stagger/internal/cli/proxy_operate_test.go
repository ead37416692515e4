//go:build unix

package cli_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/stagger/stagger/cmd/stagger/internal/report/reporttest"
	"github.com/stagger/stagger/internal/fake"
)

func (p *proxyChild) write(name, text string) {
	must(0, os.WriteFile(filepath.Join(p.home, name), []byte(text), 0o600))
}

func (p *proxyChild) contents(name string) string {
	text, _ := os.ReadFile(filepath.Join(p.home, name)) // it may not be there yet
	return string(text)
}

// reload writes proxy.yaml, and waits for the proxy to say what came of it.
func (p *proxyChild) reload(text, outcome string) {
	p.t.Helper()
	p.write("proxy.yaml", text)
	p.signal(syscall.SIGHUP)
	p.expect(outcome)
}

func twoRoutes(o origin) string {
	return fmt.Sprintf("upstreams: {api: {url: %q, limit: 100/d}}\nroutes:\n  - {path: /a}\n  - {path: /b}\n", o.url)
}

func TestProxyReloadsWithoutLosingAnything(t *testing.T) {
	t.Parallel()
	o, p := startOrigin(t, echo), newProxyChild(t)
	p.write("proxy.yaml", twoRoutes(o))
	p.start("--config", "proxy.yaml")
	p.get("/a").want(200, "/a")
	p.get("/c").want(404, "")

	var done atomic.Bool
	var load sync.WaitGroup
	load.Go(func() {
		for i := 0; i < 100_000 && !done.Load(); i++ {
			p.get("/a").want(200, "/a")
		}
	})
	for i := range 10 {
		p.reload(twoRoutes(o)+fmt.Sprintf("  - {path: /c, weight: %d}\n", 1+i), `"reloaded"`)
	}
	done.Store(true)
	load.Wait()
	p.get("/c").want(200, "/c")
	p.getAdmin("/metrics").want(200, `stagger_quota_remaining{upstream="api",limit="100/d"} 89`).want(200, `{route="/a",result="miss"} 1`)

	p.reload(twoRoutes(o)+"  - {path: /d, tll: 1m}\n", `proxy.yaml:5: unknown field`)
	p.reload(twoRoutes(o)+"state: elsewhere\n", "changing state needs a restart")
	p.reload(twoRoutes(o)+"access_log: missing/log\n", "opening the access log")
	p.getAdmin("/metrics").want(200, "\nstagger_reload_failed 1")
	p.get("/c").want(200, "/c")
	if calls := len(o.Calls()); calls != 2 {
		t.Errorf("the upstream got %d calls, want 2", calls)
	}

	p.reload(twoRoutes(o), `"reloaded"`)
	p.get("/c").want(404, "")
	p.getAdmin("/metrics").want(200, "\nstagger_reload_failed 0")
	p.stop()
}

func TestProxyPicksUpARenewedCertificate(t *testing.T) {
	t.Parallel()
	p := newProxyChild(t)
	p.newCertificate()
	p.start("--upstream", startOrigin(t, echo).url, "--tls-cert", "cert.pem", "--tls-key", "key.pem")
	p.write("key.pem", "half written")
	p.expect("the old certificate stays")
	p.get("/a").want(200, "/a")

	p.newCertificate()
	p.expect("certificate renewed")
	p.get("/a").want(200, "/a")
}

func TestProxyAccessLogHasNoSecretsAndCanBeRotated(t *testing.T) {
	t.Parallel()
	p := newProxyChild(t).start("--upstream", startOrigin(t, echo).url, "--access-log", "access.log")
	p.get("/v1/forecast?apikey=hunter2&q=hunter2", "Authorization", "Bearer hunter2", "Stagger-Device", `lamp "7"`)
	p.get("/bot123456:hunter2-abcdef/getMe;session=hunter2", "X-Forwarded-For", "192.0.2.7, 192.0.2.8")
	eventually(t, "logging", func() bool { return strings.Count(p.contents("access.log"), "\n") == 2 })
	must(0, os.Rename(filepath.Join(p.home, "access.log"), filepath.Join(p.home, "access.log.1")))
	p.signal(syscall.SIGHUP)
	p.expect(`"reloaded"`)
	p.get("/hapi/location.nearbystops")
	p.stop()

	type line struct {
		Client, Path  string
		Status, Bytes int
	}
	text := p.contents("access.log.1") + "\n" + p.contents("access.log")
	lines := json.NewDecoder(strings.NewReader(text))
	for _, want := range []line{{`lamp "7"`, "/v1/forecast", 200, 37}, {"192.0.2.7", "/*/*", 200, 47}, {"127.0.0.1", "/hapi/location.nearbystops", 200, 26}} {
		var got line
		if err := lines.Decode(&got); err != nil || got != want {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}
	if strings.Contains(text, "hunter2") || strings.Count(p.contents("access.log"), "\n") != 1 {
		t.Errorf("the two files have:\n%s", text)
	}

	analyze := newChild(t, "stagger", "analyze", "--json", "access.log.1", "access.log")
	analyze.Dir = p.home
	if out, err := analyze.CombinedOutput(); err != nil || !strings.Contains(string(out), `"clients": 3`) {
		t.Errorf("analyze: %v\n%s", err, out)
	}
}

func TestProxyPurges(t *testing.T) {
	t.Parallel()
	o, p := startOrigin(t, echo), newProxyChild(t)
	p.write("proxy.yaml", twoRoutes(o))
	p.start("--config", "proxy.yaml")
	purge := func(query string, header ...string) answer {
		return p.send(http.MethodPost, "http://"+p.admin+"/purge"+query, header...)
	}
	wantCalls := func(want int) {
		t.Helper()
		p.get("/a").want(200, "/a")
		p.get("/b").want(200, "/b")
		if got := len(o.Calls()); got != want {
			t.Errorf("the upstream got %d calls, want %d", got, want)
		}
	}
	wantCalls(2)
	purge("", "Origin", "http://"+p.admin).want(403, "no web page")
	purge("", "X-Forwarded-For", "192.0.2.7").want(403, "own machine")
	purge("?path=/a").want(400, "route=")
	purge("?route=").want(400, "route=")
	purge("?route=/c").want(404, "no route")
	p.getAdmin("/purge").want(405, "")
	wantCalls(2)
	purge("?route=/a").want(200, "purged")
	wantCalls(3)
	purge("").want(200, "purged")
	wantCalls(5)
}

func TestProxyResumes(t *testing.T) {
	t.Parallel()
	o := startOrigin(t, echo)
	p := newProxyChild(t).start("--upstream", o.url)
	resume := func(query string, header ...string) answer {
		return p.send(http.MethodPost, "http://"+p.admin+"/resume"+query, header...)
	}
	o.Answer(fake.Status(503, "Retry-After", "3600"))
	p.get("/a").want(503, "pause")
	o.Answer(fake.Status(200))
	p.getAdmin("/status").want(200, "/resume?upstream=")
	p.get("/b").want(200, "")
	p.getAdmin("/status").want(200, "/resume?upstream=")
	resume("", "Origin", "http://"+p.admin).want(403, "no web page")
	resume("?route=/a").want(400, "upstream=")
	resume("?upstream=other").want(404, "no upstream")
	p.get("/a").want(503, "pause")
	resume("").want(200, "resumed")
	p.get("/a").want(200, "")
}

func TestProxyStatusAsJSONAndInChromium(t *testing.T) {
	t.Parallel()
	o := startOrigin(t, echo)
	p := newProxyChild(t).start("--upstream", o.url, "--limit", "100/d", "--wake-period", "5m")
	for i := range 4 {
		p.get("/a", "Stagger-Device", fmt.Sprint("lamp-", i))
	}
	o.Answer(fake.Status(429, "Retry-After", "3600"))
	p.get("/b").want(503, "")
	for _, want := range []string{`"ok":false`, `"remaining":98`, `"hit_rate":0.6`, `"seen":4,"overdue":0`, `"store":"disk"`} {
		p.getAdmin("/status", "Accept", "application/json").want(200, want)
	}

	type view struct {
		Text                     string
		Charts, Loaded, Overflow int
	}
	got := must(chromedp.Run(reporttest.Open(t, "http://"+p.admin), chromedp.Evaluate[view](`({
		Text: document.body.innerText,
		Charts: [...document.querySelectorAll("figure svg")].filter(s => s.getBoundingClientRect().height > 30).length,
		Loaded: performance.getEntriesByType("resource").length,
		Overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
	})`)))
	if !strings.Contains(got.Text, "needs attention") || !strings.Contains(got.Text, "paused for") || got.Charts != 1 || got.Loaded != 0 || got.Overflow != 0 {
		t.Errorf("got %+v", got)
	}
}

func TestStatusCountsSavedCopiesAfterARestart(t *testing.T) {
	t.Parallel()
	o, p := startOrigin(t, echo), newProxyChild(t)
	p.start("--upstream", o.url, "--ttl", "1h")
	p.get("/a").want(200, "")
	p.get("/b").want(200, "")
	p.stop()
	p.start("--upstream", o.url, "--ttl", "1h")
	p.getAdmin("/status", "Accept", "application/json").want(200, `"copies":2,`)
	p.getAdmin("/status").want(200, "Cached answers: 2, kept in the state folder")
}

func TestWebPageCannotPurge(t *testing.T) {
	t.Parallel()
	p := newProxyChild(t).start("--upstream", startOrigin(t, echo).url)
	page := startOrigin(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><meta name="referrer" content="no-referrer"><form method="post" action="http://%s/purge"></form>`, p.admin)
	})
	browser := reporttest.Open(t, page.url)
	must(chromedp.Run(browser, chromedp.Evaluate[int](`setTimeout(() => document.forms[0].submit())`)))
	var text string
	eventually(t, "the answer to the form", func() bool {
		text, _ = chromedp.Run(browser, chromedp.Evaluate[string](`document.body.innerText`)) // it fails between pages
		return text != ""
	})
	if !strings.Contains(text, "no web page") {
		t.Errorf("got %q", text)
	}
}
