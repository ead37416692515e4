package cache

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"
)

// testFiles has copies of one block each. Those with higher numbers expire later.
type testFiles struct {
	*copyFiles
	t   *testing.T
	dir string
}

func openTestFiles(t *testing.T, dir string, copies int64) testFiles {
	var size atomic.Int64
	size.Store(copies * roomFor(1))
	f := testFiles{newCopyFiles(dir, &size, func() map[Tag]bool { return map[Tag]bool{{}: true} }), t, dir}
	f.sweep(t.Context())
	close(f.counted)
	return f
}

func numberedCopy(i int) (fileTags, [sha256.Size]byte) {
	name := sha256.Sum256(fmt.Append(nil, i))
	return fileTags{resource: Tag(name[:])}, name
}

func (f testFiles) save(i int) {
	tags, name := numberedCopy(i)
	if err := f.write(tags, name, time.Now().Add(time.Duration(1+i)*time.Hour), []byte("sealed"), func() bool { return false }); err != nil {
		f.t.Fatal(err)
	}
}

// want checks that the copies from first to before end are there, and at most so
// many in all.
func (f testFiles) want(first, end, most int) {
	f.t.Helper()
	for i := first; i < end; i++ {
		tags, name := numberedCopy(i)
		if _, err := os.Stat(f.shardOf(tags.resource).path(tags.fileName(name))); err != nil {
			f.t.Fatalf("copy %d is gone, of %d to %d", i, first, end)
		}
	}
	if all, _ := filepath.Glob(filepath.Join(f.dir, "*", "*")); len(all) > most {
		f.t.Fatalf("there are %d copies, want at most %d", len(all), most)
	}
}

func TestFullFolderKeepsTheLatestCopies(t *testing.T) {
	const size = 2 * evictionSample
	f := openTestFiles(t, t.TempDir(), size)
	for i := 1; i <= 6*size; i++ {
		if f.save(i - 1); i%size == 0 {
			f.want(i-size, i, size*7/4)
		}
	}
	openTestFiles(t, f.dir, size/4).want(6*size-size/8, 6*size, size/4*7/4)
}

func TestReplacedAndRemovedCopiesTakeNoRoom(t *testing.T) {
	const size, kept = 40, 69 // one short of the bound
	f := openTestFiles(t, t.TempDir(), size)
	for i := range kept - 1 {
		f.save(i)
	}
	for range 3 * size {
		f.save(kept - 1)
		f.save(kept - 1)
		if tags, _ := numberedCopy(kept - 1); f.removeResource(tags.resource) != nil {
			t.Fatal("the copy cannot be removed")
		}
	}
	f.want(0, kept-1, kept-1)
}
