// Package traffic holds what a server received, as analyze works on it: a log
// of single requests, or series of evenly spaced samples.
package traffic

import "encoding/binary"

// A Log is requests in order of time. The zero value is not usable; a
// [Builder] makes one.
type Log struct {
	// Requests belongs to the caller, who may reorder it.
	Requests []Request

	clients *names
	labels  *labels
}

// A Request is one line of a log, packed into 12 bytes: 44 bits of time, 20 of
// label and 32 of client. The label numbers its combination of [Field] values.
type Request struct{ high, low, client uint32 }

const labelBits = 20

// Earliest and Latest bound the times that a Request can hold, in Unix
// milliseconds. They are the years 1900 and 2190, so that the span of any log
// fits in a time.Duration.
const (
	Earliest = -2_208_988_800_000
	Latest   = 6_942_585_600_000
)

func newRequest(milli int64, client, label uint32) Request {
	packed := uint64(milli-Earliest)<<labelBits | uint64(label)
	return Request{uint32(packed >> 32), uint32(packed), client}
}

func (r Request) packed() uint64 { return uint64(r.high)<<32 | uint64(r.low) }

func (r Request) label() uint32 { return r.low & (1<<labelBits - 1) }

// Milli returns when the request began, in Unix milliseconds.
func (r Request) Milli() int64 { return int64(r.packed()>>labelBits) + Earliest }

// Second returns the Unix second in which the request began.
func (r Request) Second() int64 { return int64(r.packed()>>labelBits/1000) + Earliest/1000 }

// Client returns the number of the request's client, from 1 to
// [Log.Clients], or 0 if it names none.
func (r Request) Client() uint32 { return r.client }

// Clients returns how many different clients the log names.
func (l *Log) Clients() int { return l.clients.len() }

// ClientName returns the name of a numbered client.
func (l *Log) ClientName(client uint32) string { return string(l.clients.text(client)) }

// A Field is something that requests can be grouped by.
type Field int

// The fields of a request.
const (
	Workload Field = iota // the workload or pod that the log names, else the client, without a replica's suffix
	Agent
	Path   // without its query, and with * for each segment that is an ID
	Chosen // whichever the user asked for
	fields
)

// Value returns a field of a request. It is empty if the log has none, or if
// the value is too rare to keep among very many others.
func (l *Log) Value(r Request, f Field) string {
	var number uint32
	if combination := l.labels.combinations.text(r.label()); len(combination) > 0 {
		number = binary.LittleEndian.Uint32(combination[4*f:])
	}
	if f == Workload && number == 0 {
		return string(workloadOf(l.clients.text(r.client)))
	}
	return string(l.labels.values[f].text(number))
}
