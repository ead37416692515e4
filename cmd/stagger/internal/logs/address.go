package logs

import (
	"bytes"
	"net/netip"
	"slices"
)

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
	dot, colon := -1, -1
	for at := 0; n >= 0; at++ {
		if dot < at {
			dot = indexFrom(text, at, '.')
		}
		if colon < at {
			colon = indexFrom(text, at, ':')
		}
		var found []byte
		switch {
		case dot < colon:
			found, at = ipv4At(text, dot)
		case colon < dot:
			found, at = ipv6At(text, colon)
		default:
			return address
		}
		if found != nil {
			address, n = found, n-1
		}
	}
	return address
}

// indexFrom returns the length of the text if the byte is not there.
func indexFrom(text []byte, from int, c byte) int {
	if i := bytes.IndexByte(text[min(from, len(text)):], c); i >= 0 {
		return from + i
	}
	return len(text)
}

// ipv4At returns the address whose first dot is at the given place, if any, and
// the last place that it has looked at.
func ipv4At(text []byte, dot int) (address []byte, last int) {
	if dot == 0 || !isDigit(text[dot-1]) {
		return nil, dot
	}
	start := dot
	for start > 0 && isDigit(text[start-1]) {
		start--
	}
	end, dots := dot, 0
	for ; end < len(text); end++ {
		if text[end] == '.' && end+1 < len(text) && isDigit(text[end+1]) {
			dots++
		} else if !isDigit(text[end]) {
			break
		}
	}
	// Java writes host/10.0.0.1:5512, where Chrome/120.0.0.0 has no port.
	isVersion := start > 1 && text[start-1] == '/' && isLetter(text[start-2]) && (end == len(text) || text[end] != ':')
	if dots != 3 || end-start > len("255.255.255.255") || isVersion {
		return nil, max(end-1, dot)
	}
	return text[start:end], end
}

// ipv6At is ipv4At for a colon. It also reads a MAC address.
func ipv6At(text []byte, colon int) (address []byte, last int) {
	end, colons, short := colon, 0, false
	for ; end < len(text) && (text[end] == ':' || isHex(text[end])); end++ {
		if text[end] == ':' {
			colons, short = colons+1, short || end > colon && text[end-1] == ':'
		}
	}
	const inMAC = 5
	// An IPv4 address, as in ::ffff:10.0.0.1, is found by its dots.
	if colons < inMAC && !short || end+1 < len(text) && text[end] == '.' && isDigit(text[end+1]) {
		return nil, end - 1
	}
	start := colon
	for start > 0 && isHex(text[start-1]) {
		start--
	}
	if start > 0 && isLetter(text[start-1]) { // a label, as in source:2001:db8::1
		start, colons = colon+1, colons-1
	}
	word := bytes.TrimSuffix(text[start:end], []byte(":"))
	if !slices.ContainsFunc(word, isDigit) { // a name in C++, as in Face::add
		return nil, end - 1
	}
	if len(word) == len("00:00:00:00:00:00") && !short && colons <= inMAC+1 {
		return word, end
	}
	for _, candidate := range [...][]byte{word, withoutPort(word)} {
		if isAddress(candidate) {
			return candidate, end
		}
	}
	return nil, end - 1
}

func isHex(c byte) bool { return isDigit(c) || c|0x20-'a' < 6 }

// clientName drops what varies between one client's requests: a port, and the
// proxies that follow it in X-Forwarded-For.
func clientName(field []byte) []byte {
	if first, _, listed := cut(field, ','); listed && isAddress(first) {
		field = first
	}
	host, port, found := cut(field, ':')
	if found && (field[0] == '[' && field[len(field)-1] != ']' || bytes.IndexByte(port, ':') < 0 && isAddress(host)) {
		return withoutPort(field)
	}
	return field
}

// withoutPort is for an address that is known to end in a port. Some servers
// write no brackets around one of IPv6.
func withoutPort(address []byte) []byte {
	host, _ := cutLast(address, ':')
	return bytes.Trim(host, "[]")
}

// isAddress allows leading zeros in IPv4, which package netip does not.
func isAddress(text []byte) bool {
	if bytes.IndexByte(text, ':') < 0 {
		return bytes.Count(text, []byte(".")) == 3 && len(bytes.TrimLeft(text, "0123456789.")) == 0
	}
	_, err := netip.ParseAddr(string(text))
	return err == nil
}
