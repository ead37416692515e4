package proxy_test

import (
	"archive/zip"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/stagger/stagger/proxy"
)

// These tests hold the proxy to version 1 of its state folder, which users have
// stored. If one fails, mend the proxy: a new recording would hide the loss.
//
// testdata/released-folder.zip is what commit 27bc7b3 wrote on virtual time, with
// the settings of twoUpstreams. One proxy fetched "outdated" from /a/written for
// three devices. A second started, and the first stopped. The second then got a
// PUT of /a/written; fetched "recorded" from /a/1, /a/2, /a/1 for alice, and /b/1
// for a lamp; and was told by /b/2 to pause a credential for most of a day.
func releasedFolder(r *rig) (dir string) {
	dir = unpacked(r, "released-folder.zip")
	for _, path := range must(filepath.Glob(filepath.Join(dir, "*.0.v1.db"))) {
		must(0, os.Chtimes(path, time.Time{}, time.Now())) // the first proxy's, and so the older
	}
	time.Sleep(time.Minute)
	r.Answer(say(200, "new"))
	return dir
}

func unpacked(r *rig, name string) (dir string) {
	archive, dir := must(zip.OpenReader("testdata/"+name)), r.TempDir()
	defer archive.Close()
	must(0, os.CopyFS(dir, archive))
	return dir
}

// testdata/coarse-copies.zip has the copies that commit b9315cb wrote on virtual
// time for /?lat=50.1 and /?lat=50.2. All are under the resource of their coarse cell.
func TestCopiesUnderACoarseResourceOpenWhole(t *testing.T) {
	virtual(t, func(r *rig) {
		route := proxy.Route{TTL: time.Hour, StaleRound: map[string]float64{"lat": 1}}
		p := r.start(proxy.Upstream{}, route, onDisk(unpacked(r, "coarse-copies.zip")))
		r.Answer(say(500, "broken"))
		p.get("/?lat=50.1").want(200, "50.1").wantStatusEnding("hit")
		p.get("/?lat=50.2").want(200, "50.2").wantStatusEnding("hit")
		p.get("/?lat=50.3").want(200, "50.2").wantStatusEnding("stand-in-nearby")
		r.Answer(say(200, "new"))
		p.send(r.Context(), http.MethodPut, "/?lat=50.1", nil)
		p.get("/?lat=50.1").want(200, "new")
	})
}

func TestCopyUnderACoarseResourceEndsWhenItIsGone(t *testing.T) {
	virtual(t, func(r *rig) {
		route := proxy.Route{TTL: time.Hour, StaleRound: map[string]float64{"lat": 1}}
		p := r.start(proxy.Upstream{}, route, onDisk(unpacked(r, "coarse-copies.zip")))
		r.Answer(say(404, "gone"))
		p.get("/?lat=50.1").want(200, "50.1")
		time.Sleep(time.Hour - 2*time.Second)
		p.get("/?lat=50.1").want(200, "50.1") // which starts a refresh
		time.Sleep(time.Second)
		p.get("/?lat=50.1").want(404, "gone")
	})
}

func wantReleasedSlots(r *rig, p *node) {
	r.Helper()
	got := append(p.slotsOf("/a/1", 3), p.get("/b/1", "Stagger-Device", "lamp").slot())
	if want := []int64{0, 2227, 854, 10}; !slices.Equal(got, want) {
		r.Errorf("the devices wake in the seconds %v, want %v", got, want)
	}
}

func TestVersion1FolderOpensWhole(t *testing.T) {
	for _, change := range []func(*proxy.Config){func(*proxy.Config) {}, swapped} {
		virtual(t, func(r *rig) {
			dir := releasedFolder(r)
			r.startConfig(twoUpstreams(), onDisk(dir), change).stop()
			p := r.startConfig(twoUpstreams(), onDisk(dir))
			wantReleasedSlots(r, p)
			for _, path := range []string{"/a/1", "/a/2", "/b/1"} {
				p.get(path).want(200, "recorded")
			}
			p.get("/a/1", "Authorization", "alice").want(200, "recorded")
			p.get("/b/2", "Authorization", "paused").want(503, "pause")
			p.wantLeft(map[string]float64{"a": 4995, "b": 4998})
			r.wantCalls(0)

			p.get("/a/written").want(200, "new")
			p.get("/a/1", "Authorization", "bob").want(200, "new")
			if left := must(filepath.Glob(filepath.Join(dir, "copies-*"))); len(left) > 0 {
				r.Errorf("these still take up the disk: %v", left)
			}
		})
	}
}

func TestVersion1FolderIsTakenOverOnceItsProxyHasStopped(t *testing.T) {
	virtual(t, func(r *rig) {
		dir := releasedFolder(r)
		var held []*flock.Flock
		for _, path := range must(filepath.Glob(filepath.Join(dir, "*.1.v1.lock"))) {
			if !strings.HasPrefix(filepath.Base(path), "replica") {
				held = append(held, flock.New(path))
				must(0, held[len(held)-1].Lock())
			}
		}
		p := r.startConfig(twoUpstreams(), onDisk(dir))
		p.send(r.Context(), http.MethodPut, "/a/2", nil).want(200, "")
		for _, lock := range held {
			must(0, lock.Unlock())
		}
		wantReleasedSlots(r, p)
		p.get("/a/1").want(200, "recorded")
		p.get("/a/2").want(200, "new")
	})
}
