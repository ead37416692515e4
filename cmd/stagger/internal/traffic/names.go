package traffic

import (
	"bytes"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"
)

// names numbers texts from 1; 0 is the empty text. It spends about 12 bytes on
// each beside the text itself, where a map of strings and its growth spend over
// 100. A public site's log has a new client every few lines.
type names struct {
	texts []byte   // one after the other
	ends  []uint32 // of each text, by its number
	// table holds the numbers by hash, with linear probing; 0 is a free slot. Above
	// each number are bits of its hash, which spare comparing most other texts.
	table []uint32
}

const numberMask = 1<<clientBits - 1

func newNames() *names { return &names{ends: []uint32{0}, table: make([]uint32, 64)} }

func (n *names) len() int { return len(n.ends) - 1 }

func (n *names) text(number uint32) []byte {
	if number == 0 {
		return nil
	}
	return n.texts[n.ends[number-1]:n.ends[number]]
}

// find returns the number of a text, or 0.
func (n *names) find(text []byte) uint32 {
	slot, _ := n.slot(text)
	return *slot & numberMask
}

// slot returns where the table holds a text, or would, and the bits above its number.
func (n *names) slot(text []byte) (slot *uint32, tag uint32) {
	hash := xxhash.Sum64(text)
	tag = uint32(hash>>32) &^ numberMask
	for ; ; hash++ {
		slot = &n.table[hash&uint64(len(n.table)-1)]
		if *slot == 0 || *slot&^numberMask == tag && bytes.Equal(n.text(*slot&numberMask), text) {
			return slot, tag
		}
	}
}

// add numbers a text that find did not know.
func (n *names) add(text []byte) uint32 {
	n.texts = append(n.texts, text...)
	n.ends = append(n.ends, uint32(len(n.texts)))
	added := uint32(n.len())
	from := added
	if 4*n.len() > 3*len(n.table) {
		n.table, from = make([]uint32, 2*len(n.table)), 1
		// The small steps of append would leave four times their size as garbage.
		n.texts, n.ends = slices.Grow(n.texts, len(n.texts)), slices.Grow(n.ends, len(n.ends))
	}
	for number := from; number <= added; number++ {
		slot, tag := n.slot(n.text(number))
		*slot = tag | number
	}
	return added
}

// maxName is more than a report can show, and lets one byte hold a length.
const maxName = 255

func shortened(text []byte) []byte {
	if len(text) > maxName {
		return withHash(text)
	}
	return text
}

// withHash cuts a text to maxName and ends it with a hash of the whole, so that
// tokens that differ only near their end stay apart.
func withHash(text []byte) []byte {
	end := maxName - len("…0123456789abcdef")
	for tries := utf8.UTFMax; tries > 1 && !utf8.RuneStart(text[end]); tries-- {
		end--
	}
	return fmt.Appendf(nil, "%s…%016x", text[:end], xxhash.Sum64(text))
}
