package logs

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stagger/stagger/cmd/stagger/internal/setting"
	"github.com/stagger/stagger/cmd/stagger/internal/tables"
)

// A format splits the lines of one file.
type format interface {
	// split fills in the record if the line is an entry. The record is valid
	// until the next call.
	split(line, *record) lineKind
	source() Source
}

type lineKind int

const (
	unreadable lineKind = iota
	heading             // a title, header or comment: no event, and no fault
	entry
)

// A record is the text of the fields that matter.
type record struct{ time, client, path []byte }

// The usual names of fields, the likeliest first, as tables.Fold writes them.
const (
	timeNames = "timestamp ts time datetime timeiso8601 timelocal msec eventtime starttime startutc " +
		"edgestarttimestamp timegenerated requestedat receivedat createdat loggedat epoch unixtime when t date"
	clientNames = "deviceid device machineid machine clientip cip clienthost client clientid clientname " +
		"remoteaddr remoteip remoteaddress remotehost clientaddr clientaddress sourceip srcip ipaddress ip " +
		"xforwardedfor httpxforwardedfor downstreamremoteaddress macaddress mac member caller peer remote addr address src " +
		"hostname host node instance pod userid user source name id"
	pathNames = "path csuristem uri requesturi requestpath clientrequesturi url requesturl endpoint route"
)

// columns says which of a format's fields hold what; -1 stands for none.
type columns struct {
	names                    []string
	date, time, client, path int // date is set if the time field lacks it
}

// chooseColumns picks among the names of a file's fields. example returns a
// value of a field, to tell a time from a duration that is called one.
func chooseColumns(names []string, example func(int) []byte, options Options) (columns, error) {
	c := columns{names: names, date: -1, client: -1, path: first(usual(names, pathNames))}
	c.chooseTime(example, options.Time)
	switch {
	case c.time < 0 && options.Time != "":
		return c, missingField(setting.Time, options.Time, names)
	case c.time < 0:
		return c, setting.Errorf("no field looks like a time; name one with %s: %s", setting.Time, listFields(names))
	case options.Client == "":
		c.client = first(usual(names, clientNames))
	case options.Client != NoClient:
		if c.client = named(names, options.Client); c.client < 0 {
			return c, missingField(setting.Client, options.Client, names)
		}
	}
	return c, nil
}

func (c *columns) chooseTime(example func(int) []byte, wanted string) {
	candidates := usual(c.names, timeNames)
	if wanted != "" {
		candidates = []int{named(c.names, wanted)}
	}
	if c.time = first(candidates); wanted != "" && c.time < 0 {
		return
	}
	var times clock
	isTime := func(text []byte) bool {
		at, ok := times.parse(text)
		return ok && (wanted != "" || at.isRecent())
	}
	date := named(c.names, "date")
	// A field of any name will do, if it is the one that holds a time.
	if wanted == "" {
		for i := range c.names {
			if text := example(i); !isNumber(text) || looksLikeTime(c.names[i]) {
				candidates = append(candidates, i)
			}
		}
	}
	for _, i := range candidates {
		if isTime(example(i)) {
			c.time = i
			return
		}
		// In any language, the date stands just before the time of day.
		for _, date := range []int{date, i - 1} {
			if date >= 0 && isTime(slices.Concat(example(date), []byte(" "), example(i))) {
				c.date, c.time = date, i
				return
			}
		}
	}
}

func looksLikeTime(name string) bool {
	key := tables.Fold(name)
	return strings.Contains(key, "time") || strings.Contains(key, "epoch") || strings.Contains(key, "unix") ||
		strings.HasPrefix(key, "ts") || strings.HasSuffix(key, "at")
}

func (c columns) source(format string) Source {
	s := Source{Format: format, TimeField: c.names[c.time]}
	if c.client >= 0 {
		s.ClientField = c.names[c.client]
	}
	return s
}

// A row turns the cells of a line into a record.
type row struct {
	columns
	cells  [][]byte
	joined []byte
}

func (r *row) fill(fields *record) lineKind {
	if max(r.date, r.time, r.client) >= len(r.cells) {
		return unreadable
	}
	*fields = record{r.cell(r.time), r.cell(r.client), r.cell(r.path)}
	if r.date >= 0 {
		r.joined = append(append(append(r.joined[:0], r.cell(r.date)...), ' '), fields.time...)
		fields.time = r.joined
	}
	return entry
}

func (r *row) cell(i int) []byte {
	if i < 0 || i >= len(r.cells) {
		return nil
	}
	return r.cells[i]
}

// usual returns the fields that have one of the listed names, likeliest first.
func usual(names []string, list string) (found []int) {
	for want := range strings.FieldsSeq(list) {
		if i := named(names, want); i >= 0 {
			found = append(found, i)
		}
	}
	return found
}

// named finds a field by its exact name, else whatever its case and
// punctuation, else by the last part of a nested name.
func named(names []string, want string) int {
	if i := slices.Index(names, want); i >= 0 {
		return i
	}
	want = tables.Fold(want)
	if i := slices.IndexFunc(names, func(name string) bool { return tables.Fold(name) == want }); i >= 0 {
		return i
	}
	return slices.IndexFunc(names, func(name string) bool {
		for nested := true; nested; {
			if _, name, nested = strings.Cut(name, "."); nested && tables.Fold(name) == want {
				return true
			}
		}
		return false
	})
}

func first(indexes []int) int {
	if len(indexes) == 0 {
		return -1
	}
	return indexes[0]
}

func missingField(which setting.Name, name string, names []string) error {
	return setting.Errorf("%s %q names no field; there are %s", which, name, listFields(names))
}

func listFields(names []string) string {
	const most = 40
	quoted := make([]string, min(len(names), most))
	for i := range quoted {
		quoted[i] = fmt.Sprintf("%q", excerpt([]byte(names[i])))
	}
	if len(names) > most {
		quoted = append(quoted, "…")
	}
	return strings.Join(quoted, ", ")
}
