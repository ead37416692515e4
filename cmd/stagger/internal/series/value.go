package series

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A value is a sample as a dashboard or spreadsheet writes it, such as
// 1.2 K req/s or 1.234,5.
type value struct {
	number float64 // NaN for a gap; an open mark is read as the decimal one
	unit   unit

	decimalMark byte // if the number shows which of point and comma it is
	openMark    byte // the only mark, if three digits follow it
}

// IsValue reports whether text is a sample: a number, perhaps with a unit, or
// one of the words for a gap.
func IsValue(text []byte) bool {
	_, ok := parseValue(text)
	return ok
}

var gapWords = []string{"", "-", "nan", "null", "none", "undefined", "n/a", "#n/a", "na", "no data", "inf", "+inf", "-inf", "infinity", "∞"}

func parseValue(text []byte) (v value, ok bool) {
	text = bytes.TrimSpace(text)
	var buffer [32]byte
	digits, rest := v.cutNumber(text, buffer[:0])
	number, err := strconv.ParseFloat(string(digits), 64)
	if err != nil || math.Abs(number) > 1e100 { // which leaves room for sums of squares
		return value{number: math.NaN()}, slices.ContainsFunc(gapWords, func(word string) bool { return bytes.EqualFold(text, []byte(word)) })
	}
	v.number, v.unit = number, unit{scale: 1}
	if len(rest) == 0 {
		return v, true
	}
	v.unit, ok = parseUnit(strings.TrimSpace(string(rest)))
	return v, ok
}

// cutNumber appends the number that text starts with to digits, as strconv
// reads it, and notes its marks.
func (v *value) cutNumber(text, digits []byte) (number, rest []byte) {
	var last byte
	marks, lastAt, mixed := 0, 0, false
	i := 0
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		digits, i = append(digits, text[0]), 1
	}
	start := len(digits)
	for ; i < len(text); i++ {
		if c := text[i]; isDigit(c) {
			digits = append(digits, c)
		} else if c == '.' || c == ',' {
			if marks > 0 && len(digits)-lastAt != 3 {
				return nil, nil // an address or a version
			}
			mixed = mixed || marks > 0 && c != last
			marks, last, lastAt = marks+1, c, len(digits)
		} else if size := groupingSpace(text[i:]); size > 0 && len(digits) > start {
			i += size - 1
		} else {
			break
		}
	}
	whole, fraction := lastAt-start, len(digits)-lastAt
	switch {
	case marks == 0:
	case marks > 1 && !mixed:
		if v.decimalMark = '.' + ',' - last; fraction != 3 {
			return nil, nil
		}
	case marks == 1 && fraction == 3 && 1 <= whole && whole <= 3 && digits[start] != '0':
		v.openMark, digits = last, slices.Insert(digits, lastAt, '.')
	default:
		v.decimalMark, digits = last, slices.Insert(digits, lastAt, '.')
	}
	if rest = text[i:]; len(rest) > 1 && rest[0]|0x20 == 'e' && isDigit(rest[len(rest)-1]) {
		v.openMark = 0
		return append(digits, rest...), nil
	}
	return digits, rest
}

// groupingSpace returns the length of the space or apostrophe that text starts
// with, if three digits follow it.
func groupingSpace(text []byte) int {
	for _, space := range []string{" ", "\u00a0", "\u202f", "'", "’"} {
		if rest, ok := bytes.CutPrefix(text, []byte(space)); ok && len(rest) >= 3 && isDigit(rest[0]) && isDigit(rest[1]) && isDigit(rest[2]) {
			return len(space)
		}
	}
	return 0
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// marks is what a file's numbers show of how it writes them.
type marks struct{ point, comma, whole bool }

func (m *marks) see(v value) {
	m.point = m.point || v.decimalMark == '.'
	m.comma = m.comma || v.decimalMark == ','
	m.whole = m.whole || v.decimalMark == 0 && v.openMark == 0 && v.number != 0
}

// groupsThousands decides what the mark in 1,234 or 1.234 is. Other numbers
// mostly show it. If all have three digits after it or no mark at all, as in
// 987 and 1,234, it groups thousands, unless it is a point where that is the
// usual decimal mark.
func (m marks) groupsThousands(mark byte, decimalComma bool) bool {
	switch {
	case m.point != m.comma:
		return m.point == (mark == ',')
	case decimalComma:
		return m.whole
	}
	return mark == ','
}

// A unit is what follows a number.
type unit struct {
	scale float64 // what makes the number one of the base
	base  string  // such as req/s, s or B
	name  string  // as written, if the report should use it too, such as ms
}

// shown returns the name of the unit for the report, and how many of the base it is.
func (u unit) shown() (name string, scale float64) {
	if u.name != "" {
		return u.name, u.scale
	}
	return u.base, 1
}

// prefixed are the units that take a prefix such as k or Mi.
var prefixed = strings.Fields("B B/s b b/s Bps bps p/s Hz W Wh J V A")

// parseUnit reads the units of Grafana, which changes their prefix from one
// value to the next.
func parseUnit(text string) (unit, bool) {
	if scale := secondsIn[text]; scale > 0 {
		return unit{scale, "s", text}, true
	}
	word, rest, _ := strings.Cut(text, " ")
	if scale := multipliers[word]; scale > 0 {
		return unit{scale: scale, base: rest}, rest == "" || isUnit(rest)
	}
	for _, length := range []int{len("Ki"), len("k"), 0} {
		prefix, base := text[:min(length, len(text))], text[min(length, len(text)):]
		if scale := multipliers[prefix]; (scale > 0 || prefix == "") && slices.Contains(prefixed, base) {
			return unit{cmp.Or(scale, 1), base, text}, true
		}
	}
	return unit{scale: 1, base: text}, isUnit(text)
}

// isUnit tells req/s from the rest of a date or a serial number.
func isUnit(text string) bool {
	return len(text) <= 16 && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !strings.ContainsRune("/%° ", r) })
}

// secondsIn has the units of time, and multipliers the prefixes and words that scale a number.
var (
	secondsIn = map[string]float64{
		"ns": 1e-9, "µs": 1e-6, "μs": 1e-6, "us": 1e-6, "ms": 1e-3, "s": 1,
		"min": 60, "mins": 60, "hour": 3600, "hours": 3600, "day": 86400, "days": 86400,
	}
	multipliers = map[string]float64{
		"µ": 1e-6, "μ": 1e-6, "m": 1e-3,
		"k": 1e3, "K": 1e3, "M": 1e6, "Mil": 1e6, "G": 1e9, "Bil": 1e9, "T": 1e12, "Tri": 1e12,
		"Ki": 1 << 10, "Mi": 1 << 20, "Gi": 1 << 30, "Ti": 1 << 40,
	}
)
