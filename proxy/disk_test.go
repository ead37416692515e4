package proxy_test

import (
	"bytes"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stagger/stagger/internal/fake"
	"github.com/stagger/stagger/proxy"
)

// afterKill returns a copy of a state folder, as a proxy that was killed just
// now would have left it.
func (r *rig) afterKill(folder string) string {
	left := r.TempDir()
	must(0, os.CopyFS(left, os.DirFS(folder)))
	return left
}

func fileOfCopies(folder string) string {
	return must(filepath.Glob(filepath.Join(folder, "copies-*.db")))[0]
}

func TestCopiesOutlastAKill(t *testing.T) {
	virtual(t, func(r *rig) {
		folder, route := r.TempDir(), proxy.Route{TTL: time.Minute, StaleIgnores: []string{"time"}}
		p := r.start(proxy.Upstream{}, route, onDisk(folder))
		together(200, func(i int) answer { return p.get(numbered(i)) })
		p.get("/own", "Authorization", "Bearer alice")
		time.Sleep(time.Second)
		folder = r.afterKill(folder)
		if bytes.Contains(must(os.ReadFile(fileOfCopies(folder))), []byte("/item")) {
			r.Error("the file shows an answer")
		}

		p = r.start(proxy.Upstream{}, route, onDisk(folder))
		for i := range 100 {
			p.get(numbered(i)).want(200, numbered(i)).wantHeader("Cache-Status", "stagger; hit").wantHeader("Age", "1")
		}
		r.wantCalls(201)
		time.Sleep(10 * time.Minute)
		r.Answer(fake.Status(429, "Retry-After", "3600"))
		for i := range 200 {
			p.get(numbered(i)+"&time=8").want(200, numbered(i))
		}
		p.get("/own", "Authorization", "Bearer bob").want(503, "")
	})
}

func TestVariantsOutlastARestart(t *testing.T) {
	virtual(t, func(r *rig) {
		r.Answer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			say(200, "in "+req.Header.Get("Accept-Language"), "Cache-Control", "max-age=600", "Vary", "Accept-Language")(w, req)
		}))
		folder := r.TempDir()
		for range 2 {
			p := r.start(proxy.Upstream{}, proxy.Route{}, onDisk(folder))
			p.get("/a", "Accept-Language", "de").want(200, "in de")
			p.get("/a", "Accept-Language", "fr").want(200, "in fr")
			p.stop()
		}
		r.wantCalls(2)
	})
}

func TestWriteOutlastsAKill(t *testing.T) {
	for _, sinceRead := range []time.Duration{0, time.Second} { // before the copy is on disk, and after
		virtual(t, func(r *rig) {
			folder, route := r.TempDir(), proxy.Route{TTL: time.Hour}
			p := r.start(proxy.Upstream{}, route, onDisk(folder))
			r.Answer(say(200, "old"))
			p.get("/a")
			time.Sleep(sinceRead)
			r.Answer(say(200, "new"))
			p.send(r.Context(), http.MethodPut, "/a", nil, "Authorization", "another caller")
			for range 2 {
				r.start(proxy.Upstream{}, route, onDisk(r.afterKill(folder))).get("/a").want(200, "new")
				time.Sleep(time.Second)
			}
		})
	}
}

func TestFileOfCopiesIsBounded(t *testing.T) {
	virtual(t, func(r *rig) {
		const size = 1 << 20
		folder := r.TempDir()
		start := func() *node {
			return r.start(proxy.Upstream{}, proxy.Route{TTL: time.Hour}, onDisk(folder), func(c *proxy.Config) { c.CacheSize = size })
		}
		r.Answer(say(200, strings.Repeat("x", 10_000)))
		p := start()
		for i := range 1000 {
			p.get(numbered(i))
			time.Sleep(50 * time.Millisecond)
		}
		p.stop()
		if got := must(os.Stat(fileOfCopies(folder))).Size(); got > 2*size {
			r.Errorf("the file has %d bytes, want at most %d", got, 2*size)
		}
		start().get(numbered(950)).wantHeader("Cache-Status", "stagger; hit")
	})
}

func TestDamagedFileCostsOnlyCopies(t *testing.T) {
	for _, spared := range []int{0, 8 << 10, 40 << 10} {
		virtual(t, func(r *rig) {
			folder := r.TempDir()
			for range 2 {
				p := r.start(proxy.Upstream{}, proxy.Route{TTL: time.Hour}, onDisk(folder))
				together(200, func(i int) answer { return p.get(numbered(i)).want(200, numbered(i)) })
				p.stop()
				if len(r.Calls()) > 200 && !strings.Contains(p.told(), "damaged") {
					r.Errorf("with %d bytes spared, the loss is not logged", spared)
				}
				text := must(os.ReadFile(fileOfCopies(folder)))
				copy(text[spared:], bytes.Repeat([]byte("rust"), len(text)/4))
				must(0, os.WriteFile(fileOfCopies(folder), text, 0o600))
			}
			r.wantCalls(400)
		})
	}
}

func TestLongLimitNeedsAPlaceToLast(t *testing.T) {
	notAFolder := filepath.Join(t.TempDir(), "file")
	must(0, os.WriteFile(notAFolder, nil, 0o600))
	for _, c := range []struct {
		limit, state, store string
		refused             bool
	}{
		{"50/s,300/m", "", "", true},
		{"50/s", notAFolder, "", true},
		{"50/s", "", "", false},
		{"300/d", t.TempDir(), "", false},
		{"300/d", notAFolder, "memory", false},
	} {
		upstreams := map[string]proxy.Upstream{"api": {URL: upstreamURL, Limit: limit(c.limit)}}
		p, err := proxy.New(proxy.Config{Upstreams: upstreams, Routes: []proxy.Route{{}}, State: c.state, Store: c.store})
		if wrong, ok := errors.AsType[*proxy.ConfigError](err); (err != nil) != c.refused || c.refused && (!ok || wrong.Path != "state") {
			t.Errorf("%+v: got %v", c, err)
		}
		if err == nil {
			p.Close()
		}
	}
}
