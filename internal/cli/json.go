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
	const readByEye = 1 << 20 // past this, indenting only doubles the time
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(object); err != nil {
		return err
	}
	if text.Len() < readByEye {
		compact := text.Bytes()
		text = bytes.Buffer{}
		if err := json.Indent(&text, compact, "", "  "); err != nil {
			return err
		}
	}
	_, err := text.WriteTo(w)
	return err
}

// seconds is d.Seconds without the noise in the last digits that comes from
// adding whole and part.
func seconds(d time.Duration) float64 { return float64(d) / float64(time.Second) }

// decimal writes a number for CSV as JSON would, but never with an exponent.
func decimal(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }
