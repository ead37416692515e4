package traffic

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"hash/maphash"
	"unicode/utf8"
)

// names numbers texts from 1; 0 is the empty text. It spends about 12 bytes on
// each beside the text itself, where a map of strings spends 60, and holds no
// pointers for the garbage collector to follow.
type names struct {
	seed   maphash.Seed
	blocks [][]byte // each text follows one byte that gives its length
	places []uint32 // by number: the block, and the offset in it
	table  []uint32 // numbers, by hash with linear probing; 0 is a free slot
	cut    []byte   // the last text that had to be shortened
}

const (
	blockBits = 16
	maxName   = 255
)

func newNames() *names {
	return &names{seed: maphash.MakeSeed(), blocks: [][]byte{{0}}, places: []uint32{0}, table: make([]uint32, 64)}
}

func (n *names) len() int { return len(n.places) - 1 }

func (n *names) size() int { return len(n.blocks) << blockBits }

func (n *names) text(number uint32) []byte {
	place := n.places[number]
	stored := n.blocks[place>>blockBits][place&(1<<blockBits-1):]
	return stored[1 : 1+int(stored[0])]
}

// number returns the number of a text. One that is new gets the next number if
// admit agrees, and 0 otherwise.
func (n *names) number(text []byte, admit func(hash uint64) bool) uint32 {
	if len(text) == 0 {
		return 0
	}
	if len(text) > maxName {
		text = n.shorten(text)
	}
	hash := maphash.Bytes(n.seed, text)
	slot := n.slot(text, hash)
	if *slot != 0 || !admit(hash) {
		return *slot
	}
	*slot = uint32(len(n.places))
	n.store(text)
	if 4*n.len() > 3*len(n.table) {
		n.grow()
	}
	return uint32(n.len())
}

// shorten ends a text with a checksum of the whole, so that tokens that differ
// only near their end stay apart.
func (n *names) shorten(text []byte) []byte {
	end := maxName - len("…00000000")
	for tries := utf8.UTFMax; tries > 1 && !utf8.RuneStart(text[end]); tries-- {
		end--
	}
	n.cut = fmt.Appendf(n.cut[:0], "%s…%08x", text[:end], crc32.ChecksumIEEE(text))
	return n.cut
}

// slot returns where the table holds a text, or would.
func (n *names) slot(text []byte, hash uint64) *uint32 {
	for i := hash; ; i++ {
		if slot := &n.table[i&uint64(len(n.table)-1)]; *slot == 0 || bytes.Equal(n.text(*slot), text) {
			return slot
		}
	}
}

func (n *names) store(text []byte) {
	last := len(n.blocks) - 1
	if len(n.blocks[last])+1+len(text) > 1<<blockBits {
		n.blocks, last = append(n.blocks, make([]byte, 0, 1<<blockBits)), last+1
	}
	n.places = append(n.places, uint32(last<<blockBits|len(n.blocks[last])))
	n.blocks[last] = append(append(n.blocks[last], byte(len(text))), text...)
}

func (n *names) grow() {
	n.table = make([]uint32, 2*len(n.table))
	for number := uint32(1); int(number) <= n.len(); number++ {
		text := n.text(number)
		*n.slot(text, maphash.Bytes(n.seed, text)) = number
	}
}
