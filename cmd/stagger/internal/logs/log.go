// Package logs reads access logs, in the formats that servers and spreadsheets
// write, into events: a time, a client and a path.
package logs

import (
	"bytes"
	"hash/crc32"
	"net/netip"
	"slices"
	"strings"
)

// An Event is one request.
type Event struct {
	Micro  int64  // microseconds since the Unix epoch
	Client uint32 // a number of Log.Clients, or 0 if the line names none
	Path   uint32 // a key for Log.Path
}

// A Log is the events of one or more files, in the order they were read.
type Log struct {
	Events  []Event
	Clients Names
	Sources []Source

	Skipped      int // lines that could not be read
	FirstSkipped Line
	NoSeconds    bool // a file's times end at the minute, as spreadsheets save them by default

	paths    []pathSlot
	checksum *crc32.Table
}

// A Source says how one file was understood.
type Source struct {
	Name          string
	Format        string
	TimeField     string
	ClientField   string // empty if there is none
	WorkloadField string
	ValueField    string
}

// A Line is a place in a file, and the start of the text there.
type Line struct {
	File   string
	Number int
	Text   string
}

// A pathSlot remembers the path that holds the majority among those that hash
// to it. Only frequent paths are ever shown, so a log full of unique ones
// need not cost memory.
type pathSlot struct {
	key   uint32
	votes uint32
	text  []byte
}

const (
	pathSlots = 1 << 12
	maxName   = 256 // bytes kept of a client's name or a path
)

// New returns an empty log.
func New() *Log {
	return &Log{
		Clients:  newNames(),
		paths:    make([]pathSlot, pathSlots),
		checksum: crc32.MakeTable(crc32.Castagnoli),
	}
}

// Add appends one event. It keeps neither slice.
func (l *Log) Add(micro int64, client, path []byte) {
	if len(l.Events) == cap(l.Events) {
		// Doubling copies a third as much as append would.
		l.Events = slices.Grow(l.Events, max(len(l.Events), 1024))
	}
	l.Events = append(l.Events, Event{micro, l.Clients.number(client), l.addPath(path)})
}

// Path returns the path that an event's key stands for, without its query.
// It is empty if the event had none, or if the path was too rare to keep.
func (l *Log) Path(key uint32) string {
	if slot := l.paths[key%pathSlots]; slot.key == key {
		return string(slot.text)
	}
	return ""
}

func (l *Log) addPath(path []byte) uint32 {
	if len(path) == 0 {
		return 0
	}
	path = path[:min(len(path), maxName)]
	if query := bytes.IndexByte(path, '?'); query >= 0 {
		path = path[:query] // it may hold keys, and differs between members
	}
	key := crc32.Checksum(path, l.checksum)
	switch slot := &l.paths[key%pathSlots]; {
	case slot.key == key:
		slot.votes++
	case slot.votes > 0:
		slot.votes--
	default:
		slot.key, slot.text = key, append(slot.text[:0], path...)
	}
	return key
}

// clientName drops what varies between one client's requests: a port, and the
// proxies that follow it in X-Forwarded-For.
func clientName(field []byte) []byte {
	field = bytes.TrimSpace(field)
	if len(field) == 0 || string(field) == "-" {
		return nil
	}
	if first, _, listed := cut(field, ','); listed && isAddress(first) {
		field = first
	}
	if bytes.IndexByte(field, ':') < 1 {
		return field
	}
	switch colon := bytes.LastIndexByte(field, ':'); {
	case field[0] == '[' && field[colon-1] == ']':
		return field[1 : colon-1]
	case bytes.IndexByte(field, ':') == colon && isAddress(field[:colon]):
		return field[:colon]
	}
	return field
}

func isAddress(text []byte) bool {
	_, err := netip.ParseAddr(string(text))
	return err == nil
}

// excerpt returns as much of a line as a message has room for.
func excerpt(line []byte) string {
	const room = 160
	if len(line) > room {
		return strings.ToValidUTF8(string(line[:room]), "") + "…"
	}
	return string(line)
}
