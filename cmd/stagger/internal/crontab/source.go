package crontab

import (
	"slices"
	"strings"
)

// A source is the text of a file, prepared for the parsers. An offset in it is
// also one in the file.
type source struct {
	text       string
	lineStarts []int
	marks      map[int]bool // the lines with a stagger:keep; true if it also pins the next line
}

const byteOrderMark = "\ufeff"

func newSource(content string) *source {
	// YAML would count the last three as line ends, where editors and git do not.
	text := strings.NewReplacer("\r\n", "\r\n", "\r", "\n", "\u0085", "  ", "\u2028", "   ", "\u2029", "   ").Replace(content)
	s := &source{text: text, marks: map[int]bool{}}
	at := len(text) - len(strings.TrimPrefix(text, byteOrderMark))
	for line := range strings.Lines(text[at:]) {
		s.lineStarts = append(s.lineStarts, at)
		at += len(line)
		if _, comment, _ := strings.Cut(line, "#"); strings.Contains(comment, keepMark) {
			s.marks[len(s.lineStarts)] = true
		}
	}
	s.lineStarts = append(s.lineStarts, at)
	return s
}

// lines yields each line's number, from 1, and its text without the line end.
func (s *source) lines(yield func(int, string) bool) {
	for n := 1; n < len(s.lineStarts); n++ {
		if !yield(n, strings.TrimRight(s.between(n, n+1), "\r\n")) {
			return
		}
	}
}

// between returns the text from the start of one line to the start of another.
func (s *source) between(first, end int) string { return s.text[s.start(first):s.start(end)] }

func (s *source) start(line int) int { return s.lineStarts[min(line, len(s.lineStarts))-1] }

func (s *source) lineOf(offset int) int {
	line, _ := slices.BinarySearch(s.lineStarts, offset+1)
	return line
}

// marked reports whether stagger:keep stands on a line or on the one above.
func (s *source) marked(line int) bool {
	_, here := s.marks[line]
	return here || s.marks[line-1]
}

// useMark notes that a line has a schedule. A mark on it is then for that
// schedule, and not for one on the next line.
func (s *source) useMark(line int) {
	if s.marks[line] {
		s.marks[line] = false
	}
}
