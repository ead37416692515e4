// Package logs reads the files that analyze is given: access logs, as servers
// and spreadsheets write them, and exports of graphs.
//
// A file is decompressed (open.go) and cut into blocks of lines. Its first
// lines decide its format (detect.go), which of its fields hold what (fields.go),
// and whether it is a log or a series (series.go). The blocks of a log are then
// parsed side by side (requests.go), and those of a series in turn (samples.go).
//
// A format has code of its own only if it shows more than any text does, which
// is a first timestamp (prefix.go), an address and a path (text.go).
// docs/formats.md has the rules in words.
package logs

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/series"
	"github.com/stagger/stagger/cmd/stagger/internal/setting"
	"github.com/stagger/stagger/cmd/stagger/internal/tables"
	"github.com/stagger/stagger/cmd/stagger/internal/traffic"
)

// NoClient is the Options.Client that leaves clients unnamed.
const NoClient = "none"

// Options say what a Reader cannot find out for itself. All may be left out.
type Options struct {
	Time, Client string         // names of fields
	By           string         // a field to group a log by, or a label to sum series by
	Value        string         // the column that makes the file a series
	Pattern      *regexp.Regexp // with named groups for fields
	DateOrder    DateOrder
}

// An Input is what the files held: a log or series, never both.
type Input struct {
	Log    *traffic.Log
	Series *traffic.SeriesSet
	// Stretches is Series, and after it any other stretches of time that lie far from it.
	Stretches []*traffic.SeriesSet
	Sources   []Source

	Skipped      int // lines that could not be read
	FirstSkipped Line
	// Warnings are what else the user should know. They may name a setting.
	Warnings []error
}

// Zoneless reports whether no file's times name a zone.
func (in *Input) Zoneless() bool {
	return !slices.ContainsFunc(in.Sources, func(s Source) bool { return !s.Zoneless })
}

// A Source says how one file was understood. A field that it lacks is empty.
type Source struct {
	Name, Format string

	TimeField     string
	DurationField string // was taken off the time, to get the request's start
	ClientField   string

	// Zoneless is set if the times name no zone. They are kept as if in UTC.
	Zoneless bool
	// WholeMinutes is set for a log whose times have no seconds. Each of its
	// requests gets a random second, or every minute would look like a herd.
	WholeMinutes bool
}

// A Line is a place in a file, and the start of the text there.
type Line struct {
	File   string
	Number int
	Text   string
}

// A Reader gathers any number of files, each in its own format, into one Input.
type Reader struct {
	options  Options
	input    Input
	requests *traffic.Builder
	samples  *series.Builder
	calendar calendar
	dates    dateVotes
	lines    int // of all files so far
	maxLines int
}

// maxLines keeps the process near 2 GB.
const maxLines = 120_000_000

// NewReader returns a Reader that has read nothing yet.
func NewReader(options Options) *Reader {
	return &Reader{
		options: options, requests: traffic.NewBuilder(), samples: series.NewBuilder(),
		calendar: calendar{order: options.DateOrder}, maxLines: maxLines,
	}
}

// Read adds one file, plain or compressed. It fails if most of the file's
// lines cannot be read.
func (r *Reader) Read(name string, in io.Reader) error {
	err := r.read(name, in)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the file is cut short; to analyze what there is of a compressed one, pipe it in through zcat or the like")
	}
	if err == nil && r.requests.Len() > 0 && r.samples.Len() > 0 {
		err = errors.New("one of the files so far is a log and another a series; analyze them apart")
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// Input returns all that was read, and ends the Reader's use. It fails if that
// is nothing, or if the dates leave open which number is the day.
func (r *Reader) Input() (*Input, error) {
	monthFirst, err := r.dates.settle(r.options.DateOrder)
	if err != nil {
		return nil, err
	}
	if err := r.checkZones(); err != nil {
		return nil, err
	}
	input := r.input // a copy, so that the builders can be collected
	switch {
	case r.samples.Len() > 0:
		sets, warnings, err := r.samples.Sets(monthFirst, r.options.By)
		if err != nil {
			return nil, err
		}
		input.Series, input.Stretches, input.Warnings = sets[0], sets, append(input.Warnings, warnings...)
		return &input, nil
	case r.requests.Len() == 0:
		return nil, errors.New("the log holds no requests")
	}
	if unnamed := r.requests.Unnamed(); unnamed > 0 {
		input.Warnings = append(input.Warnings, fmt.Errorf("the log has too many clients to keep every name, so %d later requests count as naming none", unnamed))
	}
	build := r.requests.Log
	if monthFirst {
		build = r.requests.ShiftedLog
	}
	input.Log = build()
	return &input, nil
}

// checkZones guards against putting two files hours apart. Times without a zone
// are kept as UTC, which beside times with one is likely right only on a machine
// that keeps UTC.
func (r *Reader) checkZones() error {
	i := slices.IndexFunc(r.input.Sources, func(s Source) bool { return s.Zoneless })
	if i < 0 || r.input.Zoneless() {
		return nil
	}
	name := r.input.Sources[i].Name
	if _, east := time.Now().Zone(); east != 0 {
		return fmt.Errorf("the times of %s name no zone and those of another file do, so they could be hours apart; analyze the files apart, or set TZ=UTC if its times are in UTC", name)
	}
	r.warn(fmt.Errorf("the times of %s name no zone, and count as UTC; if they are in another, analyze that file apart", name))
	return nil
}

func (r *Reader) read(name string, in io.Reader) error {
	text, closer, err := open(in)
	if err != nil {
		return err
	}
	defer closer.Close()
	start, err := text.Peek(text.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	lines := tables.NewLines(text, start)
	if isJSONDocument(start) {
		if api := series.APIOf(start); api != nil {
			return r.readAnswer(name, api, text)
		}
		if holdsEvents(start) {
			lines = tables.NewLines(newJSONDocument(text, start), nil)
		}
	}
	return (&file{Reader: r, name: name, blocks: lines}).read()
}

func (r *Reader) readAnswer(name string, api *series.API, text io.Reader) error {
	r.input.Sources = append(r.input.Sources, Source{Name: name, Format: api.Name})
	var c clock
	return r.samples.ReadAnswer(api, text, r.options.Value, func(stamp []byte) (int64, bool) {
		at, ok := c.parse(stamp)
		return at.latest() / 1000, ok
	})
}

// warn adds a warning, unless an earlier file gave the same.
func (r *Reader) warn(warning error) {
	if !slices.ContainsFunc(r.input.Warnings, func(other error) bool { return other.Error() == warning.Error() }) {
		r.input.Warnings = append(r.input.Warnings, warning)
	}
}

// A file is the state of reading one that is made of lines.
type file struct {
	*Reader
	name   string
	blocks *tables.Lines
	layout *layout
	tally
}

// A tally counts what became of lines.
type tally struct {
	entries      int
	faults       int // lines that should have been entries
	skipped      int // the faults, and messages of another kind
	firstSkipped Line
}

func (t *tally) skip(l line, kind lineKind) {
	if kind == heading {
		return
	}
	if t.skipped++; t.skipped == 1 {
		t.firstSkipped = Line{Number: l.Number, Text: excerpt(l.Text)}
	}
	if kind != otherMessage {
		t.faults++
	}
}

func (t *tally) add(later tally) {
	if t.skipped == 0 {
		t.firstSkipped = later.firstSkipped
	}
	t.entries, t.faults, t.skipped = t.entries+later.entries, t.faults+later.faults, t.skipped+later.skipped
}

func (f *file) read() error {
	head, err := f.blocks.Head()
	if err != nil || len(head) == 0 {
		return err
	}
	if f.layout, err = detect(head, f.options); err != nil {
		return err
	}
	if err := f.calendar.learn(f.layout.stamps); err != nil {
		return err
	}
	f.blocks.Rows = f.layout.format.rows
	for _, warning := range f.layout.warnings {
		f.warn(warning)
	}
	if f.layout.values != nil {
		err = f.readSamples()
	} else {
		err = f.readRequests()
	}
	if err != nil {
		return err
	}
	if f.faults > f.entries || f.entries == 0 && f.skipped > 0 {
		return f.unreadable()
	}
	if f.input.Skipped == 0 && f.skipped > 0 {
		f.input.FirstSkipped = f.firstSkipped
		f.input.FirstSkipped.File = f.name
	}
	f.input.Skipped += f.skipped
	f.input.Sources = append(f.input.Sources, f.layout.source(f.name))
	f.lines += f.blocks.Count()
	return nil
}

// goOn returns an error if the lines so far are too many, or so seldom
// readable that the user need not wait for the end of the file.
func (f *file) goOn() error {
	if f.lines+f.blocks.Count() > f.maxLines {
		return fmt.Errorf("there are over %d million lines, the limit; analyze a shorter stretch of time", f.maxLines/1e6)
	}
	if f.faults > 50_000 && f.faults > 20*f.entries {
		return f.unreadable()
	}
	return nil
}

func (f *file) unreadable() error {
	return fmt.Errorf("%d of %d lines cannot be read as %s; the first is line %d: %q\n%w",
		f.skipped, f.skipped+f.entries, f.layout.format.name, f.firstSkipped.Number, f.firstSkipped.Text, errWayOut)
}

var errWayOut = setting.Errorf(`name the field that holds the time with %s, or describe a line with %s, such as '^(?P<time>\S+ \S+) (?P<client>\S+)'`, setting.Time, setting.Pattern)

// excerpt returns as much of a line as a message has room for.
func excerpt(line []byte) string {
	const room = 160
	if len(line) > room {
		return strings.ToValidUTF8(string(line[:room]), "") + "…"
	}
	return string(bytes.TrimSpace(line))
}
