package disk

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// A Takeover moves the copies or slots of the first state folder to where they are
// kept now. The zero value has yet to run. It is safe for use by many goroutines.
type Takeover struct {
	mu         sync.Mutex
	done, held atomic.Bool
}

// Done reports whether the last Run has left no file.
func (t *Takeover) Done() bool { return t.done.Load() }

// Held reports whether the last Run found the files' process still running.
func (t *Takeover) Held() bool { return t.held.Load() }

// Run gives the files to move, the last written first, and deletes them if that
// succeeds. While a process holds one of them, it does nothing.
//
// Each process had files of its own, numbered as by [Folder.Own], and named after
// the URL of its first route's upstream. The name has a %x for the digest of that URL.
func (t *Takeover) Run(folder *Folder, name string, urls []string, move func([]*File) error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	files, busy := folder.version1(name, urls)
	done := !busy && (len(files) == 0 || move(files) == nil)
	for _, file := range slices.Backward(files) { // so that no crash leaves only an older one
		if done {
			file.Remove()
		}
		file.Close()
	}
	t.done.Store(done)
	t.held.Store(busy)
}

func (f *Folder) version1(name string, urls []string) (files []*File, busy bool) {
	entries, err := os.ReadDir(f.dir)
	if err != nil {
		return nil, true
	}
	for _, entry := range entries {
		base, isFile := strings.CutSuffix(entry.Name(), "."+format+".db")
		if !isFile || !slices.ContainsFunc(urls, func(url string) bool {
			sum := sha256.Sum256([]byte(url))
			return strings.HasPrefix(base, fmt.Sprintf(name+".", sum[:6]))
		}) {
			continue
		}
		file := f.file(base)
		if free, _ := file.take(); !free {
			for _, file := range files {
				file.Close()
			}
			return nil, true
		}
		files = append(files, file)
	}
	slices.SortStableFunc(files, func(a, b *File) int { return modified(b.path()).Compare(modified(a.path())) })
	return files, false
}

// Remove closes a file whose contents have been taken over, and deletes it.
func (f *File) Remove() {
	f.Close()
	for _, ending := range []string{".db", ".damaged", ".lock"} {
		_ = os.Remove(f.base + ending)
	}
	SyncDir(filepath.Dir(f.base))
}
