package logs

import "bytes"

// cut is bytes.Cut for one byte, which is markedly faster.
func cut(text []byte, separator byte) (before, after []byte, found bool) {
	if i := bytes.IndexByte(text, separator); i >= 0 {
		return text[:i], text[i+1:], true
	}
	return text, nil, false
}

// cutWord returns the first word of text, without its quotes if it has them,
// and what follows the space after it.
func cutWord(text []byte) (word, rest []byte) {
	if len(text) > 0 && text[0] == '"' {
		word, rest = quoted(text)
		return word, rest[min(len(rest), 1):]
	}
	word, rest, _ = cut(text, ' ')
	return word, rest
}

// cutWords fills words from the start of text, and returns the rest.
func cutWords(text []byte, words [][]byte) []byte {
	for i := range words {
		words[i], text = cutWord(text)
	}
	return text
}

// cutLast splits text at the last separator. With none, all of it comes after.
func cutLast(text []byte, separator byte) (before, after []byte) {
	i := bytes.LastIndexByte(text, separator)
	return text[:max(i, 0)], text[i+1:]
}

// quoted returns the first quoted string in text, and what follows it.
func quoted(text []byte) (inside, rest []byte) {
	start := 0
	for start < len(text) && text[start] != '"' { // it is near, so this beats a call
		start++
	}
	text = text[min(start+1, len(text)):]
	for end := 0; ; end++ {
		next := bytes.IndexByte(text[end:], '"')
		if next < 0 {
			return text, nil
		}
		if end += next; !isEscaped(text, end) {
			return text[:end], text[end+1:]
		}
	}
}

func isEscaped(text []byte, i int) bool {
	escaped := false
	for ; i > 0 && text[i-1] == '\\'; i-- {
		escaped = !escaped
	}
	return escaped
}

// requestLine splits "GET /path HTTP/1.1".
func requestLine(request []byte) (method, target []byte) {
	method, target, _ = cut(request, ' ')
	target, _, _ = cut(target, ' ')
	return method, target
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// fieldValue returns a cell without its padding. It returns nil for an empty one,
// and for the dash that logs write where they have no value.
func fieldValue(cell []byte) []byte {
	cell = bytes.TrimSpace(cell)
	if len(cell) == 0 || string(cell) == "-" {
		return nil
	}
	return cell
}
