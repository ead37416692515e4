package logs

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sync"

	"github.com/stagger/stagger/cmd/stagger/internal/tables"
)

// eventList matches JSON up to the bracket that opens a list of events: at the
// top, or under the first key, as in CloudTrail's {"Records": [.
var eventList = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\s*(?:\{\s*"\w+"\s*:\s*)?\[)\s*\{\s*"`)
})

// jsonPart matches the start of a line of JSON, which may be indented.
var jsonPart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\s*(\[\s*[\["]|[{[\s]*"[^"]*"\s*:)|^\s+"`) })

func isMostlyJSON(lines []line) bool {
	return mostPass(lines, func(l line) bool { return jsonPart().Match(l.Text) })
}

// isJSONDocument reports whether a file that starts so may be JSON, and is not
// one object a line.
func isJSONDocument(start []byte) bool {
	first, rest, _ := cut(bytes.TrimSpace(start), '\n')
	first = bytes.TrimSpace(first)
	second, _, _ := cut(rest, '\n')
	if (string(first) == "[" || jsonObject(first) != nil) && jsonObject(second) != nil {
		return false
	}
	if inList, found := bytes.CutPrefix(first, []byte("[")); found { // and not "[2024-03-13 …"
		first = bytes.TrimSpace(inList)
		return len(first) == 0 || first[0] == '{'
	}
	return bytes.HasPrefix(first, []byte("{"))
}

// holdsEvents reports whether a JSON document is a list of objects, or
// indented objects.
func holdsEvents(start []byte) bool {
	first, _, _ := cut(bytes.TrimSpace(start), '\n')
	return string(bytes.TrimSpace(first)) == "{" || eventList().Match(start)
}

// A jsonDocument turns a list of objects, or indented objects one after the
// other, into one object a line.
type jsonDocument struct {
	in      io.LimitedReader // to tables.MaxLine for each object
	decoder *json.Decoder
	opening int // tokens before a list's first object; 0 if there is no list
	inList  bool
	objects int
	object  json.RawMessage
	line    bytes.Buffer
}

func newJSONDocument(in io.Reader, start []byte) *jsonDocument {
	d := &jsonDocument{in: io.LimitedReader{R: in}}
	d.decoder = json.NewDecoder(&d.in)
	if match := eventList().FindSubmatch(start); match != nil {
		if d.opening = 1; bytes.ContainsRune(match[1], '{') {
			d.opening = 3
		}
	}
	return d
}

func (d *jsonDocument) Read(p []byte) (int, error) {
	if d.line.Len() == 0 {
		d.in.N = 2 * tables.MaxLine // the decoder reads ahead
		switch err := d.next(); {
		case err == nil:
		case d.in.N == 0:
			return 0, fmt.Errorf("object %d of the JSON is over 1 MiB long; pick out the events with jq -c", d.objects)
		case errors.Is(err, io.EOF):
			return 0, err
		default:
			return 0, fmt.Errorf("object %d of the JSON: %w", d.objects, err)
		}
	}
	return d.line.Read(p)
}

// next puts the next object in line. One list may follow another, as when
// files are joined with cat.
func (d *jsonDocument) next() error {
	d.objects++
	for d.opening > 0 && (!d.inList || !d.decoder.More()) {
		if err := d.nextList(); err != nil {
			return err
		}
	}
	if err := d.decoder.Decode(&d.object); err != nil {
		return err
	}
	if err := json.Compact(&d.line, d.object); err != nil {
		return err
	}
	return d.line.WriteByte('\n')
}

// nextList reads to the end of the value that holds the current list, and
// into the list of the next value.
func (d *jsonDocument) nextList() error {
	depth := 0
	if d.inList {
		depth = (d.opening + 1) / 2
	}
	for depth > 0 {
		switch token, err := d.decoder.Token(); {
		case errors.Is(err, io.EOF):
			return io.ErrUnexpectedEOF
		case err != nil:
			return err
		case token == json.Delim('[') || token == json.Delim('{'):
			depth++
		case token == json.Delim(']') || token == json.Delim('}'):
			depth--
		}
	}
	for range d.opening {
		if _, err := d.decoder.Token(); err != nil {
			return err
		}
	}
	d.inList = true
	return nil
}
