package cli

import (
	"encoding/json"
	"io"
)

// writeJSON prints the one object that --json promises.
func writeJSON[T any](w io.Writer, object T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(object)
}
