// Package disk is the state folder, which any number of processes can use at
// once. Its files are private to the user. Records are kept in bbolt files, which
// start afresh when they are damaged.
package disk

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"syscall"

	"github.com/gofrs/flock"
)

// format is in the name of every file, and of the bucket in it.
const format = "v1"

// A Folder holds the files of any number of proxies.
type Folder struct {
	dir string
	log *slog.Logger
}

// Open makes the folder if need be, and fails if it cannot be written.
func Open(dir string, log *slog.Logger) (*Folder, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	probe, err := os.CreateTemp(dir, "probe")
	if errors.Is(err, syscall.ENOSPC) {
		return &Folder{dir, log}, nil // the files that are there already still work
	} else if err != nil {
		return nil, err
	}
	_ = probe.Close()
	return &Folder{dir, log}, os.Remove(probe.Name())
}

// Path returns the path of something in the folder.
func (f *Folder) Path(name string) string { return filepath.Join(f.dir, name) }

// SyncDir makes the removal of files from a directory outlast a power cut, on
// the systems that have a way to.
func SyncDir(path string) {
	if dir, err := os.Open(path); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
}

func (f *Folder) file(name string) *File {
	base := filepath.Join(f.dir, name+"."+format)
	return &File{base: base, lock: flock.New(base + ".lock"), log: f.log.With("file", base+".db")}
}

// Own opens the first file of a numbered series that nobody else has open. So
// a proxy that restarts finds its file again, and one beside it gets another.
func (f *Folder) Own(name string) (*File, error) {
	for n := 0; ; n++ {
		file := f.numbered(name, n)
		if free, err := file.take(); err != nil {
			return nil, err
		} else if free {
			return file, nil
		}
	}
}

// Abandoned opens all the files of a series that exist and that nobody has open.
func (f *Folder) Abandoned(name string) (files []*File) {
	for n := 0; ; n++ {
		file := f.numbered(name, n)
		if modified(file.path()).IsZero() {
			return files
		}
		if free, _ := file.take(); free {
			files = append(files, file)
		}
	}
}

func (f *Folder) numbered(name string, n int) *File { return f.file(fmt.Sprint(name, ".", n)) }
