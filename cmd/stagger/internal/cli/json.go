package cli

import (
	"encoding/json"
	"io"
	"strconv"
	"time"
)

// writeJSON prints the one object that --json promises.
func writeJSON[T any](w io.Writer, object T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(object)
}

// seconds is d.Seconds without the noise in the last digits that comes from
// adding whole and part.
func seconds(d time.Duration) float64 { return float64(d) / float64(time.Second) }

// decimal writes a number for CSV as JSON would, but never with an exponent.
func decimal(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }
