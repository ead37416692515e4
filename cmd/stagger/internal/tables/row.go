package tables

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// A Row is a line and its cells.
type Row struct {
	Line
	Cells [][]byte
	// Misquoted is set if a quoted cell does not end with its quote, so that
	// the cells are a guess.
	Misquoted bool
}

// Cell returns a cell without its padding, or "" if the row has no such cell.
func (r Row) Cell(i int) string {
	if i < 0 || i >= len(r.Cells) {
		return ""
	}
	return string(bytes.TrimSpace(r.Cells[i]))
}

// Find returns the places of the cells that pass a test.
func (r Row) Find(test func(cell string) bool) (places []int) {
	for i := range r.Cells {
		if cell := r.Cell(i); cell != "" && test(cell) {
			places = append(places, i)
		}
	}
	return places
}

// First returns the place of the first cell that is not empty, or -1.
func (r Row) First() int { return slices.IndexFunc(r.Cells, isFilled) }

// Filled returns how many cells are not empty.
func (r Row) Filled() int { return count(r.Cells, isFilled) }

func isFilled(cell []byte) bool { return len(bytes.TrimSpace(cell)) > 0 }

// IsTotal reports whether the row is a spreadsheet's sum of those above it.
func (r Row) IsTotal() bool {
	label := r.Cell(r.First())
	return strings.EqualFold(label, "total") || strings.EqualFold(label, "grand total")
}

// String quotes the first cells, for a message.
func (r Row) String() string {
	return strings.Trim(fmt.Sprintf("%.40q", r.Cells[:min(len(r.Cells), 12)]), "[]")
}

var rowCount = regexp.MustCompile(`^\(\d+ rows?( affected)?\)`)

// isDecoration reports whether the row is empty, a drawn line, a Markdown
// fence, a comment, Excel's "sep=;" or a database's count of rows. A cell such
// as #1 beside others is a value.
func (r Row) isDecoration() bool {
	if !slices.ContainsFunc(r.Cells, func(cell []byte) bool { return len(bytes.TrimLeftFunc(cell, isDrawing)) > 0 }) {
		return true
	}
	starts := func(prefix string) bool { return bytes.HasPrefix(r.Cells[0], []byte(prefix)) }
	return starts("```") || starts("sep=") || starts("# ") || starts("#") && r.Filled() == 1 || starts("(") && rowCount.Match(r.Text)
}

// isDrawing reports whether r can be part of a drawn line, in ASCII or in Unicode's box characters.
func isDrawing(r rune) bool {
	return unicode.IsSpace(r) || strings.ContainsRune(",;|-=+:", r) || '─' <= r && r <= '╿'
}

func count[T any](values []T, match func(T) bool) (n int) {
	for _, v := range values {
		if match(v) {
			n++
		}
	}
	return n
}
