package tables

import (
	"strings"
	"unicode"
)

// Separator returns the separator of a table's header line: whichever of
// comma, semicolon, tab and pipe is most common outside quotes, else a comma.
func Separator(line string) rune {
	counts := map[rune]int{}
	quoted := false
	for _, r := range line {
		if r == '"' {
			quoted = !quoted
		} else if !quoted {
			counts[r]++
		}
	}
	best := ','
	for _, r := range "|;\t" { // on a tie, the one least likely to be part of a name
		if counts[r] > 0 && counts[r] >= counts[best] {
			best = r
		}
	}
	return best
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
