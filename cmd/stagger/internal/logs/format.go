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
	freeText    bool // the fields inside the envelopes are picked out of prose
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
			case isComment(l.Text):
				return heading
			case split(l.Text, cells):
				return entry
			}
			return unreadable
		}
	}}
}

// isComment also holds for journalctl's "-- Boot … --".
func isComment(text []byte) bool { return text[0] == '#' || bytes.HasPrefix(text, []byte("-- ")) }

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
		if f := jsonFormat(head); f == nil || 2*len(f.entries(head)) < len(head) {
			for f := range tableFormats(head) {
				if !yield(f) {
					return
				}
			}
		}
		const mostEnvelopes = 3 // such as kubectl's prefix and timestamp around a console log
		for f := range lineFormats(head, mostEnvelopes) {
			// Keys in an envelope may be only a part of a sentence that has the address.
			if f.outerFields > 0 && !f.freeText && f.callers() == nil {
				if text := textFormat(f.entries(head)); slices.Contains(text.fields, "address") {
					f = wrap(f, wholeLine, text)
				}
			}
			if !yield(f) {
				return
			}
		}
		// JSON of an unknown shape is more likely a graph than a log.
		if prefix := prefixFormat(head); !isMostlyJSON(prefix.entries(head)) {
			yield(wrap(prefix, textField, textFormat(prefix.entries(head))))
		}
	}
}

// lineFormats yields the formats that need no header, and so may stand in an
// envelope. What an envelope holds comes before the envelope alone.
func lineFormats(head []line, envelopesLeft int) iter.Seq[*format] {
	return func(yield func(*format) bool) {
		prefix := prefixFormat(head)
		for _, f := range slices.Concat([]*format{jsonFormat(head), logfmtFormat(head), prefix}, accessFormats) {
			if f == nil || len(f.entries(head)) == 0 {
				continue
			}
			if message := messageField(f); message >= 0 && envelopesLeft > 0 {
				messages := newSample(f, head).lines(message)
				for inner := range lineFormats(messages, envelopesLeft-1) {
					if !yield(wrap(f, message, inner)) {
						return
					}
				}
				if text := textFormat(messages); f != prefix && text.hasNames() && !yield(wrap(f, message, text)) {
					return
				}
			}
			if f != prefix && !yield(f) {
				return
			}
		}
	}
}

// dropRare takes the name from those of the fields that under a share of the
// entries have, so that nothing chooses them.
func (f *format) dropRare(head []line, share float64, fields ...int) {
	s := newSample(f, head)
	for _, i := range fields {
		if n := len(s.cells(i)); n == 0 || float64(n) < share*float64(len(s.rows)) {
			f.fields[i] = ""
		}
	}
}

func (f *format) hasNames() bool { return strings.Join(f.fields, "") != "" }

// entries returns the lines that have the format's shape.
func (f *format) entries(lines []line) []line {
	split, cells := f.newSplitter(make([]bool, len(f.fields))), make([][]byte, len(f.fields))
	return slices.DeleteFunc(slices.Clone(lines), func(l line) bool { return split(l, cells) != entry })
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
			if firstErr == nil && f.named && !f.onlySeries && f.outerFields == 0 && len(f.fields) > 1 && s.isMostly(len(s.rows)) {
				firstErr = err
			}
			continue
		}
		readable := l.readable()
		if readable > 0 && s.isMostly(readable) {
			return l, nil
		}
		// Among stack traces only one line in 20 may have a time, but a date in a title makes no log.
		if f.freeText && 20*readable < s.lineCount {
			continue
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
	case best == nil && isMostlyJSON(head):
		return nil, errors.New("this is JSON with other text above it, or of a shape that stagger does not know; pick out one object a line with jq -c")
	case best != nil:
		return best, nil
	}
	return nil, fmt.Errorf("its lines have no date and time that stagger knows; line %d is %q\n%w", head[0].Number, excerpt(head[0].Text), errWayOut)
}

// A certain error comes from a format whose times could be read, so there is
// no use in trying another.
type certain struct{ error }

func (c certain) Unwrap() error { return c.error }
