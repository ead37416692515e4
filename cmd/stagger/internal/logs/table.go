package logs

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"iter"
	"slices"
	"strconv"

	"github.com/stagger/stagger/cmd/stagger/internal/series"
	"github.com/stagger/stagger/cmd/stagger/internal/tables"
)

const (
	maxTitle   = 20 // lines above a header
	maxColumns = 5000
)

// tableFormats yields the ways to read a file as CSV or its kin: under each
// line that could be the header, the likeliest first, and then as a series with
// no header at all.
func tableFormats(head []line) iter.Seq[*format] {
	return func(yield func(*format) bool) {
		for _, h := range headers(head) {
			if !yield(h.format()) {
				return
			}
		}
		middle := head[len(head)/2].text
		h := header{separator: separatorOf(middle)}
		texts := 0
		for i, cell := range newRowSplitter(h.separator).split(middle) {
			if h.names = append(h.names, "column "+strconv.Itoa(i+1)); !series.IsValue(cell) {
				texts++
			}
		}
		const mostTexts = 3 // a date, a time and a label
		if len(h.names) > 1 && texts <= mostTexts {
			yield(h.format())
		}
	}
}

// A header is the line that names a table's columns. A table that has none has
// a zero line.
type header struct {
	line
	separator byte
	names     []string
	score     int
}

// headers ranks the first lines as headers. One with as many cells as the rows
// beats a title, familiar names beat a row of units, and of equals the lowest
// wins.
func headers(head []line) (found []header) {
	for i, l := range head[:min(len(head), maxTitle)] {
		h := header{line: l, separator: separatorOf(l.text)}
		splitter := newRowSplitter(h.separator)
		cells := splitter.split(l.text)
		if len(cells) > maxColumns {
			continue
		}
		for _, cell := range cells {
			h.names = append(h.names, string(bytes.TrimSpace(cell)))
		}
		timeNamed := len(usual(h.names, timeNames)) > 0
		if holdsData(cells, timeNamed) {
			continue
		}
		if timeNamed {
			h.score += 2
		}
		if len(usual(h.names, clientNames)) > 0 {
			h.score++
		}
		if width := len(splitter.split(head[(i+1+len(head))/2%len(head)].text)); width == len(h.names) {
			h.score += 4
		} else if h.separator == ' ' || !timeNamed {
			continue
		}
		found = append(found, h)
	}
	slices.Reverse(found)
	slices.SortStableFunc(found, func(a, b header) int { return b.score - a.score })
	return found[:min(len(found), 3)]
}

// holdsData reports whether a line's cells are values and not names. The name
// of a series may have any shape, such as {instance="10.0.0.1:9100"} or 200.
func holdsData(cells [][]byte, timeNamed bool) bool {
	var c clock
	return slices.ContainsFunc(cells, func(cell []byte) bool {
		at, isTime := c.parse(cell)
		if timeNamed {
			return isTime && at.isRecent()
		}
		return isTime || bytes.ContainsRune(cell, ':') && bytes.ContainsAny(cell, "0123456789")
	})
}

// separatorOf takes a line with no other separator to be parted by spaces.
func separatorOf(text []byte) byte {
	separator := byte(tables.Separator(string(text)))
	if bytes.IndexByte(text, separator) < 0 && bytes.IndexByte(bytes.TrimSpace(text), ' ') >= 0 && text[0] != '"' {
		return ' '
	}
	return separator
}

func (h header) format() *format {
	text := bytes.Clone(h.text)
	return &format{
		name: "a table", fields: h.names, named: h.number > 0, rows: true,
		onlySeries: h.number == 0 || h.separator == ' ', semicolons: h.separator == ';',
		newSplitter: func([]bool) splitter {
			splitter := newRowSplitter(h.separator)
			return func(l line, cells [][]byte) lineKind {
				if l.number <= h.number || l.text[0] == '#' || bytes.Equal(l.text, text) {
					return heading
				}
				row := splitter.split(l.text)
				if len(row) < len(cells) && endsInCell(l.text) {
					return unreadable
				}
				clear(cells[copy(cells, row):])
				return entry
			}
		},
	}
}

// A rowSplitter reads one row at a time, so that a stray quote spoils that row
// and not the rest of the file.
type rowSplitter struct {
	separator byte
	cells     [][]byte
	text      bytes.Reader
	buffer    *bufio.Reader
}

func newRowSplitter(separator byte) *rowSplitter {
	return &rowSplitter{separator: separator, buffer: bufio.NewReader(nil)}
}

// split returns a slice that is valid until the next call.
func (s *rowSplitter) split(text []byte) [][]byte {
	s.cells = s.cells[:0]
	if s.separator == ' ' {
		return slices.AppendSeq(s.cells, bytes.FieldsSeq(text))
	}
	for rest, more := text, true; more && len(s.cells) <= maxColumns; {
		var cell []byte
		cell, rest, more = cut(rest, s.separator)
		if n := len(cell); n > 1 && cell[0] == '"' && cell[n-1] == '"' {
			cell = cell[1 : n-1]
		}
		if bytes.IndexByte(cell, '"') >= 0 {
			return s.splitQuoted(text)
		}
		s.cells = append(s.cells, cell)
	}
	return s.cells
}

// splitQuoted is for a row with a quote or separator inside a cell.
func (s *rowSplitter) splitQuoted(text []byte) [][]byte {
	s.text.Reset(text)
	s.buffer.Reset(&s.text)
	reader := csv.NewReader(s.buffer)
	reader.Comma, reader.LazyQuotes, reader.TrimLeadingSpace = rune(s.separator), true, s.separator != '\t'
	cells, _ := reader.Read() // lazy quotes leave no error to make
	s.cells = s.cells[:0]
	for _, cell := range cells {
		s.cells = append(s.cells, []byte(cell))
	}
	return s.cells
}
