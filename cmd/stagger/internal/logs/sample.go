package logs

import (
	"bytes"
	"slices"
)

// A sample is a file's first lines, split by one format.
type sample struct {
	format    *format
	rows      [][][]byte // the cells of each entry
	lineCount int        // the entries, and the lines that are no headings either
}

func newSample(f *format, head []line) *sample {
	s := &sample{format: f}
	split := f.newSplitter(slices.Repeat([]bool{true}, len(f.fields)))
	cells := make([][]byte, len(f.fields))
	for _, l := range head {
		kind := split(l, cells)
		if kind != heading {
			s.lineCount++
		}
		if kind == entry {
			s.rows = append(s.rows, slices.Clone(cells))
		}
	}
	return s
}

// isMostly reports whether so many lines are enough to go by.
func (s *sample) isMostly(lines int) bool { return lines > 0 && 3*lines > s.lineCount }

// cells returns the cells of a field that are not empty.
func (s *sample) cells(field int) [][]byte {
	values := make([][]byte, 0, len(s.rows))
	for _, row := range s.rows {
		if value := fieldValue(row[field]); value != nil {
			values = append(values, value)
		}
	}
	return values
}

// lines returns the values of a field as lines of their own.
func (s *sample) lines(field int) (lines []line) {
	for i, text := range s.cells(field) {
		lines = append(lines, line{Text: text, Number: i + 1})
	}
	return lines
}

// mostly reports whether a field has values, and over half of them pass a test.
func (s *sample) mostly(field int, test func([]byte) bool) bool {
	return mostPass(spread(s.cells(field), 50), test)
}

// mostPass reports whether over half of the items pass a test.
func mostPass[T any](items []T, test func(T) bool) bool {
	return 2*len(slices.DeleteFunc(slices.Clone(items), test)) < len(items)
}

// clients returns how many clients a field would tell apart.
func (s *sample) clients(field int) int {
	names := s.cells(field)
	for i, name := range names {
		names[i] = clientName(name)
	}
	slices.SortFunc(names, bytes.Compare)
	return len(slices.CompactFunc(names, bytes.Equal))
}

// spread returns up to n of the items, evenly spaced.
func spread[T any](items []T, n int) []T {
	if len(items) <= n {
		return items
	}
	picked := make([]T, n)
	for i := range picked {
		picked[i] = items[(2*i+1)*len(items)/(2*n)]
	}
	return picked
}
