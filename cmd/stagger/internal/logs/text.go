package logs

import "bytes"

// textFormat picks out of any text an address, the path of a request such as
// GET /a, and the words that are written key=value.
func textFormat(head []line) *format {
	var pairs keySurvey
	for _, l := range head {
		pairs.seePairs(l.Text)
	}
	address, method, path := len(pairs.fields), len(pairs.fields)+1, len(pairs.fields)+2
	skip := serverAddresses(head)
	f := &format{name: "text", fields: append(pairs.fields, "address", "method", "path"), named: true, freeText: true}
	f.newSplitter = func(wanted []bool) splitter {
		kept := pairs.top.only(wanted)
		return func(l line, cells [][]byte) lineKind {
			if kept != nil {
				clear(cells)
				fillFromPairs(l.Text, kept, cells)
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
	f.dropRare(head, 0.1, 0, path)
	return f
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
		for end > 0 && isLetter(text[end-1]) {
			end--
		}
		switch method := text[end:word]; string(method) {
		case "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS":
			return method
		}
		for end > 0 && !endsWord(text[end-1]) {
			end--
		}
	}
	return nil
}

func endsWord(c byte) bool {
	return c <= ' ' || c == '"' || c == '\'' || c == '[' || c == ']' || c == '|'
}

func isLetter(c byte) bool { return c|0x20-'a' < 26 }
