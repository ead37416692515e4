package cache

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"strings"

	"github.com/stagger/stagger/proxy/internal/httpcache"
)

// A shape is how far a 200 that claims to be JSON is so. Some upstreams fail
// halfway through a body, and cannot take back its status.
type shape uint8

const (
	sound      shape = iota // one value, or no claim to be JSON
	jsonLines               // several values
	emptyJSON               // none
	brokenJSON              // something that is no value
)

func claimsJSON(h http.Header) bool {
	kind, _, _ := mime.ParseMediaType(h.Get("Content-Type"))
	return kind == "application/json" || strings.HasSuffix(kind, "+json")
}

// shapeOf takes a body for sound if it cannot be unpacked within most bytes.
func (m *memory) shapeOf(e *httpcache.Entry, most int64) shape {
	if e.Status != http.StatusOK || !claimsJSON(e.Header) {
		return sound
	}
	switch coding := e.Header.Get("Content-Encoding"); {
	case coding == "" || coding == "identity" || len(e.Body) == 0:
		return shapeOfText(e.Body)
	case coding != "gzip":
		return sound
	}
	unpacked, err := gzip.NewReader(bytes.NewReader(e.Body))
	if err != nil {
		return brokenJSON
	}
	// The last four bytes of gzip say how long the text is.
	length := min(int64(binary.LittleEndian.Uint32(e.Body[len(e.Body)-4:])), most)
	defer m.working.take(int(length))()
	text := bytes.NewBuffer(make([]byte, 0, length+bytes.MinRead))
	switch n, err := text.ReadFrom(io.LimitReader(unpacked, most)); {
	case err != nil:
		return brokenJSON
	case n == most:
		return sound
	default:
		return shapeOfText(text.Bytes())
	}
}

func shapeOfText(text []byte) shape {
	if text = withoutBOM(text); json.Valid(text) {
		return sound
	}
	switch values, err := countValues(text); {
	case err != nil:
		return brokenJSON
	case values == 0:
		return emptyJSON
	default:
		return jsonLines
	}
}

// unfinishedJSON reports whether the start of a body is that of one JSON value.
// Such a body is no stream, however slow it is.
func unfinishedJSON(h http.Header, start []byte) bool {
	if !claimsJSON(h) {
		return false
	}
	values, err := countValues(withoutBOM(start))
	return values == 0 && errors.Is(err, io.ErrUnexpectedEOF)
}

func countValues(text []byte) (n int, err error) {
	for d := json.NewDecoder(bytes.NewReader(text)); ; n++ {
		if err := d.Decode(new(json.RawMessage)); err == io.EOF {
			return n, nil
		} else if err != nil {
			return n, err
		}
	}
}

func withoutBOM(text []byte) []byte { return bytes.TrimPrefix(text, []byte("\ufeff")) }
