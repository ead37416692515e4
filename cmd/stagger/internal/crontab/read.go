package crontab

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
)

// A Reader finds schedules.
type Reader struct {
	// HostZone gives the zone of a crontab or timer that names none, and ClusterZone
	// that of a manifest. Both must be set. Hosted schedulers run in UTC.
	HostZone    func() (*time.Location, error)
	ClusterZone *time.Location
	Stdin       io.Reader

	Exclude []string       // patterns of files and folders whose schedules do not count
	Only    *regexp.Regexp // if set, what a job's file, place or name must match
	By      string         // the key that gives each job's Group, or "file"
}

// Read searches files, folders and "-", which is standard input. It fails if it
// cannot read one that is named. Any other is listed as skipped.
func (r *Reader) Read(names ...string) (Tree, error) {
	var (
		testData []string
		folders  []string
		missing  error
	)
	files := r.readAll(func(yield func(*file)) {
		for _, name := range names {
			switch info, err := os.Stat(name); {
			case name != "-" && err != nil:
				missing = cmp.Or(missing, err)
			case name != "-" && info.IsDir():
				folders = append(folders, name)
				testData = append(testData, r.walk(name, false, yield)...)
			default:
				yield(&file{name: name, format: formatOf(name), named: true, excluded: r.excludes(name, ".")})
			}
		}
	})
	if missing != nil {
		return Tree{}, missing
	}
	for _, f := range files {
		if f.named && f.err != nil {
			return Tree{}, fmt.Errorf("%s: %w", f.name, withoutPath(f.err))
		}
	}
	files = append(files, r.readAll(func(yield func(*file)) {
		for _, folder := range neighbourhoods(files, folders) {
			r.walk(folder, true, yield)
		}
	})...)
	tree := r.judge(files)
	tree.TestData = testData
	return tree, nil
}

func withoutPath(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	return err
}

// neighbourhoods returns the folders, but for those that were searched, in which
// code may compare the text of a named file's schedules.
func neighbourhoods(files []*file, searched []string) (folders []string) {
	for _, f := range files {
		passesText := func(c candidate) bool { return c.scheduler.passesText() }
		if folder := filepath.Dir(f.name); f.named && f.path != "" && slices.ContainsFunc(f.candidates, passesText) &&
			!slices.Contains(searched, folder) && !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	return folders
}

// readAll reads files on all processors. It returns, in their order and each once,
// those that have candidates or could not be read.
func (r *Reader) readAll(files func(yield func(*file))) (found []*file) {
	var (
		all     []*file
		queue   = make(chan *file, 1024) // so that the walk seldom waits for a reader
		readers sync.WaitGroup
	)
	for range runtime.GOMAXPROCS(0) {
		readers.Go(func() {
			buffer := make([]byte, chunkSize)
			for f := range queue {
				if f.err == nil {
					f.err = f.read(r.Stdin, strings.ToLower(r.By), buffer)
				}
			}
		})
	}
	files(func(f *file) {
		all = append(all, f)
		queue <- f
	})
	close(queue)
	readers.Wait()

	seen := map[string]bool{}
	for _, f := range all {
		if path := cmp.Or(f.path, f.name); !seen[path] && (f.err != nil || len(f.candidates) > 0) {
			seen[path], found = true, append(found, f)
		}
	}
	return found
}
