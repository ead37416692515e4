package input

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
