package disk

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Version1 opens the files in which the first state folder kept copies or slots,
// the last written first. Each process had files of its own, numbered as by
// [Folder.Own], and named after the URL of its first route's upstream. The name
// has a %x for the digest of that URL.
//
// While a process still holds one of them, Version1 opens none and reports busy.
func (f *Folder) Version1(name string, urls []string) (files []*File, busy bool) {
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
