package logs

import (
	"bytes"
	"slices"
	"strings"

	"github.com/stagger/stagger/cmd/stagger/internal/tables"
)

// w3cFormat reads the W3C extended format, in which a #Fields line names the
// fields of the entries under it. IIS parts them with spaces, CloudFront with
// tabs. It returns nil if there is no such line.
func w3cFormat(head []line) *format {
	f := &format{name: "W3C extended", named: true, inOrder: true, inUTC: true}
	for _, l := range head {
		for _, name := range directiveNames(l.Text) {
			if len(f.fields) < tables.MaxColumns && !slices.Contains(f.fields, name) {
				f.fields = append(f.fields, name)
			}
		}
	}
	if len(f.fields) == 0 {
		return nil
	}
	f.newSplitter = func([]bool) splitter {
		var fields []int // of each place in a line; -1 for one that the first lines lacked
		return func(l line, cells [][]byte) lineKind {
			if l.Text[0] == '#' {
				if names := directiveNames(l.Text); names != nil {
					fields = fields[:0]
					for _, name := range names[:min(len(names), tables.MaxColumns)] {
						fields = append(fields, slices.Index(f.fields, name))
					}
				}
				return heading
			}
			splitW3C(l.Text, fields, cells)
			return entry
		}
	}
	return f
}

func directiveNames(text []byte) []string {
	if names, found := bytes.CutPrefix(text, []byte("#Fields:")); found {
		return strings.Fields(string(names))
	}
	return nil
}

func splitW3C(text []byte, fields []int, cells [][]byte) {
	clear(cells)
	tabs := bytes.IndexByte(text, '\t') >= 0
	for _, field := range fields {
		var value []byte
		if tabs {
			value, text, _ = cut(text, '\t')
		} else {
			value, text = cutWord(text)
		}
		if field >= 0 {
			cells[field] = value
		}
	}
}
