package logs

import (
	"bytes"
	"errors"
	"strings"

	"github.com/buger/jsonparser"
)

// These bound the fields that are taken from JSON and logfmt.
const maxDepth, maxKeys = 8, 1000

// A key is a name in a JSON object or a line of logfmt.
type key struct {
	name   string
	field  int  // -1 for an object
	nested keys // of an object
}

type keys []*key

func (all keys) find(name []byte) *key {
	for _, k := range all {
		if k.name == string(name) {
			return k
		}
	}
	return nil
}

// only returns the keys that lead to wanted fields.
func (all keys) only(wanted []bool) (kept keys) {
	for _, k := range all {
		if nested := k.nested.only(wanted); nested != nil || k.field >= 0 && wanted[k.field] {
			kept = append(kept, &key{k.name, k.field, nested})
		}
	}
	return kept
}

// A keySurvey gathers the keys of a file's first lines as a format's fields. A
// nested field is named by the keys that lead to it, joined by dots.
type keySurvey struct {
	top    keys
	fields []string
	count  int
}

// see returns the key of that name in an object, or nil if there are too many.
func (s *keySurvey) see(object *keys, path string, name []byte, holdsValue bool) *key {
	k := object.find(name)
	if k == nil {
		if s.count++; s.count > maxKeys {
			return nil
		}
		k = &key{name: string(name), field: -1}
		*object = append(*object, k)
	}
	if holdsValue && k.field < 0 {
		k.field, s.fields = len(s.fields), append(s.fields, path+k.name)
	}
	return k
}

// format returns nil if no fields were seen. Its splitter empties the wanted
// cells, and has fill set those that the line holds.
func (s *keySurvey) format(name string, fill func(text []byte, wanted keys, cells [][]byte) lineKind) *format {
	if len(s.fields) == 0 {
		return nil
	}
	return &format{name: name, fields: s.fields, named: true, newSplitter: func(wanted []bool) splitter {
		kept := s.top.only(wanted)
		return func(l line, cells [][]byte) lineKind {
			clear(cells)
			return fill(l.Text, kept, cells)
		}
	}}
}

// jsonFormat reads one JSON object a line.
func jsonFormat(head []line) *format {
	var s keySurvey
	for _, l := range head {
		if object := jsonObject(l.Text); object != nil {
			s.seeJSON(object, &s.top, "")
		}
	}
	return s.format("JSON lines", func(text []byte, wanted keys, cells [][]byte) lineKind {
		object := jsonObject(text)
		switch {
		case object != nil:
			fillFromJSON(object, wanted, cells)
			return entry
		case len(text) == 1 && (text[0] == '[' || text[0] == ']'):
			return heading
		}
		return unreadable
	})
}

func (s *keySurvey) seeJSON(text []byte, object *keys, path string) {
	// An object that breaks off still shows the fields before the break.
	_ = jsonparser.ObjectEach(text, func(name, value []byte, kind jsonparser.ValueType, _ int) error {
		k := s.see(object, path, name, kind != jsonparser.Object && len(jsonText(value, kind)) > 0)
		if k != nil && kind == jsonparser.Object && strings.Count(path, ".") < maxDepth {
			s.seeJSON(value, &k.nested, path+k.name+".")
		}
		return nil
	})
}

var errAllFound = errors.New("all keys are found")

func fillFromJSON(text []byte, wanted keys, cells [][]byte) {
	missing := len(wanted)
	if missing == 0 {
		return
	}
	// A field after a break in the object is an empty one.
	_ = jsonparser.ObjectEach(text, func(name, value []byte, kind jsonparser.ValueType, _ int) error {
		k := wanted.find(name)
		switch {
		case k == nil:
			return nil
		case kind == jsonparser.Object:
			fillFromJSON(value, k.nested, cells)
		case k.field >= 0:
			cells[k.field] = jsonText(value, kind)
		}
		if missing--; missing == 0 {
			return errAllFound
		}
		return nil
	})
}

// jsonObject returns nil unless the line holds a whole object, perhaps as an
// element of an array.
func jsonObject(text []byte) []byte {
	text = bytes.TrimSuffix(bytes.TrimSpace(text), []byte(","))
	if len(text) < 2 || text[0] != '{' || text[len(text)-1] != '}' {
		return nil
	}
	return text
}

// jsonText returns a string or number, or the first of a list of them, which
// is how headers are logged.
func jsonText(value []byte, kind jsonparser.ValueType) []byte {
	if kind == jsonparser.Array {
		value, kind, _, _ = jsonparser.Get(value, "[0]")
	}
	switch kind {
	case jsonparser.Number:
		return value
	case jsonparser.String:
		text, _ := jsonparser.Unescape(value, nil)
		return text
	}
	return nil
}

// logfmtFormat reads lines of key=value and key="some words".
func logfmtFormat(head []line) *format {
	startsWithPair := func(text []byte) bool { return keyLength(text) > 0 }
	var s keySurvey
	for _, l := range head {
		if startsWithPair(l.Text) {
			s.seePairs(l.Text)
		}
	}
	return s.format("logfmt", func(text []byte, wanted keys, cells [][]byte) lineKind {
		if !startsWithPair(text) || fillFromPairs(text, wanted, cells) < 2 {
			return unreadable
		}
		return entry
	})
}

func (s *keySurvey) seePairs(text []byte) {
	eachPair(text, func(name, value []byte) { s.see(&s.top, "", name, len(value) > 0) })
}

func fillFromPairs(text []byte, wanted keys, cells [][]byte) (pairs int) {
	eachPair(text, func(name, value []byte) {
		pairs++
		if k := wanted.find(name); k != nil {
			cells[k.field] = value
		}
	})
	return pairs
}

// eachPair visits the pairs among a line's words.
func eachPair(text []byte, visit func(name, value []byte)) {
	for len(text) > 0 {
		if n := keyLength(text); n > 0 {
			value, rest := cutWord(text[n+1:])
			visit(text[:n], value)
			text = rest
		} else {
			_, text = cutWord(text)
		}
	}
}

// keyLength returns the length of the key that text starts with, or 0.
func keyLength(text []byte) int {
	for i, c := range text {
		switch c {
		case '=':
			return i
		case ' ', '"', '?':
			return 0
		}
	}
	return 0
}
