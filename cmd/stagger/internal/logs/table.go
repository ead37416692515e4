package logs

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"slices"
	"strings"

	"github.com/stagger/stagger/cmd/stagger/internal/tables"
)

// table reads CSV and its kin, a row at a time, so that a stray quote spoils
// one row and not the rest of the file.
type table struct {
	row
	separator byte
	header    line

	text   bytes.Reader
	buffer *bufio.Reader
}

// maxTitle is how many lines may stand above a header.
const maxTitle = 20

// findTable takes for the header the line that scores best, and of equals the
// lowest, which leaves titles above it.
func findTable(head []line, options Options) (best format, err error) {
	most := 0
	for i, header := range head[:min(len(head), maxTitle)] {
		f := &table{header: header, separator: byte(tables.Separator(string(header.text)))}
		f.buffer = bufio.NewReader(&f.text)
		names := f.headerNames()
		if names == nil {
			continue
		}
		if i+1 < len(head) {
			f.splitCells(head[(i+1+len(head))/2].text)
		}
		var columnsErr error
		if f.columns, columnsErr = chooseColumns(names, f.cell, options); columnsErr != nil {
			if err == nil && len(names) > 1 && len(names) == len(f.cells) {
				err = columnsErr
			}
			continue
		}
		if n := f.score(head); n >= most {
			best, most = f, n
		}
	}
	return best, err
}

// score counts the lines that can be read under a header. Familiar names
// break a tie, so that a row of units is not taken for it.
func (f *table) score(head []line) int {
	return 3*readable(f, head) + min(len(usual(f.names, timeNames)), 1) + min(f.client+1, 1)
}

// headerNames returns nil if the header line holds data, not names.
func (f *table) headerNames() (names []string) {
	const maxColumns = 2000
	if f.splitCells(f.header.text); len(f.cells) > maxColumns {
		return nil
	}
	var times clock
	for _, cell := range f.cells {
		if _, isTime := times.parse(cell); isTime || bytes.ContainsRune(cell, ':') && bytes.ContainsAny(cell, "0123456789") {
			return nil
		}
		names = append(names, string(bytes.TrimSpace(cell)))
	}
	return names
}

func (f *table) source() Source { return f.columns.source("a table") }

func (f *table) split(l line, fields *record) lineKind {
	if l.number <= f.header.number || l.text[0] == '#' || bytes.Equal(l.text, f.header.text) {
		return heading
	}
	f.splitCells(l.text)
	return f.fill(fields)
}

func (f *table) splitCells(text []byte) {
	f.cells = f.cells[:0]
	if bytes.IndexByte(text, '"') < 0 {
		f.cells = appendCells(f.cells, text, f.separator)
		return
	}
	f.text.Reset(text)
	f.buffer.Reset(&f.text)
	reader := csv.NewReader(f.buffer)
	reader.Comma, reader.LazyQuotes, reader.TrimLeadingSpace = rune(f.separator), true, f.separator != '\t'
	cells, _ := reader.Read() // lazy quotes leave no error to make
	for _, cell := range cells {
		f.cells = append(f.cells, []byte(cell))
	}
}

func appendCells(cells [][]byte, text []byte, separator byte) [][]byte {
	for more := true; more; {
		var cell []byte
		cell, text, more = cut(text, separator)
		cells = append(cells, cell)
	}
	return cells
}

// w3c reads the W3C extended format, in which a #Fields line names the fields
// of the entries under it. IIS parts them with spaces, CloudFront with tabs.
type w3c struct {
	row
	options Options
	initial columns
	begins  int // the number of the first #Fields line
}

const fieldsDirective = "#Fields:"

func findW3C(head []line, options Options) (format, error) {
	i := slices.IndexFunc(head, func(l line) bool { return bytes.HasPrefix(l.text, []byte(fieldsDirective)) })
	if i < 0 {
		return nil, nil
	}
	f := &w3c{options: options, begins: head[i].number}
	var err error
	if f.initial, err = f.directive(head[i].text); err != nil {
		return nil, err
	}
	return f, nil
}

func (f *w3c) directive(text []byte) (columns, error) {
	names := strings.Fields(string(text[len(fieldsDirective):]))
	// The standard fixes how these two are spelled.
	examples := map[string]string{"date": "2006-01-02", "time": "15:04:05"}
	return chooseColumns(names, func(i int) []byte { return []byte(examples[names[i]]) }, f.options)
}

func (f *w3c) source() Source { return f.initial.source("W3C extended") }

func (f *w3c) split(l line, fields *record) lineKind {
	switch {
	case bytes.HasPrefix(l.text, []byte(fieldsDirective)):
		var err error
		if f.columns, err = f.directive(l.text); err != nil {
			f.names = nil
			return unreadable
		}
		return heading
	case l.text[0] == '#':
		return heading
	case l.number < f.begins || f.names == nil:
		return unreadable
	}
	separator := byte(' ')
	if bytes.IndexByte(l.text, '\t') >= 0 {
		separator = '\t'
	}
	f.cells = appendCells(f.cells[:0], l.text, separator)
	return f.fill(fields)
}
