// Package traffic holds what a server received, as analyze works on it: a log
// of single requests, or series of evenly spaced samples.
package traffic

// A Log is requests in order of time. The zero value is not usable; a
// [Builder] makes one.
type Log struct {
	// Requests belongs to the caller, who may reorder it.
	Requests []Request

	clients *names
	labels  [][fields]string // by number
}

// A Request is one line of a log, packed into 12 bytes.
type Request struct {
	high   uint32 // of the time
	low    uint32 // the rest of the time, the top of the target, and the label
	client uint32 // below the rest of the target
}

// The 96 bits of a Request.
const (
	timeBits   = 44
	labelBits  = 16
	clientBits = 23
	// TargetBits is the width of [Request.Target].
	TargetBits = 96 - timeBits - labelBits - clientBits
)

// Earliest and Latest bound the times that a Request can hold, in Unix
// milliseconds. They are the years 1900 and 2190, so that the span of any log
// fits in a time.Duration.
const (
	Earliest = -2_208_988_800_000
	Latest   = 6_942_585_600_000
)

func newRequest(milli int64, client, label, target uint32) Request {
	packed := uint64(milli-Earliest)<<(64-timeBits) | uint64(target>>(32-clientBits)<<labelBits|label)
	return Request{uint32(packed >> 32), uint32(packed), target<<clientBits | client}
}

func (r Request) sinceEarliest() uint64 {
	return (uint64(r.high)<<32 | uint64(r.low)) >> (64 - timeBits)
}

func (r Request) label() uint32 { return r.low & (1<<labelBits - 1) }

// Milli returns when the request began, in Unix milliseconds.
func (r Request) Milli() int64 { return int64(r.sinceEarliest()) + Earliest }

// Second returns the Unix second in which the request began.
func (r Request) Second() int64 { return int64(r.sinceEarliest()/1000) + Earliest/1000 }

// Client returns the number of the request's client, from 1 to
// [Log.Clients], or 0 if it names none.
func (r Request) Client() uint32 { return r.client & (1<<clientBits - 1) }

// Target returns a fingerprint of the request's whole path and query, or 0 if
// it has none. It is the same on every run. Different targets may share one.
func (r Request) Target() uint32 {
	return (r.low>>labelBits<<(32-clientBits) | r.client>>clientBits) & (1<<TargetBits - 1)
}

// Clients returns how many different clients the log names.
func (l *Log) Clients() int { return l.clients.len() }

// ClientName returns the name of a numbered client.
func (l *Log) ClientName(client uint32) string { return string(l.clients.text(client)) }

// A Field is something that requests can be grouped by.
type Field int

// The fields of a request.
const (
	Workload Field = iota // the one that the log names, else that of the pod or client
	Agent
	Path   // without its query, and with * for each segment that is an ID
	Chosen // whichever the user asked for
	fields
)

// Value returns a field of a request. It is empty if the log has none, or if
// the value is too rare to keep among very many others.
func (l *Log) Value(r Request, f Field) string {
	value := l.labels[r.label()][f]
	if f == Workload && value == "" {
		return string(workloadOf(l.clients.text(r.Client())))
	}
	return value
}
