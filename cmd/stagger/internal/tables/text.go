package tables

import (
	"bufio"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	encoding "golang.org/x/text/encoding/unicode"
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
	return transform.NewReader(buffered, encoding.BOMOverride(transform.Nop))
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

// Fold drops what varies between spellings of one header, so that Client-IP,
// client_ip and clientIp are one name.
func Fold(header string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, header)
}
