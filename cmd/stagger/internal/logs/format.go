package logs

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/stagger/stagger/cmd/stagger/internal/tables"
)

// A format splits the lines of one file into named fields.
type format struct {
	name   string
	fields []string
	// newSplitter returns a splitter for one goroutine. It need only fill the
	// cells that are wanted.
	newSplitter func(wanted []bool) splitter

	outerFields int  // how many of the last fields belong to envelopes
	named       bool // the file names the fields
	freeText    bool // the fields inside the envelopes are picked out of prose
	rows        bool // a line break in a quoted cell does not end a line
	inOrder     bool // a line depends on earlier ones, so one splitter must see them all
	inUTC       bool // its standard says so, though its times do not
	onlySeries  bool // too loose to read a log by
	semicolons  bool // the separator of countries that write 1.234,5
}

// A splitter fills one cell for each field of its format, if the line is an
// entry. The cells stay valid as long as the line does.
type splitter func(l line, cells [][]byte) lineKind

type line = tables.Line

type lineKind int

const (
	unreadable   lineKind = iota
	heading               // a title, header or comment
	otherMessage          // a sound line about something else than a request
	entry
)

// fixed returns a format whose split function needs no state.
func fixed(name, fields string, split func(text []byte, cells [][]byte) bool) *format {
	return &format{name: name, fields: strings.Fields(fields), newSplitter: func([]bool) splitter {
		return func(l line, cells [][]byte) lineKind {
			switch {
			case isComment(l.Text):
				return heading
			case split(l.Text, cells):
				return entry
			}
			return unreadable
		}
	}}
}

// isComment also holds for journalctl's "-- Boot … --".
func isComment(text []byte) bool { return text[0] == '#' || bytes.HasPrefix(text, []byte("-- ")) }

// patternFormat reads any text, by a regular expression with named groups.
func patternFormat(pattern *regexp.Regexp) *format {
	f := &format{name: "the given pattern", named: true}
	var groups []int
	for i, name := range pattern.SubexpNames() {
		if name != "" {
			f.fields, groups = append(f.fields, name), append(groups, i)
		}
	}
	f.newSplitter = func([]bool) splitter {
		return func(l line, cells [][]byte) lineKind {
			match := pattern.FindSubmatch(l.Text)
			if match == nil {
				return otherMessage
			}
			for i, group := range groups {
				cells[i] = match[group]
			}
			return entry
		}
	}
	return f
}

// dropRare takes the name from each field, from first to last, that under a share
// of the entries have, so that nothing chooses it.
func (f *format) dropRare(head []line, share float64, first, last int) {
	s := newSample(f, head)
	for i := first; i <= last; i++ {
		if n := len(s.cells(i)); n == 0 || float64(n) < share*float64(len(s.rows)) {
			f.fields[i] = ""
		}
	}
}

func (f *format) hasNames() bool { return strings.Join(f.fields, "") != "" }

// entries returns the lines that have the format's shape.
func (f *format) entries(lines []line) []line {
	split, cells := f.newSplitter(make([]bool, len(f.fields))), make([][]byte, len(f.fields))
	return slices.DeleteFunc(slices.Clone(lines), func(l line) bool { return split(l, cells) != entry })
}
