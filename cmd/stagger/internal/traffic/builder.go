package traffic

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
)

// An Entry is a request as a log writes it. All but the time may be left out.
type Entry struct {
	Milli int64 // from Earliest to Latest
	// Shift is added to Milli if the log is built with [Builder.ShiftedLog]. It
	// keeps the second reading of a date such as 01/02/2024 until the rest of
	// the log has shown which is meant.
	Shift int64

	Client, Workload, Agent, Path, Chosen []byte
}

// maxClients is how many clients a log tells apart, if their names fit in
// maxClientBytes. The requests of later ones count as naming none.
const (
	maxClients     = 5_000_000
	maxClientBytes = 256 << 20
)

// A Builder gathers requests, in any order, into a Log.
//
// It holds them as variable-length numbers, about five bytes each, until their
// count is known. A slice that grew as they came would need twice the log's
// final size at its last copy.
type Builder struct {
	clients *names
	labels  *labels
	unnamed int
	warmed  uint64 // only keeps the compiler from dropping the reads that warm the cache

	chunks      [][]byte
	count       int
	disordered  bool
	previous    Entry // only its times
	first, last int64 // bounds of all times, shifted or not
}

const chunkSize = 64 << 10

// NewBuilder returns a Builder that holds no requests.
func NewBuilder() *Builder {
	return &Builder{clients: newNames(), labels: newLabels(), first: Latest, last: Earliest}
}

// Len returns the number of requests added.
func (b *Builder) Len() int { return b.count }

// Unnamed returns how many requests lost their client's name, because there
// were too many clients.
func (b *Builder) Unnamed() int { return b.unnamed }

// Add adds one request. It keeps none of the entry's slices.
func (b *Builder) Add(e *Entry) { b.add(e, hashOf(e.Client), labelHash(e)) }

// A Batch is entries that wait for a Builder. Filling one does the part of the
// work that needs no Builder, so that other goroutines can take it on.
type Batch struct{ entries []hashedEntry }

type hashedEntry struct {
	Entry
	client, label uint64
}

// Add adds an entry, whose slices must not change until [Builder.Take].
func (b *Batch) Add(e *Entry) {
	b.entries = slices.Grow(b.entries, 1)[:len(b.entries)+1]
	h := &b.entries[len(b.entries)-1]
	h.Entry, h.client, h.label = *e, hashOf(e.Client), labelHash(e)
}

// Take adds the requests of a batch, and empties it.
func (b *Builder) Take(batch *Batch) {
	// A loop that does nothing else lets the processor wait for many cache
	// misses at once.
	for i := range batch.entries {
		b.warmed |= b.clients.table[batch.entries[i].client&uint64(len(b.clients.table)-1)]
	}
	for i := range batch.entries {
		h := &batch.entries[i]
		b.add(&h.Entry, h.client, h.label)
	}
	batch.entries = batch.entries[:0]
}

func (b *Builder) add(e *Entry, clientHash, labelHash uint64) {
	if n := len(b.chunks); n == 0 || len(b.chunks[n-1]) > chunkSize-4*binary.MaxVarintLen64 {
		b.chunks = append(b.chunks, make([]byte, 0, chunkSize))
	}
	chunk := b.chunks[len(b.chunks)-1]
	chunk = binary.AppendVarint(chunk, e.Milli-b.previous.Milli)
	chunk = binary.AppendUvarint(chunk, uint64(b.client(e.Client, clientHash)))
	// The label's lowest bit says whether a new shift follows.
	if label := uint64(b.labels.number(e, labelHash)) << 1; e.Shift == b.previous.Shift {
		chunk = binary.AppendUvarint(chunk, label)
	} else {
		chunk = binary.AppendVarint(binary.AppendUvarint(chunk, label|1), e.Shift)
	}
	b.chunks[len(b.chunks)-1] = chunk
	b.count++
	b.disordered = b.disordered || e.Milli < b.last
	b.previous.Milli, b.previous.Shift = e.Milli, e.Shift
	b.first, b.last = min(b.first, e.Milli, e.Milli+e.Shift), max(b.last, e.Milli, e.Milli+e.Shift)
}

func (b *Builder) client(name []byte, hash uint64) uint32 {
	if len(name) == 0 {
		return 0
	}
	if number := b.clients.find(hash); number != 0 {
		return number
	}
	if b.clients.len() == maxClients || b.clients.size() >= maxClientBytes {
		b.unnamed++
		return 0
	}
	return b.clients.add(name, hash)
}

// Log returns the requests added so far.
func (b *Builder) Log() *Log { return b.log(false) }

// ShiftedLog is Log with each entry's Shift added to its time.
func (b *Builder) ShiftedLog() *Log { return b.log(true) }

func (b *Builder) log(shifted bool) *Log {
	log := &Log{clients: b.clients.withoutTable(), labels: b.labels}
	if b.disordered || shifted {
		log.Requests = b.sorted(shifted)
	} else {
		log.Requests = make([]Request, 0, b.count)
		b.each(false, func(r Request) { log.Requests = append(log.Requests, r) })
	}
	return log
}

// sorted deals the requests into buckets by time, which puts each near its
// place in one pass, and then sorts each bucket.
func (b *Builder) sorted(shifted bool) []Request {
	const perBucket = 16
	width := bits.Len64(uint64(max(b.last-b.first, 0)) / uint64(b.count/perBucket+1))
	next := make([]uint32, b.count/perBucket+2)
	b.each(shifted, func(r Request) { next[(r.Milli()-b.first)>>width+1]++ })
	for i := 1; i < len(next); i++ {
		next[i] += next[i-1]
	}
	requests := make([]Request, b.count)
	b.each(shifted, func(r Request) {
		place := &next[(r.Milli()-b.first)>>width]
		requests[*place] = r
		*place++
	})
	start := uint32(0)
	for _, end := range next {
		slices.SortFunc(requests[start:end], byTime)
		start = end
	}
	return requests
}

func byTime(x, y Request) int { return cmp.Compare(x.Milli(), y.Milli()) }

func (b *Builder) each(shifted bool, visit func(Request)) {
	var milli, shift int64
	for _, chunk := range b.chunks {
		for len(chunk) > 0 {
			step, i := binary.Varint(chunk)
			client, j := binary.Uvarint(chunk[i:])
			label, k := binary.Uvarint(chunk[i+j:])
			if chunk = chunk[i+j+k:]; label&1 != 0 {
				newShift, n := binary.Varint(chunk)
				if chunk = chunk[n:]; shifted {
					shift = newShift
				}
			}
			milli += step
			visit(newRequest(milli+shift, uint32(client), uint32(label>>1)))
		}
	}
}
