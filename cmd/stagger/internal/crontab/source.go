package crontab

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stagger/stagger/internal/units"
)

// A source is the text of a file, prepared for the parsers. An offset in it is
// also one in the file.
type source struct {
	text       string
	lineStarts []int
	schedules  map[int]int // for each line with a schedule or its key, the line of the schedule
}

// A lazyRegexp is compiled on first use. This package's take a millisecond, which
// every start of "stagger run" would otherwise pay.
type lazyRegexp func() *regexp.Regexp

func lazy(pattern string) lazyRegexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

const byteOrderMark = "\ufeff"

func newSource(content string) *source {
	// YAML would count the last three as line ends, where editors and git do not.
	text := content
	if slices.ContainsFunc([]string{"\r", "\u0085", "\u2028", "\u2029"}, func(end string) bool { return strings.Contains(content, end) }) {
		text = strings.NewReplacer("\r\n", "\r\n", "\r", "\n", "\u0085", "  ", "\u2028", "   ", "\u2029", "   ").Replace(content)
	}
	s := &source{text: text, schedules: map[int]int{}}
	at := len(text) - len(strings.TrimPrefix(text, byteOrderMark))
	for line := range strings.Lines(text[at:]) {
		s.lineStarts = append(s.lineStarts, at)
		at += len(line)
	}
	s.lineStarts = append(s.lineStarts, at)
	return s
}

// lines yields each line's number, from 1, and its text without the line end.
func (s *source) lines(yield func(int, string) bool) {
	for n := 1; n < len(s.lineStarts); n++ {
		if !yield(n, s.line(n)) {
			return
		}
	}
}

func (s *source) line(n int) string { return strings.TrimRight(s.between(n, n+1), "\r\n") }

// between returns the text from the start of one line to the start of another.
func (s *source) between(first, end int) string { return s.text[s.start(first):s.start(end)] }

func (s *source) start(line int) int { return s.lineStarts[min(line, len(s.lineStarts))-1] }

func (s *source) lineOf(offset int) int {
	line, _ := slices.BinarySearch(s.lineStarts, offset+1)
	return line
}

func isComment(line string) bool {
	line = strings.TrimSpace(line)
	return strings.HasPrefix(line, "#") || strings.HasPrefix(line, "//") || strings.HasPrefix(line, ";")
}

// commentStart returns where the comment in a line begins, or -1.
func commentStart(line string) int {
	if isComment(line) {
		return 0
	}
	for at := 0; at < len(line); at++ {
		switch rest := line[at+1:]; line[at] {
		case '"', '\'', '`':
			at += 1 + strings.IndexByte(rest, line[at]) // nowhere, if it is not closed
		case ' ', '\t':
			if strings.HasPrefix(rest, "#") || strings.HasPrefix(rest, "//") {
				return at
			}
		}
	}
	return -1
}

// marks are what the stagger: comments say about a job.
type marks struct {
	pinned string // the reason
	busy   time.Duration
}

const keepMark = "stagger:keep"

var busyMark = lazy(`stagger:busy\b[ \t:=]*([\w.]*\w)?`)

// readMarks takes in the comments on a line and on those just above it. One on the
// line of another schedule is for that schedule.
func (c *candidate) readMarks(s *source, line int) {
	first := line
	for first > 1 && isComment(s.line(first-1)) {
		first--
	}
	if first == line && line > 1 && s.schedules[line-1] == 0 {
		first--
	}
	for n := first; n <= line; n++ {
		_, text, _ := strings.Cut(strings.Replace(s.line(n), "//", "#", 1), "#")
		if strings.Contains(text, keepMark) {
			c.pinned = keepMark
		}
		if match := busyMark().FindStringSubmatch(text); match != nil {
			busy, err := units.ParseDuration(match[1])
			if err != nil || busy <= 0 {
				c.skip = skip{"stagger:busy takes a run time, such as 90s, 20m or 3h", inBrokenFile}
			}
			c.busy = busy
		}
	}
}
