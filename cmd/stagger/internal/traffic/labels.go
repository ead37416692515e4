package traffic

import (
	"encoding/binary"
	"math/bits"
)

// labels numbers the combinations of field values that requests have.
type labels struct {
	values       [fields]commonNames
	combinations commonNames     // of four bytes for each field's number
	recent       [1 << 14]uint64 // by labelHash: the top of it, then the label
	path         []byte
	key          [4 * fields]byte
}

func newLabels() *labels {
	l := &labels{combinations: commonNames{names: newNames(), free: 1 << 15, most: 1<<labelBits - 1}}
	for f := range l.values {
		l.values[f] = commonNames{names: newNames(), free: 1 << 12, most: 1 << 17}
	}
	return l
}

// labelHash is the same for entries whose fields are written the same.
func labelHash(e *Entry) uint64 {
	path := withoutQuery(e.Path)
	return hashOf(e.Workload) ^ bits.RotateLeft64(hashOf(e.Agent), 16) ^ bits.RotateLeft64(hashOf(path), 32) ^ bits.RotateLeft64(hashOf(e.Chosen), 48)
}

func (l *labels) number(e *Entry, hash uint64) uint32 {
	const labelMask = 1<<labelBits - 1
	recent := &l.recent[hash%uint64(len(l.recent))]
	if *recent^hash <= labelMask {
		return uint32(*recent & labelMask)
	}
	l.path = appendRoute(l.path[:0], e.Path)
	complete := true
	for f, text := range [fields][]byte{Workload: workloadOf(e.Workload), Agent: e.Agent, Path: l.path, Chosen: e.Chosen} {
		number := l.values[f].number(text)
		binary.LittleEndian.PutUint32(l.key[4*f:], number)
		complete = complete && (number != 0 || len(text) == 0)
	}
	label := l.combinations.number(l.key[:])
	if complete && label != 0 { // else the entry must be seen again, to count towards being kept
		*recent = hash&^labelMask | uint64(label)
	}
	return label
}

// commonNames keeps only the texts that recur, once it has many. A report
// shows the frequent ones alone, so a log in which every path or agent differs
// need not cost memory. The more texts it holds, the more often a new one must
// be seen, which leaves room for a herd that begins late in a long log.
type commonNames struct {
	*names
	free, most int // how many texts are kept at first sight, and at all
	candidates []candidate
}

// A candidate is the text that holds the majority among the new ones that hash
// to its place.
type candidate struct{ hash, votes uint32 }

func (c *commonNames) number(text []byte) uint32 {
	if len(text) == 0 {
		return 0
	}
	hash := hashOf(text)
	if number := c.find(hash); number != 0 || !c.admit(hash) {
		return number
	}
	return c.add(text, hash)
}

func (c *commonNames) admit(hash uint64) bool {
	if c.len() < c.free || c.len() >= c.most {
		return c.len() < c.most
	}
	if c.candidates == nil {
		c.candidates = make([]candidate, 1<<14)
	}
	switch leader := &c.candidates[hash>>32%uint64(len(c.candidates))]; {
	case leader.hash == uint32(hash):
		if leader.votes++; int(leader.votes) > c.len()/c.free {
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
