package logs

import "bytes"

// accessFormats are the access logs whose fields stand in a fixed order. Each
// split function fills the cells in the order of its fields.
var accessFormats = []*format{
	fixed("Common or Combined Log Format", "time address path user referer agent forwarded method status request_time", splitCommon),
	fixed("an Envoy or Istio access log", "time address path agent forwarded method status authority upstream", splitEnvoy),
	fixed("an HAProxy log", "time address path method status frontend backend", splitHAProxy),
	fixed("an AWS load balancer's log", "time address path agent method status target", splitELB),
}

// splitCommon reads the Common Log Format and its extensions:
//
//	[prefix] address ident user [time] "request" status size "referer" "agent" "forwarded"
//
// In place of "forwarded", ingress-nginx goes on: length request_time [upstream].
func splitCommon(text []byte, cells [][]byte) bool {
	who, stamp, rest := cutAtTime(text)
	address, user := addressAndUser(who)
	request, rest := quoted(rest)
	if len(address) == 0 || len(rest) < len(" 200") || !isDigit(rest[1]) && rest[1] != '-' {
		return false
	}
	status := rest[1:len(" 200")]
	referer, rest := quoted(rest)
	agent, rest := quoted(rest)
	var forwarded, duration []byte
	if len(rest) > 1 {
		var words [2][]byte
		if after := cutWords(rest[1:], words[:]); len(after) > 0 && after[0] == '[' && isNumber(words[1]) {
			duration = words[1]
		}
		forwarded, _ = quoted(rest)
	}
	method, path := requestLine(request)
	cells[0], cells[1], cells[2], cells[3], cells[4] = stamp, address, path, user, referer
	cells[5], cells[6], cells[7], cells[8], cells[9] = agent, forwarded, method, status, duration
	return true
}

// cutAtTime splits a line at the brackets that the quoted request follows.
// Earlier ones belong to a prefix, as in "nginx[812]:".
func cutAtTime(text []byte) (before, stamp, after []byte) {
	for after = text; len(after) > 0; {
		_, after, _ = cut(after, '[')
		open := len(text) - len(after) - 1
		if stamp, after, _ = cut(after, ']'); len(after) > 1 && after[0] == ' ' && after[1] == '"' {
			return bytes.TrimSuffix(text[:open], []byte(" ")), stamp, after
		}
	}
	return nil, nil, nil
}

// addressAndUser reads "address ident user". It goes by the ident, nearly
// always a dash, since a virtual host may come first. So may the addresses of
// X-Forwarded-For, of which the first is the client's.
func addressAndUser(who []byte) (address, user []byte) {
	if address, rest, _ := cut(who, ' '); len(rest) > 2 && rest[0] == '-' && rest[1] == ' ' && bytes.IndexByte(rest[2:], ' ') < 0 {
		return address, rest[2:]
	}
	address, user, found := bytes.Cut(who, []byte(" - "))
	if !found {
		who, user = cutLast(who, ' ')
		if address, _ = cutLast(who, ' '); len(address) == 0 {
			address = who
		}
	}
	before, address := cutLast(address, ' ')
	if !found && !isAddress(address) { // other text, in which the address stands elsewhere
		return nil, nil
	}
	for len(before) > 0 {
		earlier, word := cutLast(before, ' ')
		word, listed := bytes.CutSuffix(word, []byte(","))
		if word = bytes.Trim(word, `"`); !listed && !isAddress(word) {
			break
		}
		before, address = earlier, word
	}
	return address, user
}

// splitEnvoy reads Envoy's default format, and Istio's, which adds fields in
// the middle that differ by release, and five or six at the end:
//
//	[start] "request" status flags … duration upstream_time "forwarded" "agent" "id" "authority" "upstream"
//	  cluster upstream_local downstream_local downstream_remote …
func splitEnvoy(text []byte, cells [][]byte) bool {
	who, stamp, rest := cutAtTime(text)
	if len(who) > 0 || len(rest) == 0 {
		return false
	}
	request, rest := cutWord(rest[1:])
	status, rest := cutWord(rest)
	// The five quoted fields are the last.
	last := bytes.LastIndexByte(rest, '"')
	var five [5][]byte
	for i, end := len(five)-1, last; i >= 0; i-- {
		if end < 0 || rest[end] != '"' {
			return false
		}
		start := bytes.LastIndex(rest[:end], []byte(` "`))
		if start < 1 {
			return false
		}
		five[i], end = rest[start+2:end], start-1
	}
	var istio [4][]byte
	cutWords(rest[min(last+2, len(rest)):], istio[:])
	address := five[0]
	if fieldValue(istio[3]) != nil {
		address = istio[3]
	}
	method, path := requestLine(request)
	copy(cells, [][]byte{stamp, address, path, five[1], five[0], method, status, five[3], five[4]})
	return true
}

// splitHAProxy reads "option httplog", and "option tcplog", which has no status
// and no request:
//
//	address:port [start] frontend backend/server timers status … "request"
func splitHAProxy(text []byte, cells [][]byte) bool {
	var words [6][]byte
	rest := cutWords(text, words[:])
	address, stamp, backend, timers, status := withoutPort(words[0]), words[1], words[3], words[4], words[5]
	slashes := bytes.Count(timers, []byte("/"))
	if len(address) == 0 || !bytes.HasPrefix(stamp, []byte("[")) || slashes < 2 {
		return false
	}
	if slashes == 2 {
		status = nil
	}
	request, _ := quoted(rest) // a quote in a captured header is encoded
	method, path := requestLine(request)
	backend, _, _ = cut(backend, '/')
	copy(cells, [][]byte{bytes.Trim(stamp, "[]"), address, path, method, status, words[2], backend})
	return true
}

// splitELB reads the log of an Application Load Balancer, whose second field is
// when it answered and whose 22nd is when the request came:
//
//	type time balancer client:port target:port 0.0 0.0 0.0 status … "request" "agent" … start
//
// A Classic Load Balancer writes no type, and its one time is the start.
func splitELB(text []byte, cells [][]byte) bool {
	var words [22][]byte
	if isDigit(text[0]) {
		cutWords(text, words[1:14])
	} else {
		cutWords(text, words[:])
	}
	stamp, address := words[1], withoutPort(words[3])
	if len(words[21]) == len(stamp) {
		stamp = words[21]
	}
	method, path := requestLine(words[12])
	copy(cells, [][]byte{stamp, address, path, words[13], method, words[8], words[4]})
	return len(path) > 0 && isAddress(address)
}
