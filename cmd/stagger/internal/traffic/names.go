package traffic

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"
)

// names numbers texts from 1; 0 is the empty text. It spends about 12 bytes on
// each beside the text itself, where a map of strings and its growth spend over
// 100. A public site's log has a new client every few lines.
type names struct {
	texts []byte   // one after the other
	ends  []uint32 // of each text, by its number
	table []uint32 // of numbers, by hash and linear probing; 0 is a free slot
}

func newNames() *names { return &names{ends: []uint32{0}, table: make([]uint32, 64)} }

func (n *names) len() int { return len(n.ends) - 1 }

func (n *names) text(number uint32) []byte {
	if number == 0 {
		return nil
	}
	return n.texts[n.ends[number-1]:n.ends[number]]
}

// find returns the number of a text, or 0.
func (n *names) find(text []byte) uint32 { return *n.slot(text) }

// slot returns where the table holds a text, or would.
func (n *names) slot(text []byte) *uint32 {
	for i := xxhash.Sum64(text); ; i++ {
		if slot := &n.table[i&uint64(len(n.table)-1)]; *slot == 0 || bytes.Equal(n.text(*slot), text) {
			return slot
		}
	}
}

// add numbers a text that find did not know.
func (n *names) add(text []byte) uint32 {
	n.texts = append(n.texts, text...)
	n.ends = append(n.ends, uint32(len(n.texts)))
	added := uint32(n.len())
	*n.slot(text) = added
	if 2*n.len() > len(n.table) { // a fuller table would compare many texts to find one
		n.table = make([]uint32, 2*len(n.table))
		for number := uint32(1); number <= added; number++ {
			*n.slot(n.text(number)) = number
		}
	}
	return added
}

// maxName is more than a report can show, and lets one byte hold a length.
const maxName = 255

// appendName appends a text, cut to maxName. One that is cut ends in a hash of
// the whole, so that tokens that differ only near their end stay apart.
func appendName(to, text []byte) []byte {
	if len(text) <= maxName {
		return append(to, text...)
	}
	end := maxName - len("…0123456789abcdef")
	for tries := utf8.UTFMax; tries > 1 && !utf8.RuneStart(text[end]); tries-- {
		end--
	}
	return fmt.Appendf(to, "%s…%016x", text[:end], xxhash.Sum64(text))
}
