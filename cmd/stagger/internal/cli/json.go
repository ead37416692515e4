package cli

import (
	"bytes"
	"encoding/json"
	"io"
	"strconv"
	"time"
)

// writeJSON prints the one object that --json promises.
func writeJSON[T any](w io.Writer, object T) error {
	encoder := json.NewEncoder(indenter{w})
	encoder.SetEscapeHTML(false)
	return encoder.Encode(object)
}

// An indenter takes a whole JSON value in each write, and indents those that
// are short enough for a person to read. For the rest it would double the time.
type indenter struct{ w io.Writer }

func (i indenter) Write(value []byte) (int, error) {
	var indented bytes.Buffer
	if len(value) > 1<<20 || json.Indent(&indented, value, "", "  ") != nil {
		return i.w.Write(value)
	}
	_, err := indented.WriteTo(i.w)
	return len(value), err
}

// seconds is d.Seconds without the noise in the last digits that comes from
// adding whole and part.
func seconds(d time.Duration) float64 { return float64(d) / float64(time.Second) }

// decimal writes a number for CSV as JSON would, but never with an exponent.
func decimal(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }
