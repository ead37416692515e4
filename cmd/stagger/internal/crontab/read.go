package crontab

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/cronexpr"
	"github.com/stagger/stagger/cmd/stagger/internal/tables"
)

// maxFileSize is about 40,000 CronJobs as kubectl prints them.
const maxFileSize = 256 << 20

// A Reader finds schedules. All its exported fields must be set.
type Reader struct {
	// HostZone gives the zone of a crontab that names none, and ClusterZone is
	// that of YAML or JSON. A workflow that names none runs in UTC.
	HostZone    func() (*time.Location, error)
	ClusterZone *time.Location
	Stdin       io.Reader

	files  []*File
	seen   map[string]bool // by File.Path
	parsed map[expression]*cronexpr.Expr
	zones  map[string]*time.Location
}

// Read searches files, folders and "-", which is standard input. It returns the
// files that have schedules, each once.
func (r *Reader) Read(names ...string) ([]*File, error) {
	r.files, r.seen = nil, map[string]bool{}
	r.parsed, r.zones = map[expression]*cronexpr.Expr{}, map[string]*time.Location{}
	for _, name := range names {
		if err := r.readName(name); err != nil {
			return nil, err
		}
	}
	return r.files, nil
}

func (r *Reader) readName(name string) error {
	if name == "-" {
		return r.read(&File{Name: name}, r.Stdin, true)
	}
	if info, err := os.Stat(name); err != nil || !info.IsDir() {
		return r.readFile(name, true)
	}
	root := name + string(filepath.Separator) // so that a link to a folder is entered
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != root && slices.Contains([]string{".git", "node_modules", "vendor"}, entry.Name()):
			return filepath.SkipDir
		case formatOf(path) == otherFormat:
			return nil
		}
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			return r.readFile(path, false)
		}
		return nil
	})
}

// A format is what the name of a file says about its content.
type format int

const (
	otherFormat format = iota
	manifestFormat
	tableFormat
	perhapsTable
)

var leftover = regexp.MustCompile(`(?:~|\.(?:bak|old|orig|rej|swp|disabled|dpkg-\w+|rpm\w+))$`)

func formatOf(path string) format {
	name := strings.ToLower(filepath.Base(path))
	switch ext, folder := filepath.Ext(name), filepath.Base(filepath.Dir(path)); {
	case ext == ".yaml" || ext == ".yml" || ext == ".json":
		return manifestFormat
	case ext == ".md" || leftover.MatchString(name):
		return otherFormat
	case ext == ".cron" || ext == ".crontab" || name == "crontab" || ext == "" && (folder == "cron.d" || folder == "crontabs"):
		return tableFormat
	case ext == "" || ext == ".txt" || strings.Contains(name, "cron") || strings.Contains(folder, "cron"):
		return perhapsTable
	}
	return otherFormat
}

func (r *Reader) readFile(name string, named bool) error {
	in, err := os.Open(name)
	if err != nil {
		return err
	}
	defer in.Close()
	f := &File{Name: name}
	if info, err := in.Stat(); err == nil && info.Mode().IsRegular() {
		if f.Path, err = RealPath(name); err != nil || r.seen[f.Path] {
			return err
		}
		if !named && formatOf(name) != manifestFormat {
			// A folder can hold programs and data of any size, so the start decides.
			head, _ := io.ReadAll(tables.Decode(io.NewSectionReader(in, 0, 64<<10)))
			if slices.Contains(head, 0) || formatOf(name) == perhapsTable && !startsAsTable(newSource(string(head))) {
				return nil
			}
		}
		r.seen[f.Path] = true
	}
	return r.read(f, in, named)
}

// RealPath returns the absolute path of a file or folder, with no link in it.
func RealPath(name string) (string, error) {
	path, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

func (r *Reader) read(f *File, in io.Reader, named bool) error {
	var content strings.Builder
	if _, err := io.Copy(&content, io.LimitReader(in, maxFileSize+1)); err != nil {
		return err
	}
	if content.Len() > maxFileSize {
		return fmt.Errorf("%s is larger than %d MB; name the files or folders that hold the schedules", f.Name, maxFileSize>>20)
	}
	f.Content = content.String()
	text := f.Content
	utf16 := strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff")
	if utf16 {
		decoded, _ := io.ReadAll(tables.Decode(strings.NewReader(text))) // what is not UTF-16 is replaced
		text = string(decoded)
	}
	if named && strings.Contains(text, "\x00") {
		return fmt.Errorf("%s is not text; give a crontab, YAML or JSON", f.Name)
	}
	candidates, err := findCandidates(text, f.Name)
	if err != nil {
		return fmt.Errorf("%s: %w", f.Name, err)
	}
	r.judge(f, candidates)
	for i := range f.Jobs {
		if utf16 {
			f.Jobs[i].Pinned = "the file is UTF-16; save it as UTF-8 to have it edited"
		}
	}
	if len(f.Jobs)+len(f.Skipped) > 0 {
		r.files = append(r.files, f)
	}
	return nil
}

func findCandidates(text, name string) ([]candidate, error) {
	switch formatOf(name) {
	case tableFormat:
		return readTable(newSource(text), name), nil
	case manifestFormat:
		// Most YAML and JSON in a repository is not worth parsing.
		if lower := strings.ToLower(text); !strings.Contains(lower, "schedule") && !strings.Contains(lower, "cron") {
			return nil, nil
		}
		return readManifest(newSource(text))
	}
	s := newSource(text)
	for _, line := range s.lines {
		if likeJob.MatchString(line) {
			return readTable(s, name), nil
		}
		if scheduleLine.MatchString(line) {
			break
		}
	}
	candidates, err := readManifest(s)
	if len(candidates) == 0 && err == nil && !strings.Contains(text, ":") {
		return readTable(s, name), nil
	}
	return candidates, err
}
