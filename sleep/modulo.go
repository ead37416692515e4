package sleep

import "time"

// Modulo returns the offset that much existing firmware computes: the last
// four bytes of the MAC address modulo the window, in whole seconds. It is 0
// for a window under a second.
//
// Use it to predict such firmware, not in new firmware. Chips that own four
// addresses each have MACs in steps of 4, and those reach only 15 of the
// offsets in a 60 s window.
func Modulo(mac uint64, window time.Duration) time.Duration {
	seconds := window / time.Second
	if seconds <= 0 {
		return 0
	}
	return time.Duration(uint32(mac)) % seconds * time.Second
}
