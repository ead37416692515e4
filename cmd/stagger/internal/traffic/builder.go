package traffic

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// An Entry is a request as a log writes it. All but the time may be left out.
type Entry struct {
	Milli int64 // from Earliest to Latest
	// Shift is added to Milli if the log is built with [Builder.ShiftedLog]. It
	// keeps the second reading of a date such as 01/02/2024 until the rest of
	// the log has shown which is meant.
	Shift int64

	Client, Workload, Agent, Path, Chosen []byte
	// Replica is a pod or the like, whose name shows a Workload that is left out.
	Replica []byte
}

// maxClients is how many clients a log tells apart, if their names fit in
// maxClientBytes. The requests of later ones count as naming none.
const (
	maxClients     = 5_000_000
	maxClientBytes = 256 << 20
)

// A Builder gathers requests, in any order, into a Log.
//
// It holds them as variable-length numbers, about seven bytes each, until their
// count is known. A slice that grew as they came would need twice the log's
// final size at its last copy.
type Builder struct {
	clients *names
	labels  *labels
	unnamed int
	single  Batch // for Add

	chunks       [][]byte
	count        int
	disordered   bool
	milli, shift int64 // of the last request
	first, last  int64 // bounds of all times, shifted or not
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
func (b *Builder) Add(e *Entry) {
	b.single.Add(e)
	b.Take(&b.single)
}

// A Batch is entries that wait for a Builder. Filling one does the part of the
// work that needs no Builder, so that other goroutines can take it on.
type Batch struct {
	entries []waiting
	texts   []byte // each entry's client, and then its label
	route   []byte
}

type waiting struct {
	milli, shift        int64
	clientEnd, labelEnd int
	target              uint16
}

// Add adds an entry, and keeps none of its slices.
func (b *Batch) Add(e *Entry) {
	w := waiting{milli: e.Milli, shift: e.Shift}
	if len(e.Path) > 0 {
		w.target = uint16(1 + xxhash.Sum64(e.Path)%(1<<TargetBits-1))
	}
	workload := e.Workload
	if len(workload) == 0 && len(e.Replica) > 0 {
		workload = workloadOf(e.Replica)
	}
	b.route = appendRoute(b.route[:0], e.Path)
	b.texts = append(b.texts, shortened(e.Client)...)
	w.clientEnd = len(b.texts)
	b.texts = label(b.texts).with(workload).with(e.Agent).with(b.route).with(e.Chosen) // in the order of the fields
	w.labelEnd = len(b.texts)
	b.entries = append(b.entries, w)
}

// Take adds the requests of a batch, and empties it.
func (b *Builder) Take(batch *Batch) {
	start := 0
	for i := range batch.entries {
		w := &batch.entries[i]
		b.add(w, b.client(batch.texts[start:w.clientEnd]), b.labels.number(batch.texts[w.clientEnd:w.labelEnd]))
		start = w.labelEnd
	}
	batch.entries, batch.texts = batch.entries[:0], batch.texts[:0]
}

func (b *Builder) add(w *waiting, client, label uint32) {
	if n := len(b.chunks); n == 0 || len(b.chunks[n-1]) > chunkSize-5*binary.MaxVarintLen64 {
		b.chunks = append(b.chunks, make([]byte, 0, chunkSize))
	}
	chunk := b.chunks[len(b.chunks)-1]
	chunk = binary.AppendVarint(chunk, w.milli-b.milli)
	chunk = binary.AppendUvarint(chunk, uint64(client))
	chunk = binary.AppendUvarint(chunk, uint64(label))
	if w.shift == b.shift {
		chunk = binary.LittleEndian.AppendUint16(chunk, w.target)
	} else {
		chunk = binary.AppendVarint(binary.LittleEndian.AppendUint16(chunk, w.target|shiftFollows), w.shift)
	}
	b.chunks[len(b.chunks)-1] = chunk
	b.count++
	b.disordered = b.disordered || w.milli < b.last
	b.milli, b.shift = w.milli, w.shift
	b.first, b.last = min(b.first, w.milli, w.milli+w.shift), max(b.last, w.milli, w.milli+w.shift)
}

// shiftFollows is a bit above the target, set if the shift has changed.
const shiftFollows = 1 << TargetBits

func (b *Builder) client(name []byte) uint32 {
	if len(name) == 0 {
		return 0
	}
	if number := b.clients.find(name); number != 0 {
		return number
	}
	if b.clients.len() == maxClients || len(b.clients.texts) >= maxClientBytes {
		b.unnamed++
		return 0
	}
	return b.clients.add(name)
}

// Log returns the requests added so far.
func (b *Builder) Log() *Log { return b.log(false) }

// ShiftedLog is Log with each entry's Shift added to its time.
func (b *Builder) ShiftedLog() *Log { return b.log(true) }

func (b *Builder) log(shifted bool) *Log {
	log := &Log{clients: b.clients, labels: b.labels.all()}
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
			target := binary.LittleEndian.Uint16(chunk[i+j+k:])
			chunk = chunk[i+j+k+2:]
			if target&shiftFollows != 0 {
				newShift, n := binary.Varint(chunk)
				chunk = chunk[n:]
				if shifted {
					shift = newShift
				}
			}
			milli += step
			visit(newRequest(milli+shift, uint32(client), uint32(label), uint32(target&^shiftFollows)))
		}
	}
}
