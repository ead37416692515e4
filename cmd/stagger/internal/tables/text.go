// Package tables holds what the readers of member lists and of logs share: the
// encodings, headers and numbers of files as people save them.
package tables

import (
	"io"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns r as UTF-8. A byte-order mark is dropped, and selects UTF-16
// where it says so.
func Decode(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// Rounded reports whether text is a long number as a spreadsheet shortens it,
// such as 2.46028E+11.
func Rounded(text string) bool {
	if !strings.Contains(text, "E+") {
		return false
	}
	_, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	return err == nil
}
