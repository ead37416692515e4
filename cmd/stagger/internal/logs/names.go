package logs

import "hash/maphash"

// Names numbers the clients of a log from 1; 0 is the empty name.
//
// It is not a map, because a map of strings costs three cache misses a line,
// which made it most of the time to read a log. This costs one: it takes names
// with the same 64-bit hash to be the same, which in a log of ten million
// clients is wrong once in 400,000 runs, and then by one client.
type Names struct {
	text  []byte // all names, end to end
	ends  []int
	table []nameSlot // open addressing, at most three quarters full
	seed  maphash.Seed
}

type nameSlot struct {
	high, low uint32 // of the hash; two halves keep the slot to 12 bytes
	number    uint32
}

func newNames() Names {
	return Names{ends: []int{0}, table: make([]nameSlot, 1024), seed: maphash.MakeSeed()}
}

// Len returns one more than the highest number.
func (n *Names) Len() int { return len(n.ends) }

// Name returns the name that has a number.
func (n *Names) Name(number int) string {
	return string(n.text[n.ends[max(number-1, 0)]:n.ends[number]])
}

func (n *Names) number(name []byte) uint32 {
	if len(name) == 0 {
		return 0
	}
	hash := maphash.Bytes(n.seed, name)
	key := nameSlot{high: uint32(hash >> 32), low: uint32(hash), number: uint32(len(n.ends))}
	slot := n.find(key)
	if slot.number != 0 {
		return slot.number
	}
	*slot = key
	if n.text = append(n.text, name[:min(len(name), maxName)]...); len(name) > maxName {
		n.text = append(n.text, "…"...)
	}
	if n.ends = append(n.ends, len(n.text)); 4*len(n.ends) > 3*len(n.table) {
		n.grow()
	}
	return key.number
}

// find returns the slot that holds a key's hash, or the free one that would.
func (n *Names) find(key nameSlot) *nameSlot {
	for i := key.low; ; i++ {
		slot := &n.table[i&uint32(len(n.table)-1)]
		if slot.number == 0 || slot.high == key.high && slot.low == key.low {
			return slot
		}
	}
}

func (n *Names) grow() {
	old := n.table
	n.table = make([]nameSlot, 2*len(old))
	for _, slot := range old {
		if slot.number != 0 {
			*n.find(slot) = slot
		}
	}
}
