// Package findingtest makes up logs and series whose herds are known, for tests and
// benchmarks.
package findingtest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/stagger/stagger"
	"github.com/stagger/stagger/cmd/stagger/internal/traffic"
)

// A Traffic is a log in the making. Times are seconds from its start.
type Traffic struct {
	*rand.Rand
	Span         float64
	WholeSeconds bool // as in the Common Log Format
	Unnamed      bool // no client field

	start    float64
	requests *traffic.Builder
}

// New returns an empty log of the given length. The seed decides all that is
// drawn for it.
func New(seed uint64, span float64) *Traffic {
	t := &Traffic{Rand: rand.New(rand.NewPCG(seed, 0x5eed)), Span: span, requests: traffic.NewBuilder()}
	t.start = 1.7e9 + 1e6*t.Float64()
	return t
}

// Request logs one request, if it falls within the log.
func (t *Traffic) Request(at float64, client, path string) {
	if at < 0 || at >= t.Span {
		return
	}
	if at += t.start; t.WholeSeconds {
		at = math.Floor(at)
	}
	if t.Unnamed {
		client = ""
	}
	t.requests.Add(&traffic.Entry{Milli: int64(at * 1000), Client: []byte(client), Path: []byte(path)})
}

// Stray logs one request at any time.
func (t *Traffic) Stray(at time.Time, client string) {
	t.requests.Add(&traffic.Entry{Milli: at.UnixMilli(), Client: []byte(client)})
}

// StartAtMidnight makes the log's times those of the clock, in UTC. It must
// precede all requests.
func (t *Traffic) StartAtMidnight() { t.start -= math.Mod(t.start, 86400) }

// Time returns the moment at some seconds from the start.
func (t *Traffic) Time(at float64) time.Time {
	return time.UnixMilli(int64((t.start + at) * 1000)).UTC()
}

// Log returns the requests so far.
func (t *Traffic) Log() *traffic.Log { return t.requests.Log() }

// Between draws evenly from [low, high).
func (t *Traffic) Between(low, high float64) float64 { return low + (high-low)*t.Float64() }

// Scale draws from [low, high) so that each power of ten is as likely.
func (t *Traffic) Scale(low, high float64) float64 { return low * math.Pow(high/low, t.Float64()) }

// A Timer describes clients that repeat on a period. They are called Name-0,
// Name-1 and so on.
type Timer struct {
	Name          string
	Clients       int
	Period, First float64
	Width         float64 // within which each client has a fixed place
	Jitter        float64 // added to that, drawn anew each cycle
	Walk          float64 // the deviation of a step that adds up over cycles
	Miss          float64 // the share of wakes left out
	Late          float64 // the share of clients that join during the first half
	Renamed       bool    // each wake comes under a new name, as a CronJob's pod does
	Extra         int     // each wake has up to this many more requests
}

// Herd adds clients in step.
func (t *Traffic) Herd(timer Timer) {
	t.fleet(timer, func(string) float64 { return t.Float64() * timer.Width })
}

// Hashed adds clients with random phases.
func (t *Traffic) Hashed(timer Timer) {
	t.fleet(timer, func(string) float64 { return -t.Float64() * timer.Period })
}

// Numbered adds clients with the phases of their names.
func (t *Traffic) Numbered(timer Timer) {
	period := time.Duration(timer.Period * float64(time.Second))
	t.fleet(timer, func(name string) float64 { return -stagger.PhaseOf(name, "").Offset(period).Seconds() })
}

func (t *Traffic) fleet(timer Timer, offset func(name string) float64) {
	for i := range timer.Clients {
		name, joins := timer.Name+"-"+strconv.Itoa(i), 0.0
		if t.Float64() < timer.Late {
			joins = t.Float64() * t.Span / 2
		}
		for due := timer.First + offset(name); due < t.Span; due += timer.Period + timer.Walk*t.NormFloat64() {
			if due < joins || t.Float64() < timer.Miss {
				continue
			}
			at, name := due+t.Float64()*timer.Jitter, name
			if timer.Renamed {
				name += "-" + strconv.Itoa(int(due))
			}
			for range 1 + t.IntN(timer.Extra+1) {
				t.Request(at, name, "/poll")
				at += t.Float64() * 0.2
			}
		}
	}
}

// A Crowd draws the name of a client.
type Crowd func() string

// Pool returns a crowd of the clients that a Timer of that name and size has.
func (t *Traffic) Pool(name string, size int) Crowd {
	return func() string { return name + "-" + strconv.Itoa(t.IntN(size)) }
}

// Visitors returns a crowd in which a few clients are very busy and most are rare.
func (t *Traffic) Visitors(size int) Crowd {
	return func() string {
		n := int(t.Scale(1, float64(size+1)))
		return fmt.Sprintf("172.%d.%d.%d", 16+n>>16, n>>8&255, n&255)
	}
}

// Steady adds requests at independent times.
func (t *Traffic) Steady(requests int, crowd Crowd) {
	for range requests {
		t.Request(t.Float64()*t.Span, crowd(), "/")
	}
}

// Sessions adds visits of several requests each.
func (t *Traffic) Sessions(requests int, crowd Crowd) {
	for requests > 0 {
		at, client := t.Float64()*t.Span, crowd()
		for n := 1 + t.IntN(8); n > 0; n, requests = n-1, requests-1 {
			t.Request(at, client, "/page")
			at += t.ExpFloat64() * 2
		}
	}
}

// Bursts adds crowds that come at random times, each up to widest seconds long.
func (t *Traffic) Bursts(requests, bursts int, widest float64, crowd Crowd) {
	for range bursts {
		at, width := t.Float64()*t.Span, t.Between(0.2, 1)*widest
		for range int(t.Between(0.5, 1.5) * float64(requests/bursts)) {
			t.Request(at+t.Float64()*width, crowd(), "/news")
		}
	}
}

// Daily adds requests that follow the sun. A sharpness of 1 gives a sine wave.
func (t *Traffic) Daily(requests int, sharpness float64, crowd Crowd) {
	for requests > 0 {
		at := t.Float64() * t.Span
		if t.Float64() < 0.05+0.95*math.Pow((1+math.Sin(2*math.Pi*at/86400))/2, sharpness) {
			t.Request(at, crowd(), "/")
			requests--
		}
	}
}
