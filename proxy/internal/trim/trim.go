// Package trim cuts JSON down to some of its fields.
package trim

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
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

// Apply returns text with only the fields, in their order and spelling and with
// no space between. Several values come out one to a line. It reports false if
// text is not JSON.
func (f Fields) Apply(text []byte) (_ []byte, ok bool) {
	var out bytes.Buffer
	for d := json.NewDecoder(bytes.NewReader(text)); ; {
		var value json.RawMessage
		if err := d.Decode(&value); err != nil {
			return bytes.Clone(out.Bytes()), err == io.EOF
		}
		if out.Len() > 0 {
			out.WriteByte('\n')
		}
		t := trimmer{in: json.NewDecoder(bytes.NewReader(value)), out: &out}
		t.in.UseNumber()
		t.value(f)
	}
}

// A trimmer copies one value. That has been decoded once, so it is valid and not
// nested too deeply, and nothing here can fail.
type trimmer struct {
	in  *json.Decoder
	out *bytes.Buffer
	raw json.RawMessage
}

func (t *trimmer) value(keep Fields) {
	if keep == nil {
		_ = t.in.Decode(&t.raw)
		_ = json.Compact(t.out, t.raw)
		return
	}
	switch token, _ := t.in.Token(); token {
	case json.Delim('{'):
		t.object(keep)
	case json.Delim('['):
		t.array(keep)
	default: // such as null, where an object might have been
		t.token(token)
	}
}

func (t *trimmer) object(keep Fields) {
	t.out.WriteByte('{')
	for separator := ""; t.in.More(); {
		name, _ := t.in.Token()
		inner, wanted := keep[name.(string)]
		if !wanted {
			_ = t.in.Decode(&t.raw)
			continue
		}
		t.out.WriteString(separator)
		t.token(name)
		t.out.WriteByte(':')
		t.value(inner)
		separator = ","
	}
	_, _ = t.in.Token()
	t.out.WriteByte('}')
}

func (t *trimmer) array(keep Fields) {
	t.out.WriteByte('[')
	for separator := ""; t.in.More(); separator = "," {
		t.out.WriteString(separator)
		t.value(keep)
	}
	_, _ = t.in.Token()
	t.out.WriteByte(']')
}

func (t *trimmer) token(token json.Token) {
	text, _ := json.Marshal(token)
	t.out.Write(text)
}
