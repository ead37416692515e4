package logs

import (
	"bytes"
	"slices"
	"strings"

	"github.com/buger/jsonparser"
)

// jsonLines reads one JSON object a line. A nested field is named by the keys
// that lead to it, joined by dots.
type jsonLines struct {
	row
	keys   [][]string // by column
	wanted []int
}

func findJSON(head []line, options Options) (format, error) {
	f := &jsonLines{}
	seen := 0
	for _, l := range head {
		if object := jsonObject(l.text); object != nil {
			f.discover(object, nil)
			seen++
		}
	}
	if seen == 0 {
		return nil, nil
	}
	var err error
	if f.columns, err = chooseColumns(f.names, f.cell, options); err != nil {
		return nil, err
	}
	f.wanted = slices.DeleteFunc([]int{f.date, f.time, f.client, f.path}, func(i int) bool { return i < 0 })
	return f, nil
}

// discover notes the fields of an object, with an example of each.
func (f *jsonLines) discover(object []byte, parents []string) {
	const maxDepth, maxFields = 8, 2000
	// An object that breaks off still shows the fields before the break.
	_ = jsonparser.ObjectEach(object, func(key, value []byte, kind jsonparser.ValueType, _ int) error {
		keys := append(slices.Clip(parents), string(key))
		name := strings.Join(keys, ".")
		switch {
		case kind == jsonparser.Object && len(keys) < maxDepth:
			f.discover(value, keys)
		case len(f.names) < maxFields && !slices.Contains(f.names, name):
			if text := jsonText(value, kind); len(text) > 0 {
				f.names, f.keys, f.cells = append(f.names, name), append(f.keys, keys), append(f.cells, text)
			}
		}
		return nil
	})
}

func (f *jsonLines) source() Source { return f.columns.source("JSON lines") }

func (f *jsonLines) split(l line, fields *record) lineKind {
	object := jsonObject(l.text)
	if object == nil {
		if len(l.text) == 1 && (l.text[0] == '[' || l.text[0] == ']') {
			return heading
		}
		return unreadable
	}
	for _, i := range f.wanted {
		value, kind, _, _ := jsonparser.Get(object, f.keys[i]...) // a missing field is an empty one
		f.cells[i] = jsonText(value, kind)
	}
	return f.fill(fields)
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

// isJSONDocument reports whether a file is one array, or indented JSON.
func isJSONDocument(head []line) bool {
	start := string(bytes.TrimSpace(head[0].text))
	return (start == "{" || start == "[" || strings.HasPrefix(start, "[{")) &&
		!slices.ContainsFunc(head, func(l line) bool { return jsonObject(l.text) != nil })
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
