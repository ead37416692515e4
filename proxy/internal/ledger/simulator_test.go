package ledger_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/proxy/internal/ledger"
)

var histories = flag.Uint64("histories", 1000, "how many histories the simulator plays")

// The lease and the spans are short, so that a history sees many of each.
const (
	tick    = 50 * time.Millisecond
	beat    = 5 * tick
	grace   = 4 * beat
	lease   = 6 * time.Second
	timeout = time.Second
)

// A world is an upstream, a store and some machines, moved on tick by tick.
// Reading the record, writing the journal, replacing the record and hearing of
// it are separate steps, so a fault can fall between any two.
type world struct {
	*rand.Rand
	now      time.Duration // the upstream's clock
	limits   []units.Limit
	weights  []ledger.Weight
	slow     bool // calls and the store take their time
	machines []*machine
	arrivals []arrival
	starts   int

	storeClock clock
	record     ledger.Record
	stamp      int
	backup     ledger.Record
	storeDown  bool
	restoring  time.Duration // until when the record may be incomplete
}

type arrival struct {
	at     time.Duration
	weight ledger.Weight
}

// A clock is off by any amount, and drifts.
type clock struct {
	offset time.Duration
	rate   float64
}

func (w *world) newClock() clock {
	return clock{time.Hour + w.upTo(1000*time.Hour), 1 + (w.Float64()-0.5)/2000}
}

func (w *world) read(c clock) ledger.Time { return c.offset + time.Duration(float64(w.now)*c.rate) }

func (w *world) upTo(d time.Duration) time.Duration { return time.Duration(w.Int64N(int64(d))) }

type machine struct {
	replica *ledger.Replica // nil while it is down
	clock   clock
	name    string // in the record, once it has been there
	hasDisk bool
	journal *ledger.Journal
	written time.Duration
	cutOff  bool
	queue   int // calls that are waiting
	demand  int // calls that arrive in a tick
	running []call
	served  int

	nextBeat time.Duration
	leaving  bool
	steps    []func() // what is left of its exchange with the store
}

type call struct {
	ends    time.Duration
	arrival int // its index, or -1 if it is never sent
	weight  ledger.Weight
}

func newWorld(seed uint64) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 0)), weights: []ledger.Weight{ledger.Call}}
	w.storeClock = w.newClock()
	w.machines = make([]*machine, 1+w.IntN(5))
	for i := range w.machines {
		w.machines[i] = &machine{hasDisk: w.IntN(4) > 0}
	}
	return w
}

func (w *world) start(m *machine) {
	w.starts++
	config := ledger.Config{Name: fmt.Sprint("r", w.starts), Journal: m.hasDisk, Lease: lease, Grace: grace}
	m.replica, m.clock, m.nextBeat, m.leaving = ledger.New(config, w.limits, timeout), w.newClock(), w.now, false
	if m.journal == nil {
		m.name = ""
		return
	}
	ago := w.now - m.written
	if w.IntN(10) == 0 {
		ago = -time.Hour // it has booted with a clock in the past
	}
	m.replica.Restore(m.journal, w.read(m.clock), ago)
}

// kill ends a process. Its calls have reached the upstream by then, or never do.
func (w *world) kill(m *machine) {
	for _, c := range m.running {
		if c.arrival >= 0 {
			w.arrivals[c.arrival].at = min(w.arrivals[c.arrival].at, w.now)
		}
	}
	m.replica, m.running, m.steps = nil, nil, nil
}

func (w *world) save(m *machine, last bool) {
	if m.hasDisk {
		m.journal, m.written = m.replica.Journal(w.read(m.clock), last), w.now
		w.call(m) // while the disk is busy
		m.replica.Saved(m.journal)
	}
}

func (w *world) reaches(m *machine) bool { return !m.cutOff && !w.storeDown }

// exchange lays out one round with the store.
func (w *world) exchange(m *machine) []func() {
	var (
		read     = ledger.Reading{Asked: w.read(m.clock)}
		stamp    int
		proposal ledger.Proposal
		leaving  = m.leaving
	)
	end := func() {
		if m.steps = nil; leaving {
			w.save(m, true)
			w.kill(m)
		}
	}
	reached := func(step func()) func() {
		return func() {
			if w.reaches(m) {
				step()
				return
			}
			m.replica.Disconnect()
			end()
		}
	}
	return []func(){
		reached(func() { read.Record, read.Now, stamp = w.record, w.read(w.storeClock), w.stamp }),
		func() { proposal = m.replica.Plan(read, leaving) },
		func() {
			if m.replica.JournalDue(w.read(m.clock)) {
				w.save(m, false)
			}
		},
		reached(func() {
			if stamp != w.stamp {
				m.steps, m.nextBeat = nil, w.now
				return
			}
			w.record, w.stamp, m.name = proposal.Record, w.stamp+1, proposal.Record[len(proposal.Record)-1].Name
		}),
		reached(func() {
			m.replica.Commit(proposal)
			end()
		}),
	}
}

func (w *world) call(m *machine) {
	now := w.read(m.clock)
	weight := w.weights[m.served%len(w.weights)]
	for ; m.queue > 0 && !m.leaving && m.replica.Take(now, weight); weight = w.weights[m.served%len(w.weights)] {
		c := call{w.now, -1, weight}
		if w.slow {
			c.ends += w.upTo(timeout - tick)
		}
		if !w.slow || w.IntN(10) > 0 {
			c.arrival = len(w.arrivals)
			w.arrivals = append(w.arrivals, arrival{[]time.Duration{w.now, c.ends}[w.IntN(2)], weight})
		}
		m.running, m.queue, m.served = append(m.running, c), m.queue-1, m.served+1
	}
	m.replica.Want(now, ledger.Weight(m.queue)*weight)
}

func (w *world) settle(m *machine) {
	m.running = slices.DeleteFunc(m.running, func(c call) bool {
		if c.ends <= w.now {
			m.replica.Settle(w.read(m.clock), c.weight, c.arrival >= 0)
		}
		return c.ends <= w.now
	})
}

func (w *world) step(m *machine) {
	w.settle(m)
	m.queue = min(m.queue+m.demand, 200)
	for w.call(m); m.replica.ReserveDue(w.read(m.clock)); w.call(m) {
		w.save(m, false)
	}
	w.settle(m)
	if len(m.steps) == 0 && w.now >= m.nextBeat {
		m.steps, m.nextBeat = w.exchange(m), w.now+beat
	}
	for len(m.steps) > 0 && (!w.slow || w.now < w.restoring || w.IntN(5) > 0) {
		next := m.steps[0]
		m.steps = m.steps[1:]
		next()
	}
}

func (w *world) run(length time.Duration, each func()) {
	for end := w.now + length; w.now < end; w.now += tick {
		each()
		for _, m := range w.machines {
			if m.replica != nil {
				w.step(m)
			}
		}
	}
}

// peak returns the most weight that the upstream saw in any span.
func (w *world) peak(span time.Duration) (most ledger.Weight) {
	arrivals := slices.SortedFunc(slices.Values(w.arrivals), func(a, b arrival) int { return int(a.at - b.at) })
	var sum ledger.Weight
	first := 0
	for _, a := range arrivals {
		for sum += a.weight; a.at-arrivals[first].at > span; first++ {
			sum -= arrivals[first].weight
		}
		most = max(most, sum)
	}
	return most
}

func (w *world) checkLimits(t *testing.T, seed uint64) {
	t.Helper()
	for _, limit := range w.limits {
		if peak := w.peak(limit.Per).Calls(); peak > float64(limit.Count) {
			t.Fatalf("history %d: %v calls under %v", seed, peak, limit)
		}
	}
}
