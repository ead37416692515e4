package proxy_test

import (
	"bytes"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagger/stagger/internal/fake"
	"github.com/stagger/stagger/proxy"
)

// afterKill returns a copy of a state folder, as a proxy that was killed just
// now would have left it.
func (r *rig) afterKill(folder string) string {
	synctest.Wait()
	left := r.TempDir()
	must(0, os.CopyFS(left, os.DirFS(folder)))
	return left
}

func filesOfCopies(folder string) []string {
	return must(filepath.Glob(filepath.Join(folder, "copies.v2", "*", "*")))
}

func TestCopiesOutlastAKill(t *testing.T) {
	virtual(t, func(r *rig) {
		folder, route := r.TempDir(), proxy.Route{TTL: time.Minute, StaleIgnores: []string{"time"}}
		p := r.start(proxy.Upstream{}, route, onDisk(folder))
		together(200, func(i int) answer { return p.get(numbered(i)) })
		p.get("/own", "Authorization", "Bearer alice")
		time.Sleep(time.Second)
		folder = r.afterKill(folder)
		if bytes.Contains(must(os.ReadFile(filesOfCopies(folder)[0])), []byte("/item")) {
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

func TestFilesOfCopiesAreBounded(t *testing.T) {
	virtual(t, func(r *rig) {
		const size = 1 << 20
		folder := r.TempDir()
		start := func() *node {
			return r.start(proxy.Upstream{}, proxy.Route{TTL: time.Hour}, onDisk(folder), func(c *proxy.Config) { c.CacheSize = size })
		}
		r.Answer(say(200, strings.Repeat("x", 10_000)))
		p := start()
		for i := range 500 {
			p.get(numbered(i))
			time.Sleep(50 * time.Millisecond)
		}
		p.stop()
		var got int64
		for _, path := range filesOfCopies(folder) {
			got += must(os.Stat(path)).Size()
		}
		if got > 2*size || got < size {
			r.Errorf("the files have %d bytes, want %d to %d", got, size, 2*size)
		}
		start().get(numbered(450)).wantHeader("Cache-Status", "stagger; hit")
	})
}

func TestDamageCostsOnlyTheCopiesThatItHits(t *testing.T) {
	virtual(t, func(r *rig) {
		folder := r.TempDir()
		run := func() {
			p := r.start(proxy.Upstream{}, proxy.Route{TTL: time.Hour}, onDisk(folder))
			together(20, func(i int) answer { return p.get(numbered(i)).want(200, numbered(i)) })
			p.stop()
		}
		run()
		files := filesOfCopies(folder)
		must(0, os.Truncate(files[0], 0))
		must(0, os.Truncate(files[1], 100))
		for _, path := range []string{files[2], filepath.Join(folder, "changes.v1")} {
			must(0, os.WriteFile(path, bytes.Repeat([]byte("rust"), 1000), 0o600))
		}
		run()
		run()
		r.wantCalls(23)
	})
}

func TestExpiredCopiesLeaveTheFolder(t *testing.T) {
	virtual(t, func(r *rig) {
		folder := r.TempDir()
		p := r.start(proxy.Upstream{}, proxy.Route{TTL: time.Minute, Stale: time.Minute}, onDisk(folder))
		p.get("/a")
		p.stop()
		if len(filesOfCopies(folder)) != 1 {
			r.Fatal("the copy was not saved")
		}
		time.Sleep(30 * 24 * time.Hour)
		r.start(proxy.Upstream{URL: "http://other.test"}, proxy.Route{}, onDisk(folder))
		if synctest.Wait(); len(filesOfCopies(folder)) != 0 {
			r.Error("the copy is still there")
		}
	})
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
