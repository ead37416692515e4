package traffic

import (
	"bytes"

	"github.com/cespare/xxhash/v2"
)

// A label is the values of a request's fields, each behind a byte that gives
// its length. Most requests share theirs with many others.
type label []byte

func (l label) with(value []byte) label {
	value = shortened(value)
	return append(append(l, byte(len(value))), value...)
}

func (l label) value(f Field) []byte {
	for ; len(l) > 0; f-- {
		end := 1 + int(l[0])
		if f == 0 {
			return l[1:end]
		}
		l = l[end:]
	}
	return nil
}

// labels numbers the labels of a log.
type labels struct {
	commonNames
	values [fields]commonNames
	common label
	last   uint32
}

// A report shows a handful of values, so these many are ample.
const freeValues, freeLabels = 1 << 12, 1 << 14

func newLabels() *labels {
	l := &labels{commonNames: commonNames{names: newNames(), free: freeLabels}}
	for f := range l.values {
		l.values[f] = commonNames{names: newNames(), free: freeValues}
	}
	return l
}

// number leaves a rare value out of the label, so that the request keeps its
// other values.
func (l *labels) number(whole label) uint32 {
	if bytes.Equal(whole, l.text(l.last)) { // as in a burst
		return l.last
	}
	if l.last = l.find(whole); l.last != 0 {
		return l.last
	}
	l.common = l.common[:0]
	for f := range fields {
		value := whole.value(f)
		if len(value) > 0 && l.values[f].number(value) == 0 {
			value = nil
		}
		l.common = l.common.with(value)
	}
	return l.commonNames.number(l.common)
}

// all returns the values of each label, by its number.
func (l *labels) all() [][fields]string {
	all := make([][fields]string, l.len()+1)
	for number := range all {
		for f := range fields {
			all[number][f] = string(label(l.text(uint32(number))).value(f))
		}
	}
	return all
}

// commonNames keeps only the texts that recur, once it has many. A report
// shows the frequent ones alone, so a log in which every path or agent differs
// need not cost memory. The more texts it holds, the more often a new one must
// be seen, which leaves room for a herd that begins late in a long log.
type commonNames struct {
	*names
	free       int // how many texts are kept at first sight
	candidates []candidate
}

// A candidate is the text that holds the majority among the new ones that hash
// to its place.
type candidate struct{ hash, votes uint32 }

// number returns 0 for a text that is not kept.
func (c *commonNames) number(text []byte) uint32 {
	if number := c.find(text); number != 0 || !c.admit(text) {
		return number
	}
	return c.add(text)
}

func (c *commonNames) admit(text []byte) bool {
	fullness := c.len() / c.free
	switch {
	case fullness == 0:
		return true
	case c.len() == 1<<labelBits-1:
		return false
	case c.candidates == nil:
		c.candidates = make([]candidate, 1<<14)
	}
	hash := xxhash.Sum64(text)
	switch leader := &c.candidates[hash>>32%uint64(len(c.candidates))]; {
	case leader.hash == uint32(hash):
		if leader.votes++; int(leader.votes) > fullness*fullness {
			*leader = candidate{}
			return true
		}
	case leader.votes > 1:
		leader.votes--
	default:
		*leader = candidate{uint32(hash), 1}
	}
	return false
}
