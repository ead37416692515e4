package tables

import (
	"bytes"
	"strings"
)

const (
	separators = ",;\t|"
	// maxCell is twice the characters that a spreadsheet's cell can hold.
	maxCell = 64 << 10
)

// endsInCell reports whether a line breaks off inside a quoted cell.
func endsInCell(text []byte) bool {
	if bytes.Count(text, []byte(`"`))%2 == 0 {
		return false
	}
	before, _, _ := bytes.Cut(text, []byte(`"`))
	before = bytes.TrimRight(before, " ")
	return len(before) == 0 || strings.IndexByte(separators, before[len(before)-1]) >= 0
}

// restOfRow returns the length of the row that goes on in text from inside a
// quoted cell, or 0 if the quotes do not close as in CSV. A stray quote
// then spoils only its own line.
func restOfRow(text []byte, ending byte) int {
	inside := true
	for i, c := range text {
		switch {
		case c == '"':
			if inside = !inside; !inside && i+1 < len(text) && strings.IndexByte(separators+"\"\r\n", text[i+1]) < 0 {
				return 0
			}
		case c == ending && !inside:
			return i + 1
		}
	}
	if inside || len(text) == maxCell {
		return 0
	}
	return len(text)
}
