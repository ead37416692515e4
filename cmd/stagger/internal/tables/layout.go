package tables

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

// headerRows is how many filled rows are searched for a header. As many again
// are surveyed, so that the later half of them is data under any title.
const headerRows = 20

// Hints are what a caller knows of a table before it is read.
type Hints struct {
	// IsName reports whether a cell names a column that the caller wants. The
	// first row that has such a cell, and is no title, is the header.
	IsName func(cell string) bool
	// HasColumns says that a line is not one value, even if it reads like
	// "Hall display 2".
	HasColumns bool
}

// Named returns the hints for a table of several columns, of which one has one
// of these names. Letter case and punctuation do not matter.
func Named(names ...string) Hints {
	return Hints{HasColumns: true, IsName: func(cell string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return Fold(name) == Fold(cell) })
	}}
}

// A Layout is what the first lines show of a table.
type Layout struct {
	Head []Row // the first rows, among which the header is
	// Header has the Number 0 if there is none. A caller that knows better
	// may set it to another row.
	Header Row
	Top    Row // the first row that is as full as most
	Width  int // how many cells most rows fill

	splitter *Splitter
}

// Survey finds the separator and the header. It keeps none of the lines' memory.
func Survey(lines []Line, hints Hints) Layout {
	var filled []Line
	for _, l := range lines {
		if len(filled) < 2*headerRows && !(Row{Line: l, Cells: bytes.FieldsFunc(l.Text, isSeparator)}).isDecoration() {
			filled = append(filled, Line{Text: bytes.Clone(l.Text), Number: l.Number})
		}
	}
	t := Layout{splitter: &Splitter{separator: []byte(",")}}
	if len(filled) == 0 {
		return t
	}
	t.splitter = chooseSplitter(filled, hints)
	var rows []Row
	for _, l := range filled {
		rows = append(rows, t.NewSplitter().Split(l))
	}
	t.Head, t.Width = rows[:min(len(rows), headerRows)], typical(rows, Row.Filled)
	t.Top = rows[slices.IndexFunc(rows, func(r Row) bool { return r.Filled() >= t.Width })]
	if i := slices.IndexFunc(t.Head, func(r Row) bool { return !t.IsTitle(r) && r.Find(hints.IsName) != nil }); i >= 0 {
		t.Header = t.Head[i]
	}
	return t
}

func isSeparator(r rune) bool { return strings.ContainsRune(separators, r) }

// NewSplitter returns a splitter for the table's lines.
func (t *Layout) NewSplitter() *Splitter {
	return &Splitter{separator: t.splitter.separator, starts: t.splitter.starts}
}

// Separator returns what parts the cells. A space stands for any number of them.
func (t *Layout) Separator() string { return string(t.splitter.separator) }

// IsTitle reports whether a row is too narrow to be the header. That may leave
// one column unnamed, where a title leaves out more.
func (t *Layout) IsTitle(r Row) bool {
	return r.Number < t.Top.Number && (len(r.Cells) < t.Width || r.Filled() < t.Width-1 || r.Filled() == 1 && r.First() == 0)
}

// IsData reports whether a row stands under the header, and is neither
// decoration nor the header again, as where two exports were joined.
func (t *Layout) IsData(r Row) bool {
	return r.Number > t.Header.Number && !r.isDecoration() && !bytes.EqualFold(r.Text, t.Header.Text)
}

// Column returns the place of the first of the names that the header has, or
// -1. Letter case and punctuation do not matter.
func (t *Layout) Column(names ...string) int {
	for _, name := range names {
		if places := t.Header.Find(Named(name).IsName); places != nil {
			return places[0]
		}
	}
	return -1
}

// code matches a word such as web-1 or an address, but no plain word or number.
var code = regexp.MustCompile(`\d[^\d\s]|[^\d\s]\d`)

// chooseSplitter returns the splitter that gives the most lines the same number
// of cells. Single spaces also occur in names such as "Hall display 2", so they
// split only lines that hold a code or are known to have columns.
func chooseSplitter(lines []Line, hints Hints) *Splitter {
	best, most := &Splitter{separator: []byte(",")}, 0
	try := func(s *Splitter, cells func(Line) int) {
		width := typical(lines, cells)
		if n := count(lines, func(l Line) bool { return cells(l) == width }); width > 1 && n > most {
			best, most = s, n
		}
	}
	for _, separator := range "│\t;|," { // on a tie, the one least likely to be part of a name
		s := &Splitter{separator: []byte(string(separator))}
		try(s, func(l Line) int { return len(s.Split(l).Cells) })
	}
	splitsHeader := func(l Line) bool {
		row := best.Split(l)
		return len(row.Cells) > 1 && row.Find(hints.IsName) != nil
	}
	if most > 0 && slices.ContainsFunc(lines, splitsHeader) {
		return best
	}
	try(aligned(lines), func(l Line) int { return len(phrase.FindAllIndex(plainSpaces(l.Text), MaxColumns)) })
	// A line that is a header as a whole, such as "Device name", heads one column.
	oneColumn := slices.ContainsFunc(lines, func(l Line) bool { return hints.IsName(string(l.Text)) })
	hasColumns := hints.HasColumns || 2*count(lines, func(l Line) bool { return code.Match(l.Text) }) >= len(lines)
	// A file such as /etc/hosts has tabs in some rows and spaces in others.
	hasOnlySpaces := func(l Line) bool {
		return !bytes.Contains(l.Text, []byte("\t")) && code.Match(l.Text) && bytes.Contains(l.Text, space)
	}
	spaced := best.starts != nil || best.separator[0] == '\t' && slices.ContainsFunc(lines[1:], hasOnlySpaces)
	if hasColumns && (most == 0 && !oneColumn || spaced) {
		try(&Splitter{separator: space}, func(l Line) int { return len(bytes.Fields(l.Text)) })
	}
	return best
}

// typical returns the median size of the later half of the rows, where titles
// have ended.
func typical[T any](rows []T, size func(T) int) int {
	var sizes []int
	for _, r := range rows[len(rows)/2:] {
		sizes = append(sizes, size(r))
	}
	slices.Sort(sizes)
	return sizes[len(sizes)/2]
}
