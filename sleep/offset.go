package sleep

import (
	"math/bits"
	"time"
)

// These give the phase that stagger.PhaseOf gives a MAC address and no job.
// They are spelled out so that firmware need not link SHA-256 and package net.
const (
	macShape   = 0xCEF75B64A0368F6A // the first 8 bytes of SHA-256("\x00mac")
	goldenStep = 0x9E3779B97F4A7C15
)

// Offset returns the offset in [0, window) of the device with this MAC
// address, or 0 if the window is not positive. Neighbouring addresses are
// spread almost evenly, and scattered ones as by a hash.
//
// The result never changes between releases, and is what the command
// "stagger offset" prints.
func Offset(mac uint64, window time.Duration) time.Duration {
	return scale(macShape+mac*goldenStep, window)
}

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

// scale returns fraction/2^64 of d.
func scale(fraction uint64, d time.Duration) time.Duration {
	part, _ := bits.Mul64(fraction, uint64(max(d, 0)))
	return time.Duration(part)
}

// mix folds a word into a hash.
func mix(hash, word uint64) uint64 {
	high, low := bits.Mul64(hash^word, goldenStep)
	return high ^ low
}
