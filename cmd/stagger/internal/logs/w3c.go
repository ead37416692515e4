package logs

import (
	"bytes"
	"slices"
	"strings"
)

const fieldsDirective = "#Fields:"

// w3cFormat reads the W3C extended format, in which a #Fields line names the
// fields of the entries under it. IIS parts them with spaces, CloudFront with
// tabs. It returns nil if there is no such line.
func w3cFormat(head []line) *format {
	f := &format{name: "W3C extended", named: true, inOrder: true}
	for _, l := range head {
		for _, name := range directiveNames(l.text) {
			if len(f.fields) < maxColumns && !slices.Contains(f.fields, name) {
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
			if l.text[0] == '#' {
				if names := directiveNames(l.text); names != nil {
					fields = fields[:0]
					for _, name := range names[:min(len(names), maxColumns)] {
						fields = append(fields, slices.Index(f.fields, name))
					}
				}
				return heading
			}
			return splitW3C(l.text, fields, cells)
		}
	}
	return f
}

func directiveNames(text []byte) []string {
	if names, found := bytes.CutPrefix(text, []byte(fieldsDirective)); found {
		return strings.Fields(string(names))
	}
	return nil
}

func splitW3C(text []byte, fields []int, cells [][]byte) lineKind {
	if len(fields) == 0 {
		return unreadable
	}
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
	return entry
}
