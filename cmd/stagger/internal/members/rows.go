package members

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

var errLongLine = errors.New("a line is longer than 1 MiB; give one ID a line, or a table with a header")

// peek returns the start of r, in which to look for a header, and all of r.
func peek(r io.Reader) (head string, text io.Reader, err error) {
	start, err := io.ReadAll(io.LimitReader(r, maxLineBytes))
	switch head = string(start); {
	case strings.Contains(head, "\x00"):
		err = errors.New("not a text file; save the list as CSV (UTF-8), or with one ID a line")
	case len(head) == maxLineBytes && !strings.ContainsAny(head, "\r\n"):
		err = errLongLine
	case !strings.Contains(head, "\n"):
		head, r = strings.ReplaceAll(head, "\r", "\n"), crToLF{r}
	}
	return head, io.MultiReader(strings.NewReader(head), r), err
}

// crToLF reads Excel's "CSV (Macintosh)", which ends lines with CR alone.
type crToLF struct{ io.Reader }

func (r crToLF) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	return copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n"))), err
}

// A row is the cells of one line.
type row struct {
	line  int
	cells []string
}

func (r row) cell(i int) string {
	if i < 0 || i >= len(r.cells) {
		return ""
	}
	return strings.TrimSpace(r.cells[i])
}

func (r row) first() int { return slices.IndexFunc(r.cells, isFilled) }

func (r row) filled() int { return count(r.cells, isFilled) }

func isFilled(cell string) bool { return strings.TrimSpace(cell) != "" }

// ignored reports whether the row is empty, a drawn line, a Markdown fence, a
// comment or a database's count of rows. A cell such as #1 beside others is a value.
func (r row) ignored() bool {
	if !slices.ContainsFunc(r.cells, func(cell string) bool { return strings.TrimLeftFunc(cell, isDrawing) != "" }) {
		return true
	}
	first := r.cells[0]
	return strings.HasPrefix(first, "```") || strings.HasPrefix(first, "# ") || strings.HasPrefix(first, "#") && r.filled() == 1 ||
		strings.HasPrefix(first, "(") && rowCount.MatchString(first)
}

// isDrawing reports whether r can be part of a drawn line, in ASCII or in Unicode's box characters.
func isDrawing(r rune) bool { return strings.ContainsRune(" \t,;|-=+:", r) || '─' <= r && r <= '╿' }

func (r row) String() string {
	return strings.Trim(fmt.Sprintf("%.40q", r.cells[:min(len(r.cells), 12)]), "[]")
}

// A splitter cuts lines into cells: as CSV, or at spaces.
type splitter struct {
	separator rune
	// starts has the place where each column begins, if columns are aligned
	// with spaces. A cell may then be empty or have single spaces in it.
	starts []int
}

var (
	rowCount = regexp.MustCompile(`^\(\d+ rows?( affected)?\)`)
	word     = regexp.MustCompile(`\S+`)
	phrase   = regexp.MustCompile(`\S+( \S+)*`)
)

// aligned returns the splitter for the columns of the line that has the most.
func aligned(lines []string) splitter {
	s := splitter{separator: ' '}
	for _, line := range lines {
		if cells := phrase.FindAllStringIndex(line, -1); len(cells) > len(s.starts) {
			s.starts = nil
			for _, at := range cells {
				s.starts = append(s.starts, utf8.RuneCountInString(line[:at[0]]))
			}
		}
	}
	return s
}

// cut splits one line, and forgives the stray quotes that a title may have.
func (s splitter) cut(line string) []string {
	if s.separator != ' ' {
		reader := s.csv(strings.NewReader(line))
		reader.LazyQuotes = true
		cells, _ := reader.Read()
		return cells
	}
	line = plainSpaces(line)
	words := strings.Fields(line)
	if s.starts == nil || len(words) == 0 {
		return words
	}
	cells := slices.DeleteFunc(strings.Split(strings.ReplaceAll(line, "\t", "  "), "  "), func(cell string) bool { return !isFilled(cell) })
	switch {
	case len(cells) == len(s.starts):
		return cells
	case len(cells) == 1 && line[0] != ' ' && len(words) != len(s.starts): // a title or a footer
		return cells
	}
	// Some cell is empty or fills its column, so each word goes by where it ends.
	cells = make([]string, len(s.starts))
	end, counted := 0, 0
	for _, at := range word.FindAllStringIndex(line, maxIDBytes) {
		end, counted = end+utf8.RuneCountInString(line[counted:at[1]]), at[1]
		next, _ := slices.BinarySearch(s.starts, end)
		cells[max(next-1, 0)] += line[at[0]:at[1]] + " "
	}
	return cells
}

// plainSpaces mends a table that was copied from a web page.
func plainSpaces(text string) string { return strings.ReplaceAll(text, "\u00a0", " ") }

func (s splitter) csv(r io.Reader) *csv.Reader {
	reader := csv.NewReader(r)
	reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord = s.separator, -1, true
	reader.TrimLeadingSpace = s.separator != '\t' // or it would swallow empty cells
	return reader
}

// rows yields the rows of text from a line on. With comments, it leaves out all
// lines that begin with #.
func (s splitter) rows(text io.Reader, from int, comments bool) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		in := bufio.NewReaderSize(text, maxLineBytes)
		for line := 1; line < from || s.separator == ' '; line++ {
			raw, err := in.ReadSlice('\n')
			if errors.Is(err, bufio.ErrBufferFull) {
				err = errLongLine
			}
			if err != nil && err != io.EOF {
				yield(row{}, fmt.Errorf("line %d: %w", line, err))
				return
			}
			skip := line < from || comments && bytes.HasPrefix(raw, []byte("#"))
			if !skip && !yield(row{line, s.cut(string(raw))}, nil) || err == io.EOF {
				return
			}
		}
		reader := s.csv(in)
		if comments {
			reader.Comment = '#'
		}
		for cells, err := reader.Read(); !errors.Is(err, io.EOF); cells, err = reader.Read() {
			if broken, ok := errors.AsType[*csv.ParseError](err); ok {
				err = fmt.Errorf("line %d: %w; quote the whole cell, and double the quotes inside it", from-1+broken.StartLine, broken.Err)
			}
			if err != nil {
				yield(row{}, err)
				return
			}
			if line, _ := reader.FieldPos(0); !yield(row{from - 1 + line, cells}, nil) {
				return
			}
		}
	}
}

func count[T any](values []T, match func(T) bool) (n int) {
	for _, v := range values {
		if match(v) {
			n++
		}
	}
	return n
}
