package cache

import (
	"log/slog"
	"testing"
	"time"

	"github.com/stagger/stagger/proxy/internal/disk"
	"github.com/stagger/stagger/proxy/internal/httpcache"
)

func TestSlowSaveDoesNotReplaceALaterCopy(t *testing.T) {
	log := slog.New(slog.DiscardHandler)
	folder, err := disk.Open(t.TempDir(), log)
	if err != nil {
		t.Fatal(err)
	}
	c, err := NewInFolder(1<<20, folder, log)
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	c.SetRoutes(map[Tag]string{{1}: "http://upstream.test"})

	at, now := address{Key{1}, dependencies{c.generations.of(Tag{2}), c.generations.of(Tag{1})}}, time.Now()
	fetched := func(body string, received time.Time) []record {
		f := &fetch{cache: c}
		f.put(at, &Copy{Entry: &httpcache.Entry{Body: []byte(body), Received: received}}, now.Add(time.Hour))
		return f.records
	}
	earlier, later := fetched("earlier", now), fetched("later", now.Add(time.Second))
	l := c.store.lease(at.key, time.Second)
	l.end(later)
	l.end(earlier)
	saved, _ := l.load([]address{at}, &reservation{memory: c.memory}, false)
	if len(saved) != 1 || string(saved[0].Entry.Body) != "later" {
		t.Errorf("the folder has %d copies, and not the later one", len(saved))
	}
}
