package logs

import (
	"bytes"
	"net/netip"
)

// fieldValue returns a cell without its padding, or nil if it holds no value.
func fieldValue(cell []byte) []byte {
	if len(cell) > 1 && cell[0] > ' ' && cell[len(cell)-1] > ' ' {
		return cell
	}
	if cell = bytes.TrimSpace(cell); isEmpty(cell) {
		return nil
	}
	return cell
}

// clientName drops what varies between one client's requests: a port, and the
// proxies that follow it in X-Forwarded-For.
func clientName(field []byte) []byte {
	if len(field) == 0 {
		return nil
	}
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

func isAddress(text []byte) bool {
	dots := 0
	for _, c := range text {
		switch {
		case c == '.':
			dots++
		case c == ':':
			_, err := netip.ParseAddr(string(text))
			return err == nil
		case !isDigit(c) && (dots > 0 || c|0x20-'a' > 5):
			return false
		}
	}
	return dots == 3
}
