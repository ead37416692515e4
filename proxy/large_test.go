package proxy_test

import (
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagger/stagger/proxy"
)

func TestNobodyWaitsForALargeAnswerToBeCompressed(t *testing.T) {
	virtual(t, func(r *rig) {
		r.Answer(say(200, strings.Repeat("text ", 200_000), "Content-Type", "text/plain"))
		p := r.startRoutes(proxy.Route{TTL: time.Hour})
		for _, coding := range []string{"", "", "gzip"} {
			p.get("/a", "Accept-Encoding", "gzip").wantHeader("Content-Encoding", coding).wantHeader("Vary", "Accept-Encoding")
			synctest.Wait()
		}
	})
}

func TestLargeAnswersStayWithinTheDiskBound(t *testing.T) {
	virtual(t, func(r *rig) {
		const size = 4 << 20
		folder := r.TempDir()
		r.Answer(say(200, strings.Repeat("x", size/9)))
		p := r.start(proxy.Upstream{}, proxy.Route{TTL: time.Hour}, onDisk(folder), func(c *proxy.Config) { c.CacheSize = size })
		var most int64
		for round := range 10 {
			together(4, func(i int) answer { return p.get(numbered(4*round + i)) })
			synctest.Wait()
			var used int64
			must(0, filepath.Walk(filepath.Join(folder, "copies.v2"), func(_ string, info fs.FileInfo, err error) error {
				if err == nil {
					used += info.Size()
				}
				return err
			}))
			most = max(most, used)
		}
		if most < size || most > 2*size {
			r.Errorf("the copies took up to %d bytes, want %d to %d", most, size, 2*size)
		}
	})
}
