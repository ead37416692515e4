package disk_test

import (
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/gofrs/flock"

	"github.com/stagger/stagger/proxy/internal/disk"
)

// A listener is one process's end of a feed.
type listener struct {
	*disk.Feed
	heard []disk.Entry
}

func listen(t *testing.T, dir string) *listener {
	l := &listener{Feed: must(must(disk.Open(dir, quiet)).Feed())}
	t.Cleanup(l.Close)
	return l
}

func (l *listener) hear(e disk.Entry) { l.heard = append(l.heard, e) }

func TestFeedBringsEachEntryToAllOthers(t *testing.T) {
	dir := t.TempDir()
	all := []*listener{listen(t, dir), listen(t, dir), listen(t, dir)}
	var wg sync.WaitGroup
	for i, l := range all {
		wg.Go(func() {
			for range 100 {
				l.Append(disk.Entry{byte(1 + i)}, l.hear)
			}
		})
	}
	wg.Wait()
	for i, l := range all {
		l.Read(l.hear)
		if len(l.heard) != 200 || slices.Contains(l.heard, disk.Entry{byte(1 + i)}) || slices.Contains(l.heard, disk.Entry{}) {
			t.Errorf("listener %d heard %v", i, l.heard)
		}
	}
}

func TestFeedSaysWhenEntriesWereMissed(t *testing.T) {
	for name, lose := range map[string]func(dir string, writer *listener){
		"the ring went round": func(_ string, writer *listener) {
			for range 20_000 {
				writer.Append(disk.Entry{1}, writer.hear)
			}
		},
		"a frozen process has the lock": func(dir string, writer *listener) {
			lock := flock.New(dir + "/changes.v1.lock")
			must(0, lock.Lock())
			writer.Append(disk.Entry{1}, writer.hear)
			must(0, lock.Unlock())
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			dir := t.TempDir()
			writer, reader := listen(t, dir), listen(t, dir)
			lose(dir, writer)
			reader.Read(reader.hear)
			writer.Append(disk.Entry{2}, writer.hear)
			reader.Read(reader.hear)
			if want := []disk.Entry{{}, {2}}; !slices.Equal(reader.heard, want) || len(writer.heard) > 0 {
				t.Errorf("%s: the reader heard %d entries, and the writer %d", name, len(reader.heard), len(writer.heard))
			}
		})
	}
}
