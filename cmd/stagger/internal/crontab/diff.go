package crontab

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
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
		fmt.Fprintf(&text, "--- %s\n+++ %s\n", label("a/"+name), label("b/"+name))
		c.writeHunks(&text)
	}
	return text.String(), base, nil
}

// writeHunks compares each line with what it has become. A general diff
// would search for which lines match, and take seconds over a large file.
func (c Change) writeHunks(out *strings.Builder) {
	const context = 3
	old, edited := slices.Collect(strings.Lines(c.Content)), c.lines
	write := func(sign, lines string) {
		for line := range strings.Lines(lines) {
			out.WriteString(sign + line)
			if !strings.HasSuffix(line, "\n") {
				out.WriteString("\n\\ No newline at end of file\n")
			}
		}
	}
	added := 0
	for first := 0; first < len(old); first++ {
		if old[first] == edited[first] {
			continue
		}
		last := first
		for i := first; i < len(old) && i <= last+2*context+1; i++ {
			if old[i] != edited[i] {
				last = i
			}
		}
		from, to := max(first-context, 0), min(last+context+1, len(old))
		more := 0
		for i := from; i < to; i++ {
			more += strings.Count(edited[i], "\n") - strings.Count(old[i], "\n")
		}
		fmt.Fprintf(out, "@@ -%d,%d +%d,%d @@\n", from+1, to-from, from+1+added, to-from+more)
		added += more
		for i := from; i < to; i++ {
			if old[i] == edited[i] {
				write(" ", old[i])
			} else {
				write("-", old[i])
				write("+", edited[i])
			}
		}
		first = last
	}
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
