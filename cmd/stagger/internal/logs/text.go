package logs

import (
	"bytes"
	"cmp"
	"net/netip"
	"slices"
)

// fewestClients is the size of the smallest herd. A field with fewer values
// more likely names the servers.
const fewestClients = 5

// textFormat picks out of any text an address, the path of a request such as
// GET /a, and the words that are written key=value.
func textFormat(head []line) *format {
	var pairs keySurvey
	for _, l := range head {
		pairs.seePairs(l.Text)
	}
	address, method, path := len(pairs.fields), len(pairs.fields)+1, len(pairs.fields)+2
	pairs.root.field = -1
	skip := serverAddresses(head)
	f := &format{name: "text", fields: append(pairs.fields, "address", "method", "path"), named: true, freeText: true}
	f.newSplitter = func(wanted []bool) splitter {
		keys := cmp.Or(pairs.root.only(wanted), &key{})
		return func(l line, cells [][]byte) lineKind {
			if keys.nested != nil {
				clear(cells)
				fillFromPairs(l.Text, keys, cells)
			}
			if wanted[address] {
				cells[address] = nthAddress(l.Text, skip)
			}
			if wanted[method] || wanted[path] {
				cells[method], cells[path] = findRequest(l.Text)
			}
			return entry
		}
	}
	// Requests may be a tenth of a server's messages. What is rarer is a mention.
	every := make([]int, len(f.fields))
	for i := range every {
		every[i] = i
	}
	f.dropRare(head, 0.1, every...)
	return f
}

// serverAddresses returns how many addresses stand before the client's in a
// line. They are known by having a few values, where a later one has many.
func serverAddresses(head []line) int {
	const most = 2 // such as syslog's host, and the address that the server listens on
	var distinct [most + 1]int
	for n := range distinct {
		seen := map[string]bool{}
		for _, l := range head {
			seen[string(nthAddress(l.Text, n))] = true
		}
		delete(seen, "")
		distinct[n] = len(seen)
	}
	return max(slices.IndexFunc(distinct[:], func(n int) bool { return n >= fewestClients }), 0)
}

// nthAddress returns an IP or MAC address in a text, counted from 0. A line that
// has fewer gives its last.
func nthAddress(text []byte, n int) (address []byte) {
	for end := 0; end < len(text); end++ {
		start, dots, colons := end, 0, 0
		for ; end < len(text) && inAddress[text[end]]; end++ {
			if text[end] == '.' {
				dots++
			} else if text[end] == ':' {
				colons++
			}
		}
		var found []byte
		switch word := text[start:end]; {
		case dots >= 3 && !isVersion(text[:start], colons):
			found = ipv4In(word)
		case dots == 0 && colons >= 2:
			found = ipv6In(word, start > 0 && isLetter(text[start-1]))
		}
		if found != nil {
			if address, n = found, n-1; n < 0 {
				break
			}
		}
	}
	return address
}

var inAddress = func() (set [256]bool) {
	for _, c := range "0123456789abcdefABCDEF.:" {
		set[c] = true
	}
	return set
}()

// isVersion tells Chrome/120.0.0.0 from Java's host/10.0.0.1:5512.
func isVersion(before []byte, colons int) bool {
	n := len(before)
	return colons == 0 && n > 1 && before[n-1] == '/' && isLetter(before[n-2])
}

// ipv4In reads a word such as 10.0.0.1:5512 or ::ffff:10.0.0.1.
func ipv4In(word []byte) []byte {
	for len(word) > 0 {
		end, dots := 0, -1
		for dots < 3 {
			n := leadingDigits(word[end:])
			if n == 0 || n > 3 {
				break
			}
			if end, dots = end+n, dots+1; dots == 3 {
				return word[:end]
			}
			if end == len(word) || word[end] != '.' {
				break
			}
			end++
		}
		_, word, _ = cut(word, ':')
	}
	return nil
}

// ipv6In also reads a MAC address. A word that follows a letter starts with the
// end of a label, as "ce:" in "source:2001:db8::1".
func ipv6In(word []byte, labelled bool) []byte {
	if labelled {
		_, word, _ = cut(word, ':')
	}
	short := bytes.Contains(word, []byte("::"))
	if !short && len(word) < len("00:00:00:00:00:00") || !slices.ContainsFunc(word, isDigit) {
		return nil
	}
	word = bytes.TrimSuffix(word, []byte(":"))
	if len(word) == len("00:00:00:00:00:00") && bytes.Count(word, []byte(":")) == 5 && !short {
		return word
	}
	for _, candidate := range [...][]byte{word, withoutPort(word)} {
		if _, err := netip.ParseAddr(string(candidate)); err == nil {
			return candidate
		}
	}
	return nil
}

// findRequest returns the first path or URL that follows an HTTP method.
func findRequest(text []byte) (method, target []byte) {
	for at := 0; at < len(text); at++ {
		next := bytes.IndexByte(text[at:], '/')
		if next < 0 {
			break
		}
		at += next
		start := at
		if at > 0 && text[at-1] == ':' {
			for start--; start > 0 && isLetter(text[start-1]); {
				start--
			}
		}
		if start == 0 || !endsWord(text[start-1]) {
			continue
		}
		if method = methodBefore(text[:start]); method != nil {
			for at < len(text) && !endsWord(text[at]) {
				at++
			}
			return method, text[start:at]
		}
	}
	return nil, nil
}

// methodBefore returns the HTTP method among the last words of a text.
func methodBefore(text []byte) []byte {
	const mostWords = 3 // a scheme and a host may stand between
	end := len(text)
	for range mostWords {
		for end > 0 && endsWord(text[end-1]) {
			end--
		}
		word := end
		for end > 0 && !endsWord(text[end-1]) {
			end--
		}
		switch method := text[end:word]; string(method) {
		case "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS":
			return method
		}
	}
	return nil
}

func endsWord(c byte) bool { return c <= ' ' || c == '"' || c == '\'' || c == '[' || c == ']' }

func isLetter(c byte) bool { return c|0x20-'a' < 26 }
