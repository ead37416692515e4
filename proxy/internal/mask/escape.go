package mask

import (
	"bytes"
	"html"
	"sort"
	"strconv"
)

const (
	// deepest is how many times an escape may be escaped again. A URL in a URL
	// in JSON in JSON needs five.
	deepest = 8
	// longestEntity has room for "&DiacriticalGrave;".
	longestEntity = 20
)

// unescaped is a text with the escapes of URLs, JSON, JavaScript and HTML
// undone. All spellings of a secret come to the same plain text.
type unescaped struct {
	plain   []byte
	whole   int    // how much of plain cannot change if the text goes on
	escapes []mark // in order
}

// A mark is where an escape ends, in the plain text and in its source.
type mark struct{ plain, source int }

func (u *unescaped) read(text []byte) {
	u.plain, u.escapes, u.whole = u.plain[:0], u.escapes[:0], -1
	for at := 0; at < len(text); {
		c := text[at]
		at++
		if c != '%' && c != '\\' && c != '&' {
			u.plain = append(u.plain, c)
			continue
		}
		char, size, cut := unescape(c, text[at:])
		if cut && u.whole < 0 {
			u.whole = len(u.plain)
		}
		u.plain = append(u.plain, char...)
		if at += size; size > 0 {
			u.escapes = append(u.escapes, mark{len(u.plain), at})
		}
	}
	if u.whole < 0 {
		u.whole = len(u.plain)
	}
	for i, c := range u.plain {
		if c == '+' { // a space, in a query
			u.plain[i] = ' '
		}
	}
}

// source returns where a position of the plain text is in the escaped one.
func (u *unescaped) source(at int) int {
	i := sort.Search(len(u.escapes), func(i int) bool { return u.escapes[i].plain > at })
	if i == 0 {
		return at
	}
	return u.escapes[i-1].source + at - u.escapes[i-1].plain
}

// unescape reads the character that begins with c and takes size bytes of rest.
// What one escape gives may begin another, as in "%252B". Cut means that rest
// ends too soon to be sure.
func unescape(c byte, rest []byte) (char string, size int, cut bool) {
	char = string([]byte{c})
	for range deepest {
		var next string
		var n int
		switch char {
		case "%":
			next, n, cut = hexByte(rest[size:])
		case `\`:
			next, n, cut = afterBackslash(rest[size:])
		case "&":
			next, n, cut = entity(rest[size:])
		}
		if n == 0 {
			break
		}
		char, size = next, size+n
	}
	return char, size, cut
}

func hexByte(rest []byte) (char string, size int, cut bool) {
	value, ok, cut := hex(rest, 2)
	if !ok {
		return "", 0, cut
	}
	return string([]byte{byte(value)}), 2, false
}

func hex(rest []byte, digits int) (value uint64, ok, cut bool) {
	value, err := strconv.ParseUint("0"+string(rest[:min(len(rest), digits)]), 16, 16)
	return value, err == nil && len(rest) >= digits, err == nil && len(rest) < digits
}

func afterBackslash(rest []byte) (char string, size int, cut bool) {
	switch {
	case len(rest) == 0:
		return "", 0, true
	case rest[0] == 'u':
		value, ok, cut := hex(rest[1:], 4)
		if !ok {
			return "", 0, cut
		}
		return string(rune(value)), 5, false
	case rest[0] == 'x':
		if char, size, cut = hexByte(rest[1:]); size > 0 {
			size++
		}
		return char, size, cut
	case isAlphanumeric(rest[0]):
		return "", 0, false
	}
	return string(rest[:1]), 1, false
}

func entity(rest []byte) (char string, size int, cut bool) {
	for size < min(len(rest), longestEntity) && (isAlphanumeric(rest[size]) || rest[size] == '#') {
		size++
	}
	if !bytes.HasPrefix(rest[size:], []byte(";")) {
		return "", 0, size == len(rest)
	}
	// The library also undoes the start of an unknown name, as in "&notes;".
	if char = html.UnescapeString("&" + string(rest[:size+1])); len([]rune(char)) != 1 {
		return "", 0, false
	}
	return char, size + 1, false
}

func isAlphanumeric(c byte) bool { return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z' }
