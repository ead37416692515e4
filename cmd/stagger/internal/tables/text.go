// Package tables holds what the readers of member lists and of logs share: the
// encodings, headers and numbers of files as people save them.
package tables

import (
	"bufio"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns r as UTF-8. A byte-order mark is dropped, and selects UTF-16
// where it says so.
func Decode(r io.Reader) io.Reader {
	buffered := bufio.NewReader(r)
	// The decoder copies the text twice, which costs a large log a tenth of its time.
	if first, err := buffered.Peek(1); err == nil && first[0] < utf8.RuneSelf {
		return buffered
	}
	return transform.NewReader(buffered, unicode.BOMOverride(transform.Nop))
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
