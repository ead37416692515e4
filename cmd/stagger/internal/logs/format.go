package logs

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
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
	rows        bool // a line break in a quoted cell does not end a line
	inOrder     bool // a line depends on earlier ones, so one splitter must see them all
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
			case l.Text[0] == '#' || bytes.HasPrefix(l.Text, []byte("-- ")): // journalctl's "-- Boot … --"
				return heading
			case split(l.Text, cells):
				return entry
			}
			return unreadable
		}
	}}
}

var bareTimes = fixed("bare timestamps", "time", func(text []byte, cells [][]byte) bool {
	cells[0] = bytes.Trim(text, `"`)
	return true
})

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

// fileFormats yields the formats that a file with these first lines may have,
// the most telling first.
func fileFormats(head []line) iter.Seq[*format] {
	return func(yield func(*format) bool) {
		if f := w3cFormat(head); f != nil && !yield(f) {
			return
		}
		if f := jsonFormat(head); f == nil || f.share(head) < 0.5 {
			for f := range tableFormats(head) {
				if !yield(f) {
					return
				}
			}
		}
		const mostEnvelopes = 3 // such as kubectl's prefix and timestamp around a console log
		for f := range lineFormats(head, mostEnvelopes) {
			if !yield(f) {
				return
			}
		}
		yield(bareTimes)
	}
}

// lineFormats yields the formats that need no header, and so may stand in an
// envelope. An envelope comes with its content first, and then alone.
func lineFormats(head []line, envelopesLeft int) iter.Seq[*format] {
	return func(yield func(*format) bool) {
		for _, f := range slices.Concat([]*format{jsonFormat(head), logfmtFormat(head)}, envelopes, accessFormats) {
			if f == nil || f.share(head) == 0 {
				continue
			}
			if message := messageField(f); message >= 0 && envelopesLeft > 0 {
				for inner := range lineFormats(newSample(f, head).lines(message), envelopesLeft-1) {
					if !yield(wrap(f, message, inner)) {
						return
					}
				}
			}
			if !yield(f) {
				return
			}
		}
	}
}

func messageField(f *format) int {
	if slices.Contains(envelopes, f) {
		return len(f.fields) - 1
	}
	return slices.IndexFunc(f.fields, func(name string) bool { return slices.Contains(messageFields, name) })
}

// share returns the share of the lines that have the format's shape.
func (f *format) share(lines []line) float64 {
	split, cells, entries := f.newSplitter(make([]bool, len(f.fields))), make([][]byte, len(f.fields)), 0
	for _, l := range lines {
		if split(l, cells) == entry {
			entries++
		}
	}
	return float64(entries) / float64(max(len(lines), 1))
}

// detect returns the first layout that reads over a third of the first lines,
// else the one that reads the most. An access log often shares its stream with
// the server's other messages, which the envelope alone would count too.
func detect(head []line, options Options) (*layout, error) {
	if options.Pattern != nil {
		return newLayout(newSample(patternFormat(options.Pattern), head), options)
	}
	var best *layout
	var firstErr error
	most := -1
	for f := range fileFormats(head) {
		s := newSample(f, head)
		l, err := newLayout(s, options)
		if err != nil {
			if errors.As(err, new(certain)) && s.isMostly(len(s.rows)) {
				return nil, err
			}
			// A format that does not take its fields from the file is just the wrong one.
			if firstErr == nil && f.named && len(f.fields) > 1 && s.isMostly(len(s.rows)) {
				firstErr = err
			}
			continue
		}
		readable := l.readable()
		if readable > 0 && s.isMostly(readable) {
			return l, nil
		}
		if readable > most && (readable > 0 || s.lineCount == 0 && f.named) {
			best, most = l, readable
		}
	}
	switch {
	case most <= 0 && slices.ContainsFunc(head, func(l line) bool { return bytes.IndexByte(l.Text, 0) >= 0 }):
		return nil, errors.New("this is neither text nor an intact compressed file; unpack it, or save it as CSV (UTF-8)")
	case most <= 0 && firstErr != nil:
		return nil, firstErr
	case best != nil:
		return best, nil
	}
	return nil, fmt.Errorf("this is no format that stagger knows; line %d is %q\n%w", head[0].Number, excerpt(head[0].Text), errWayOut)
}

// A certain error comes from a format whose times could be read, so there is
// no use in trying another.
type certain struct{ error }

func (c certain) Unwrap() error { return c.error }
