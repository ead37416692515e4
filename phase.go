package stagger

import (
	"crypto/sha256"
	"encoding/binary"
	"math/bits"
	"time"
)

// A Phase is a member's place in a cycle, as a 64-bit fraction of one: 0 is
// the start of the cycle and 1<<63 its middle.
type Phase uint64

// goldenStep is 2^64 divided by the golden ratio. Its multiples fill a circle
// evenly at every count, so no member needs to know the size of its fleet.
const goldenStep = 0x9E3779B97F4A7C15

// PhaseOf returns the phase of the member called id for the named job.
//
// Members whose IDs differ only by a number (web-7 and web-8, or neighbouring
// IP or MAC addresses) are spread almost evenly. Other IDs are spread as by a
// hash. Letter case, surrounding space, leading zeros and the spelling of an
// address make no difference. Each job shifts the phase by an amount of its
// own, so the gap between two jobs is the same on all numbered members.
//
// An ID must be unique among all callers of a backend, so qualify a name that
// repeats across clusters: web-0.eu1.
//
// The result never changes between releases. docs/phases.md has the formula.
func PhaseOf(id, job string) Phase {
	var buf [128]byte
	text, number := appendShape(append(append(buf[:0], job...), 0), id)
	sum := sha256.Sum256(text)
	return Phase(binary.BigEndian.Uint64(sum[:]) + number*goldenStep)
}

// Nth returns the phase of member i, counted from 0, in a fleet of exactly n.
// The spacing is exact, but every member moves when n changes.
// It panics unless 0 ≤ i < n.
func Nth(i, n int) Phase {
	if i < 0 || i >= n {
		panic("stagger: Nth needs 0 <= i < n")
	}
	// Rounding up keeps Offset, which rounds down, from landing a nanosecond
	// short of i/n of the window, in the second before.
	p, rest := bits.Div64(uint64(i), 0, uint64(n))
	if rest != 0 {
		p++
	}
	return Phase(p)
}

// Offset returns how far into a window the phase lies: a duration in
// [0, window), or 0 if the window is not positive.
func (p Phase) Offset(window time.Duration) time.Duration {
	offset, _ := bits.Mul64(uint64(p), uint64(max(window, 0)))
	return time.Duration(offset)
}
