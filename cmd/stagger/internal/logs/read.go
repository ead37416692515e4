package logs

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/stagger/stagger/cmd/stagger/internal/setting"
	"github.com/stagger/stagger/cmd/stagger/internal/tables"
)

// NoClient is the Options.Client that leaves clients unnamed.
const NoClient = "none"

// Options say what a Reader cannot find out for itself. All may be left out.
type Options struct {
	Time, Client string // names of fields
	By, Value    string
	Pattern      *regexp.Regexp // with named groups for fields
	DateOrder    DateOrder
}

// A Reader gathers any number of files, each in its own format, into one Log.
type Reader struct {
	options Options
	log     *Log
	dates   dateVotes
}

// NewReader returns a Reader that has read nothing yet.
func NewReader(options Options) *Reader {
	return &Reader{options: options, log: New(), dates: dateVotes{order: options.DateOrder}}
}

// Read adds the events of one file, plain or gzipped. It fails if most of the
// file's lines cannot be read.
func (r *Reader) Read(name string, in io.Reader) error {
	if err := r.read(name, in); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// Log returns all that was read. It fails if that is nothing, or if the dates
// leave open which number is the day.
func (r *Reader) Log() (*Log, error) {
	if len(r.log.Events) == 0 {
		return nil, errors.New("the log holds no requests")
	}
	if areSerialDates(r.log.Events) {
		return nil, errors.New("the times look like a spreadsheet's day numbers, such as 45364.41672; format the column as date and time, and export it again")
	}
	return r.log, r.dates.settle(r.log.Events)
}

func (r *Reader) read(name string, in io.Reader) error {
	lines, err := newLineReader(in)
	if err != nil {
		return err
	}
	head := lines.head()
	if len(head) == 0 {
		return failure(lines.err)
	}
	format, err := detect(head, r.options)
	if err != nil {
		return errors.Join(failure(lines.err), err)
	}

	firstTime := cmp.Or(timesOf(format, head)...)
	// Six digits of an epoch time put hours of requests into one second.
	if len(firstTime) <= len("1.71034E+12") && tables.Rounded(firstTime) {
		return fmt.Errorf("the time %q is a long number that a spreadsheet has rounded; format the column as text and export it again", firstTime)
	}

	f := file{Reader: r, name: name, format: format}
	for _, l := range head {
		f.add(l)
	}
	for l, ok := lines.next(); ok && !f.hopeless(); l, ok = lines.next() {
		f.add(l)
	}
	if err := failure(lines.err); err != nil {
		return err
	}
	source := format.source()
	if f.skipped > f.events {
		return fmt.Errorf("%d of %d lines cannot be read as %s; the first is line %d: %q\n%w",
			f.skipped, f.skipped+f.events, source.Format, f.firstSkipped.Number, f.firstSkipped.Text, errWayOut)
	}
	if r.log.Skipped == 0 {
		r.log.FirstSkipped = f.firstSkipped
	}
	r.log.Skipped += f.skipped
	source.Name = name
	r.log.NoSeconds = r.log.NoSeconds || strings.Count(firstTime, ":") == 1
	r.log.Sources = append(r.log.Sources, source)
	return nil
}

// A file is the state of reading one.
type file struct {
	*Reader
	name   string
	format format
	clock  clock
	fields record // kept here so that it is allocated once

	events, skipped int
	firstSkipped    Line
}

func (f *file) add(l line) {
	fields := &f.fields
	switch f.format.split(l, fields) {
	case heading:
		return
	case entry:
		if at, ok := f.clock.parse(fields.time); ok && !l.tooLong {
			f.events++
			f.log.Add(f.dates.vote(at, fields.time, len(f.log.Events)), clientName(fields.client), fields.path)
			return
		}
	}
	if f.skipped++; f.skipped == 1 {
		f.firstSkipped = Line{f.name, l.number, excerpt(l.text)}
	}
}

// hopeless spares the user the wait for the end of a large file of the wrong
// kind.
func (f *file) hopeless() bool { return f.skipped > 50_000 && f.skipped > 20*f.events }

var errWayOut = setting.Errorf(`name the field that holds the time with %s, or describe a line with %s, such as '^(?P<time>\S+ \S+) (?P<client>\S+)'`, setting.Time, setting.Pattern)

// detect returns the format that reads the most of a file's first lines.
func detect(head []line, options Options) (format, error) {
	finders := []func([]line, Options) (format, error){findW3C, findJSON, findCommon, findTable, findBare}
	if options.Pattern != nil {
		finders = append(finders[:0], findPattern)
	}
	var best format
	var bestErr error
	most := -1
	for _, find := range finders {
		f, err := find(head, options)
		if bestErr == nil {
			bestErr = err
		}
		if f == nil {
			continue
		}
		if n := readable(f, head); n > most {
			best, most = f, n
		}
	}
	switch {
	case most > 0:
		return best, nil
	case slices.ContainsFunc(head, func(l line) bool { return bytes.IndexByte(l.text, 0) >= 0 }):
		return nil, errors.New("this is neither text nor gzip; unpack it, or save it as CSV (UTF-8)")
	case isJSONDocument(head):
		return nil, errors.New("this JSON is not one object a line; pipe it in through jq -c, or jq -c '.[]' for an array")
	case bestErr != nil:
		return nil, bestErr
	case best != nil:
		return best, nil
	}
	return nil, fmt.Errorf("this is no format that stagger knows; line %d is %q\n%w", head[0].number, excerpt(head[0].text), errWayOut)
}

func readable(f format, lines []line) int { return len(timesOf(f, lines)) }

// timesOf returns the times, as written, of the lines that can be read.
func timesOf(f format, lines []line) (times []string) {
	var c clock
	for _, l := range lines {
		var fields record
		if f.split(l, &fields) != entry {
			continue
		}
		if _, ok := c.parse(fields.time); ok {
			times = append(times, string(fields.time))
		}
	}
	return times
}
