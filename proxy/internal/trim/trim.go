// Package trim cuts JSON down to some of its fields.
package trim

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/tidwall/gjson"
)

// Fields are the members of an object to keep, each with what to keep of its
// value. Nil keeps all of it.
type Fields map[string]Fields

// FieldsOf reads paths such as Departure.Product.line, which pass through arrays.
func FieldsOf(paths []string) Fields {
	all := Fields{}
	for _, path := range paths {
		all.add(strings.Split(path, "."))
	}
	return all
}

func (f Fields) add(path []string) {
	inner, known := f[path[0]]
	switch {
	case len(path) == 1:
		f[path[0]] = nil
	case !known:
		f[path[0]] = Fields{}
		f[path[0]].add(path[1:])
	case inner != nil:
		inner.add(path[1:])
	}
}

// Covers reports whether all of a path's value is kept.
func (f Fields) Covers(path string) bool {
	name, rest, _ := strings.Cut(path, ".")
	inner, kept := f[name]
	return kept && (inner == nil || inner.Covers(rest))
}

// Path returns a path such as Origin.time as package gjson takes it.
func Path(path string) string { return strings.ReplaceAll(gjson.Escape(path), `\.`, ".") }

// Why a text cannot be trimmed.
var (
	ErrNotJSON = errors.New("the text is not JSON")
	ErrNoField = errors.New("the text has none of the fields")
)

// Apply returns text with only the fields, in their order and spelling and with
// no space between. Several values come out one to a line. An empty array counts
// as having the fields that its elements would have.
func (f Fields) Apply(text []byte) ([]byte, error) {
	var t trimmer
	for d := json.NewDecoder(bytes.NewReader(text)); ; {
		var value json.RawMessage
		switch err := d.Decode(&value); {
		case err == io.EOF && t.found:
			return bytes.Clone(t.out.Bytes()), nil
		case err == io.EOF:
			return nil, ErrNoField
		case err != nil:
			return nil, ErrNotJSON
		}
		if t.out.Len() > 0 {
			t.out.WriteByte('\n')
		}
		t.value(gjson.ParseBytes(value), f, 0)
	}
}

// A trimmer copies values that are known to be valid.
type trimmer struct {
	out   bytes.Buffer
	found bool
}

// maxDepth is the nesting below which all is kept. Each level is scanned anew, so
// thousands of them would take quadratic time.
const maxDepth = 32

func (t *trimmer) value(v gjson.Result, keep Fields, depth int) {
	switch {
	case keep == nil || depth == maxDepth:
		t.found = true
		_ = json.Compact(&t.out, []byte(v.Raw))
	case v.IsObject():
		t.object(v, keep, depth)
	case v.IsArray():
		t.array(v, keep, depth)
	default: // such as null, where an object might have been
		t.out.WriteString(v.Raw)
	}
}

func (t *trimmer) object(v gjson.Result, keep Fields, depth int) {
	t.out.WriteByte('{')
	separator := ""
	for name, member := range v.ForEach {
		if inner, wanted := keep[name.Str]; wanted {
			t.out.WriteString(separator)
			t.out.WriteString(name.Raw)
			t.out.WriteByte(':')
			t.value(member, inner, depth+1)
			separator = ","
		}
	}
	t.out.WriteByte('}')
}

func (t *trimmer) array(v gjson.Result, keep Fields, depth int) {
	t.out.WriteByte('[')
	separator := ""
	for _, element := range v.ForEach {
		t.out.WriteString(separator)
		t.value(element, keep, depth+1)
		separator = ","
	}
	t.found = t.found || separator == ""
	t.out.WriteByte(']')
}
