package tables

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"regexp"
	"slices"
	"unicode/utf8"
)

// MaxColumns is far above the series that a dashboard's panel can show. A row's
// cells end after one more.
const MaxColumns = 5000

// A Splitter cuts lines into cells: as CSV, or at spaces. It takes one line at
// a time, so that a stray quote spoils that row and not the rest of the file.
// It is for one goroutine.
type Splitter struct {
	separator []byte
	// starts has the place where each column begins, if columns are aligned
	// with spaces. A cell may then be empty or have single spaces in it.
	starts []int

	cells [][]byte
	// One CSV reader serves all lines, as making it costs more than reading a line.
	line   bytes.Reader
	buffer *bufio.Reader
	reader *csv.Reader
}

var (
	space  = []byte(" ")
	word   = regexp.MustCompile(`\S+`)
	phrase = regexp.MustCompile(`\S+( \S+)*`)
)

// Split returns a row whose slice of cells is valid until the next call.
func (s *Splitter) Split(l Line) Row {
	row := Row{Line: l}
	switch {
	case s.starts != nil:
		s.splitAligned(plainSpaces(l.Text))
	case s.separator[0] == ' ':
		s.cells = slices.AppendSeq(s.cells[:0], bytes.FieldsSeq(l.Text))
	case !s.splitPlain(l.Text):
		if err := s.splitQuoted(l.Text, false); err != nil {
			row.Misquoted = !errors.Is(err, csv.ErrBareQuote)
			_ = s.splitQuoted(l.Text, true) // lazy quotes leave no error to make
		}
	}
	row.Cells = s.cells
	return row
}

// splitPlain fails if a cell has a quote or a separator inside it. It is many
// times as fast as package csv, which is left with the other rows.
func (s *Splitter) splitPlain(text []byte) bool {
	s.cells = s.cells[:0]
	quotes := bytes.IndexByte(text, '"') >= 0
	for more := true; more && len(s.cells) <= MaxColumns; {
		var cell []byte
		if cell, text, more = bytes.Cut(text, s.separator); quotes {
			if n := len(cell); n > 1 && cell[0] == '"' && cell[n-1] == '"' {
				cell = cell[1 : n-1]
			}
			if bytes.IndexByte(cell, '"') >= 0 {
				return false
			}
		}
		s.cells = append(s.cells, cell)
	}
	return true
}

func (s *Splitter) splitQuoted(text []byte, lazy bool) error {
	if s.reader == nil {
		s.buffer = bufio.NewReader(nil)
		s.reader = csv.NewReader(s.buffer)
		s.reader.Comma, _ = utf8.DecodeRune(s.separator)
		s.reader.TrimLeadingSpace = s.reader.Comma != '\t' // or it would swallow empty cells
		s.reader.FieldsPerRecord, s.reader.ReuseRecord = -1, true
	}
	s.line.Reset(text)
	s.buffer.Reset(&s.line)
	s.reader.LazyQuotes = lazy
	cells, err := s.reader.Read()
	s.cells = s.cells[:0]
	for _, cell := range cells {
		s.cells = append(s.cells, []byte(cell))
	}
	return err
}

// aligned returns the splitter for the columns of the line that has the most.
func aligned(lines []Line) *Splitter {
	s := &Splitter{separator: space}
	for _, l := range lines {
		text := plainSpaces(l.Text)
		if cells := phrase.FindAllIndex(text, MaxColumns); len(cells) > len(s.starts) {
			s.starts = nil
			for _, at := range cells {
				s.starts = append(s.starts, utf8.RuneCount(text[:at[0]]))
			}
		}
	}
	return s
}

func (s *Splitter) splitAligned(text []byte) {
	s.cells = slices.DeleteFunc(bytes.Split(bytes.ReplaceAll(text, []byte("\t"), []byte("  ")), []byte("  ")), func(cell []byte) bool { return !isFilled(cell) })
	if len(s.cells) == len(s.starts) {
		return
	}
	words := word.FindAllIndex(text, MaxColumns)
	if len(s.cells) == 1 && text[0] != ' ' && len(words) != len(s.starts) { // a title or a footer
		return
	}
	// Some cell is empty or fills its column, so each word goes by where it ends.
	s.cells = make([][]byte, len(s.starts))
	end, counted := 0, 0
	for _, at := range words {
		end, counted = end+utf8.RuneCount(text[counted:at[1]]), at[1]
		next, _ := slices.BinarySearch(s.starts, end)
		cell := &s.cells[max(next-1, 0)]
		*cell = append(append(*cell, text[at[0]:at[1]]...), ' ')
	}
}

// plainSpaces mends a table that was copied from a web page.
func plainSpaces(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\u00a0"), space) }
