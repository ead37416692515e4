package logs

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"time"
)

// hasNumbersForTimes reports whether most lines have a number for their first
// timestamp. A number far from the line's written time is an ID.
func hasNumbersForTimes(head []line) bool {
	var c clock
	votes := 0
	for _, l := range spread(head, 100) {
		from, to := findNumber(l.Text)
		number, _ := c.parse(l.Text[from:to])
		start, end, written := c.find(l.Text)
		apart := time.Duration(number.latest()-written.latest()) * time.Microsecond
		switch {
		case to > 0 && (end == 0 || from < start && apart.Abs() < 24*time.Hour):
			votes++
		case end > 0:
			votes--
		}
	}
	return votes > 0
}

// findNumber returns the place of a time that has no colons. An ID looks much
// the same, so it must be the whole line, start the line, or have a fraction.
func findNumber(text []byte) (start, end int) {
	if bare := bytes.Trim(text, `" `); isNumber(bare) && bytes.Count(bare, []byte(",")) <= 1 {
		start = bytes.Index(text, bare)
		return start, start + len(bare)
	}
	const mark = len("- ") // or a bracket, may stand before a time that starts a line
	for ; start < len(text); start = end + 1 {
		if n := compactLength(text[start:]); n > 0 && start <= mark {
			for end = start + n; end < len(text) && (isDigit(text[end]) || strings.IndexByte(".+-Z", text[end]) >= 0); {
				end++
			}
			return start, end
		}
		digits, fraction := leadingDigits(text[start:]), 0
		end = start + digits
		if digits > 0 && end < len(text) && text[end] == '.' {
			fraction = leadingDigits(text[end+1:])
			end += 1 + fraction
		}
		// Seconds since the epoch have ten digits from 2001 on, and start with 1 or 2 until 2065.
		if digits >= 10 && text[start] <= '2' && (start <= mark || digits == 10 && fraction >= 3) {
			return start, end
		}
	}
	return 0, 0
}

// compactLength returns the length of the date and time without colons that
// text starts with, as in 20240313T140005 or 081109 203015, or else 0.
func compactLength(text []byte) int {
	date := leadingDigits(text)
	if date != len("060102") && date != len("20060102") || len(text) == date || strings.IndexByte("Tt _-", text[date]) < 0 ||
		leadingDigits(text[date+1:]) != len("150405") {
		return 0
	}
	return date + len("T150405")
}

func leadingDigits(text []byte) (n int) {
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return n
}

// isNumber allows a decimal point or comma, and an exponent.
func isNumber(text []byte) bool {
	for i, c := range text {
		if !isDigit(c) && (i == 0 || c != '.' && c != ',' && c != '+' && c|0x20 != 'e') {
			return false
		}
	}
	return len(text) > 0
}

// parseNumber reads seconds, milli-, micro- or nanoseconds since the epoch,
// told apart by their number of digits, or the fourteen of 20060102150405.
func parseNumber(field []byte) (micro int64, ok bool) {
	if !isNumber(field) {
		return 0, false
	}
	if len(field) == len("20060102150405") && field[0] == '2' {
		t, err := time.Parse("20060102150405", string(field))
		if err == nil {
			return t.UnixMicro(), true
		}
	}
	if slices.ContainsFunc(field, func(c byte) bool { return c|0x20 == 'e' }) {
		n, err := strconv.ParseFloat(strings.Replace(string(field), ",", ".", 1), 64)
		if err != nil || n > 1e20 {
			return 0, false
		}
		field = strconv.AppendFloat(nil, n, 'f', -1, 64)
	}
	// As a whole number, because a float64 would round into the next second.
	whole, fraction, found := cut(field, '.')
	if !found {
		whole, fraction, _ = cut(field, ',')
	}
	var buffer [32]byte
	digits := append(append(append(buffer[:0], whole...), fraction...), "000000"...)
	if len(whole) > 20 || !isWholeNumber(digits) {
		return 0, false
	}
	length := len(whole) + 6 - 3*min(max(len(whole)-9, 0)/3, 3) // that makes whole microseconds
	micro, err := strconv.ParseInt(string(digits[:length]), 10, 64)
	return micro, err == nil
}

func isWholeNumber(text []byte) bool { return leadingDigits(text) == len(text) }
