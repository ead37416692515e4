package traffic

import (
	"fmt"
	"hash/crc32"
	"hash/maphash"
	"unicode/utf8"
)

// names numbers texts from 1; 0 is the empty text. It spends about 18 bytes on
// each beside the text itself, where a map of strings spends 60, and holds no
// pointers for the garbage collector to follow.
//
// A text is recognised by 40 bits of its hash, beside those that place it in
// the table. That takes one cache miss where comparing the text takes three,
// and mistakes two names for one in about one of 100,000 logs of the most
// clients allowed.
type names struct {
	blocks [][]byte // each text follows one byte that gives its length
	places []uint32 // by number: the block, and the offset in it
	table  []uint64 // the top of a hash, then a number; with linear probing, and 0 for a free slot
}

const (
	blockBits  = 16
	numberMask = 1<<24 - 1
	maxName    = 255
)

var seed = maphash.MakeSeed()

// hashOf returns 0 for the empty text.
func hashOf(text []byte) uint64 {
	switch {
	case len(text) == 0:
		return 0
	case len(text) > maxName:
		text = shorten(text)
	}
	return maphash.Bytes(seed, text)
}

// shorten ends a long text with a checksum of the whole, so that tokens that
// differ only near their end stay apart.
func shorten(text []byte) []byte {
	end := maxName - len("…00000000")
	for tries := utf8.UTFMax; tries > 1 && !utf8.RuneStart(text[end]); tries-- {
		end--
	}
	return fmt.Appendf(nil, "%s…%08x", text[:end], crc32.ChecksumIEEE(text))
}

func newNames() *names {
	return &names{blocks: [][]byte{{0}}, places: []uint32{0}, table: make([]uint64, 64)}
}

func (n *names) len() int { return len(n.places) - 1 }

func (n *names) size() int { return len(n.blocks) << blockBits }

func (n *names) text(number uint32) []byte {
	place := n.places[number]
	stored := n.blocks[place>>blockBits][place&(1<<blockBits-1):]
	return stored[1 : 1+int(stored[0])]
}

// find returns the number of the text with that hash, or 0.
func (n *names) find(hash uint64) uint32 { return uint32(*n.slot(hash) & numberMask) }

// slot returns where the table holds a hash, or would.
func (n *names) slot(hash uint64) *uint64 {
	for i := hash; ; i++ {
		if slot := &n.table[i&uint64(len(n.table)-1)]; *slot^hash <= numberMask || *slot == 0 {
			return slot
		}
	}
}

// add numbers a text that find did not know.
func (n *names) add(text []byte, hash uint64) uint32 {
	if len(text) > maxName {
		text = shorten(text)
	}
	last := len(n.blocks) - 1
	if len(n.blocks[last])+1+len(text) > 1<<blockBits {
		n.blocks, last = append(n.blocks, make([]byte, 0, 1<<blockBits)), last+1
	}
	n.places = append(n.places, uint32(last<<blockBits|len(n.blocks[last])))
	n.blocks[last] = append(append(n.blocks[last], byte(len(text))), text...)
	n.enter(uint32(n.len()), hash)
	if 4*n.len() > 3*len(n.table) {
		n.table = make([]uint64, 2*len(n.table))
		for number := uint32(1); int(number) <= n.len(); number++ {
			n.enter(number, hashOf(n.text(number)))
		}
	}
	return uint32(n.len())
}

func (n *names) enter(number uint32, hash uint64) { *n.slot(hash) = hash&^numberMask | uint64(number) }

// withoutTable returns the same names in less memory, for text alone.
func (n *names) withoutTable() *names { return &names{blocks: n.blocks, places: n.places} }
