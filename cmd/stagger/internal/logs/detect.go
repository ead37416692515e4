package logs

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
)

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
			// A message may start with key=value, and yet have its address in the words that follow.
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

// detect returns the first layout that reads over a third of the first lines,
// else the one that reads the most. An access log often shares its stream with
// the server's other messages, which the envelope alone would count too.
func detect(head []line, options Options) (*layout, error) {
	if options.Pattern != nil {
		return newLayout(newSample(patternFormat(options.Pattern), head), options)
	}
	var best *layout
	var firstErr error
	var doubts []error // about a table of numbers that is read as text
	most := -1
	for f := range fileFormats(head) {
		s := newSample(f, head)
		l, err := newLayout(s, options)
		switch fits := s.isMostly(len(s.rows)); {
		case errors.Is(err, errNoSeries):
			doubts = l.warnings
		case fits && errors.As(err, new(certain)):
			return nil, err
		case fits && f.isTheFilesOwn():
			firstErr = cmp.Or(firstErr, err)
		}
		if err != nil {
			continue
		}
		if f.freeText {
			l.warnings = append(l.warnings, doubts...)
		}
		readable := len(l.timed)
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
	if most > 0 || best != nil && firstErr == nil && !isBinary(head) {
		return best, nil
	}
	return nil, refusal(head, firstErr)
}

// isTheFilesOwn reports whether the format took all its fields from the file.
// Any other that fails is just the wrong one, and its error would mislead.
func (f *format) isTheFilesOwn() bool {
	return f.named && !f.onlySeries && f.outerFields == 0 && len(f.fields) > 1
}

// refusal says why no format fits. The cause is that of the likeliest, if any.
func refusal(head []line, cause error) error {
	switch {
	case isBinary(head):
		return errors.New("this is neither text nor an intact compressed file; unpack it, or save it as CSV (UTF-8)")
	case cause != nil:
		return cause
	case isMostlyJSON(head):
		return errors.New("this is JSON with other text above it, or of a shape that stagger does not know; pick out one object a line with jq -c")
	}
	return fmt.Errorf("its lines have no date and time that stagger knows; line %d is %q\n%w", head[0].Number, excerpt(head[0].Text), errWayOut)
}

func isBinary(head []line) bool {
	return slices.ContainsFunc(head, func(l line) bool { return bytes.IndexByte(l.Text, 0) >= 0 })
}

// A certain error comes from a format whose times could be read, so there is
// no use in trying another.
type certain struct{ error }

func (c certain) Unwrap() error { return c.error }
