package proxy_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagger/stagger/proxy"
)

var (
	histories = flag.Int("histories", 3, "how many histories of a state folder to play")
	smallDisk = flag.String("small-disk", "", "an empty file system of some megabytes, which the histories may fill")
)

func TestNoHistoryRevivesOrLosesACopy(t *testing.T) {
	var reads, kept int
	for seed := range uint64(*histories) {
		virtual(t, func(r *rig) {
			h := newHistory(r, seed)
			for range 150 {
				if h.step(); r.Failed() {
					r.Fatalf("seed %d: %s", seed, strings.Join(h.steps, "; "))
				}
			}
			reads, kept = reads+h.reads, kept+h.kept
		})
	}
	if kept < reads/4 {
		t.Errorf("only %d of %d reads had a copy to lose, so the test shows little", kept, reads)
	}
	t.Logf("in all, none of %d reads was outdated, and none of the %d that had a copy made a call", reads, kept)
}

// The disk is a tmpfs that only the child process can see.
func TestNoHistoryWithAFullDiskRevivesOrLosesACopy(t *testing.T) {
	const script = `mount -t tmpfs -o size=16m none "$0" && exec "$@"`
	dir := t.TempDir()
	run := func(command ...string) ([]byte, error) {
		return exec.CommandContext(t.Context(), "unshare", append([]string{"-rm", "sh", "-c", script, dir}, command...)...).CombinedOutput()
	}
	if out, err := run("true"); err != nil {
		t.Skipf("this system lets no user mount a file system: %v: %s", err, out)
	}
	out, err := run(os.Args[0], "-test.v", "-test.run=^TestNoHistoryRevivesOrLosesACopy$", "-small-disk="+dir, fmt.Sprint("-histories=", *histories))
	if t.Logf("%s", out); err != nil {
		t.Error(err)
	}
}

// A history is a random life of one or two proxies on a state folder, beside a
// model of what they must know.
type history struct {
	*rig
	random *rand.Rand
	steps  []string
	dir    string
	nodes  []*node
	full   bool

	mu       sync.Mutex
	versions map[string]int // by path; a write or a purge makes a new one

	saved       map[read]bool
	slots       map[string]int64
	reads, kept int
}

type read struct{ path, caller string }

var historyPaths = []string{"/a/1", "/a/2?x=1.1", "/a/2?x=1.2", "/b/1", "/b/2?x=7.5"}

func newHistory(r *rig, seed uint64) *history {
	h := &history{rig: r, random: rand.New(rand.NewPCG(seed, 0)), versions: map[string]int{}, saved: map[read]bool{}, slots: map[string]int64{}}
	if h.dir = r.TempDir(); *smallDisk != "" {
		h.dir = filepath.Join(*smallDisk, "state")
		r.Cleanup(func() { h.fill(false); must(0, os.RemoveAll(h.dir)) })
	}
	r.Answer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { fmt.Fprint(w, h.body(req.URL.RequestURI())) }))
	// Both processes' files exist before the disk can be full.
	h.nodes = []*node{h.launch(), h.launch()}
	return h
}

func (h *history) body(path string) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return fmt.Sprintf("%s in version %d.", path, h.versions[path])
}

// vary changes settings in ways that change no answer.
func (h *history) vary(c *proxy.Config) {
	c.Routes = slices.Clone(c.Routes)
	h.random.Shuffle(len(c.Routes), func(i, j int) { c.Routes[i], c.Routes[j] = c.Routes[j], c.Routes[i] })
	old := c.Upstreams
	c.Upstreams = map[string]proxy.Upstream{}
	for i := range c.Routes {
		r := &c.Routes[i]
		name := r.Path[1:] + pick(h.random, "", "-renamed")
		c.Upstreams[name], r.Upstream = old[r.Upstream], name
		r.TTL, r.Stale = pick(h.random, time.Hour, 24*time.Hour), pick(h.random, time.Minute, time.Hour)
		r.StaleRound = pick(h.random, nil, map[string]float64{"x": 1}, map[string]float64{"x": 5})
	}
	c.CacheSize = pick[int64](h.random, 1<<20, 64<<20)
}

func (h *history) launch() *node { return h.startConfig(twoUpstreams(), onDisk(h.dir), h.vary) }

func (h *history) note(words ...any) {
	h.steps = append(h.steps, strings.TrimSpace(fmt.Sprintln(words...)))
}

func (h *history) step() {
	i := h.random.IntN(len(h.nodes))
	n, path := h.nodes[i], pick(h.random, historyPaths...)
	switch dice := h.random.IntN(100); {
	case dice < 66:
		h.note("read", path, "at", i)
		h.read(n, read{path, pick(h.random, "", "alice")})
	case dice < 74:
		h.note("write", path, "at", i)
		h.outdate(path)
		n.send(h.Context(), http.MethodPut, path, nil).want(200, "")
	case dice < 77:
		route := pick(h.random, "", "/a", "/b")
		h.note("purge", route, "at", i)
		h.outdate(route)
		must(0, n.Purge(route))
	case dice < 82:
		h.note("reload", i)
		h.vary(&n.config)
		must(0, n.Reload(n.config))
	case dice < 91 && len(h.nodes) == 1:
		h.note("start another")
		h.nodes = append(h.nodes, h.launch())
	case dice < 91:
		h.note("stop", i)
		n.stop()
		h.nodes = slices.Delete(h.nodes, i, i+1)
	case dice < 95:
		h.restart(dice%2 == 0)
	case *smallDisk != "":
		h.note("full disk:", !h.full)
		h.fill(!h.full)
	}
}

func (h *history) read(n *node, r read) {
	device, calls := fmt.Sprint("device-", h.random.IntN(20)), len(h.Calls())
	header := []string{"Stagger-Device", device}
	if r.caller != "" {
		header = append(header, "Authorization", r.caller)
	}
	slot := n.get(r.path, header...).want(200, h.body(r.path)).slot()
	called := len(h.Calls()) > calls
	if h.reads++; h.saved[r] {
		h.kept++
		h.wantCalls(calls)
	}
	synctest.Wait()
	h.saved[r] = h.saved[r] || called && !h.full

	if want, known := h.slots[device]; known && slot != want {
		h.Errorf("%s has moved from second %d to %d", device, want, slot)
	} else if !known && !h.full {
		time.Sleep(3 * time.Second) // two proxies agree on a new device within that
		h.slots[device] = n.get(r.path, header...).slot()
		time.Sleep(3 * time.Second)
	}
}

// outdate makes a new version of all paths that have a prefix.
func (h *history) outdate(prefix string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, path := range historyPaths {
		if strings.HasPrefix(path, prefix) {
			h.versions[path]++
		}
	}
	maps.DeleteFunc(h.saved, func(r read, _ bool) bool { return strings.HasPrefix(r.path, prefix) })
}

// restart ends all proxies. After a kill, the folder is put back as it was before
// they could save anything.
func (h *history) restart(kill bool) {
	h.note("restart, with a kill:", kill)
	var left string
	if kill {
		left = h.afterKill(h.dir)
	}
	for _, n := range h.nodes {
		n.stop()
	}
	if full := h.full; kill {
		h.fill(false)
		must(0, os.RemoveAll(h.dir))
		must(0, os.CopyFS(h.dir, os.DirFS(left)))
		must(0, os.RemoveAll(left))
		h.fill(full)
	}
	h.nodes = []*node{h.launch()}
}

func (h *history) fill(full bool) {
	filler := filepath.Join(*smallDisk, "filler")
	if full && os.WriteFile(filler, make([]byte, 16<<20), 0o600) == nil {
		h.Fatal("the disk is too large to fill")
	} else if h.full && !full {
		must(0, os.Remove(filler))
	}
	h.full = full
}
