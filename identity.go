package stagger

import (
	"encoding/binary"
	"encoding/hex"
	"net/netip"
	"strings"
)

// appendShape splits an ID into a shape, which it appends to dst, and a
// number. A change here would move every deployed fleet.
func appendShape(dst []byte, id string) ([]byte, uint64) {
	id = strings.ToLower(strings.TrimSpace(id))
	if mac, ok := ParseMAC(id); ok {
		return append(dst, "mac"...), mac
	}
	if addr, ok := parseIP(id); ok {
		dst = append(dst, "ip"...)
		b := addr.As16()
		if addr.Unmap().Is4() {
			return dst, uint64(binary.BigEndian.Uint32(b[12:]))
		}
		return hex.AppendEncode(dst, b[:8]), binary.BigEndian.Uint64(b[8:])
	}

	label, _, _ := strings.Cut(id, ".")
	end := len(label)
	for end > 0 && !isDigit(label[end-1]) {
		end--
	}
	if end == 0 {
		return append(dst, id...), 0
	}
	start := end
	for start > 0 && isDigit(label[start-1]) {
		start--
	}
	var number uint64
	for i := start; i < end; i++ {
		number = number*10 + uint64(label[i]-'0')
	}
	return append(append(append(dst, id[:start]...), '#'), id[end:]...), number
}

// ParseMAC returns the 48 bits of id, if [PhaseOf] takes it for a MAC address:
// twelve hex digits, bare or in equal groups of two, four or six between
// colons, dashes or dots. Between colons a byte may lack its leading zero.
func ParseMAC(id string) (mac uint64, ok bool) {
	id = strings.TrimSpace(id)
	if len(id) < len("0:0:0:0:0:0") || len(id) > len("00:00:00:00:00:00") {
		return 0, false
	}
	separator := ":"
	if i := strings.IndexAny(id, "-."); i >= 0 {
		separator = id[i : i+1]
	}
	groups := strings.Count(id, separator) + 1
	if 6%groups != 0 {
		return 0, false
	}
	width := 12 / groups
	for group := range strings.SplitSeq(id, separator) {
		unpadded := len(group) == 1 && width == 2 && separator == ":"
		if len(group) != width && !unpadded {
			return 0, false
		}
		mac <<= 4 * (width - len(group))
		for i := range len(group) {
			switch c := group[i]; {
			case isDigit(c):
				mac = mac<<4 | uint64(c-'0')
			case 'a' <= c|0x20 && c|0x20 <= 'f':
				mac = mac<<4 | uint64(c|0x20-'a'+10)
			default:
				return 0, false
			}
		}
	}
	return mac, true
}

// parseIP spares host names the error that netip would allocate for them.
func parseIP(id string) (netip.Addr, bool) {
	if id == "" || !isDigit(id[0]) && !strings.Contains(id, ":") {
		return netip.Addr{}, false
	}
	addr, err := netip.ParseAddr(id)
	return addr, err == nil
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
