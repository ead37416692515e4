package crontab

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// Diff returns the changes as one unified diff, and the folder that its paths
// start from. That is dir if it holds all the files, and otherwise the top of the
// git repository, or the nearest folder, that does.
func Diff(changes []Change, dir string) (diff, base string, err error) {
	base = baseOf(changes, dir)
	var text strings.Builder
	for _, c := range changes {
		name := "stdin"
		if c.Path != "" {
			if name, err = filepath.Rel(base, c.Path); err != nil {
				return "", "", err
			}
		}
		name = filepath.ToSlash(name)
		hunks, err := udiff.ToUnified(label("a/"+name), label("b/"+name), c.Content, c.edits, udiff.DefaultContextLines)
		if err != nil {
			return "", "", err
		}
		text.WriteString(hunks)
	}
	return text.String(), base, nil
}

func baseOf(changes []Change, dir string) string {
	outside := func(dir string) int {
		return slices.IndexFunc(changes, func(c Change) bool {
			path, _ := filepath.Rel(dir, c.Path)
			return c.Path != "" && !filepath.IsLocal(path)
		})
	}
	i := outside(dir)
	if i < 0 {
		return dir
	}
	nearest := filepath.Dir(changes[i].Path)
	for outside(nearest) >= 0 && nearest != filepath.Dir(nearest) {
		nearest = filepath.Dir(nearest)
	}
	for top := nearest; top != filepath.Dir(top); top = filepath.Dir(top) {
		if _, err := os.Stat(filepath.Join(top, ".git")); err == nil {
			return top
		}
	}
	return nearest
}

// label writes a path for the header of a diff, in quotes where git or patch
// would misread it bare.
func label(path string) string {
	var escaped strings.Builder
	for _, b := range []byte(path) {
		if b < ' ' || b == '"' || b == '\\' || b == 0x7f {
			fmt.Fprintf(&escaped, `\%03o`, b)
		} else {
			escaped.WriteByte(b)
		}
	}
	if escaped.Len() == len(path) && !strings.Contains(path, " ") {
		return path
	}
	return `"` + escaped.String() + `"`
}
