package gate_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/stagger/stagger/internal/gate"
)

const ms = time.Millisecond

func newAuto() *gate.Auto { return gate.NewAuto(&gate.Line{MaxWait: gate.DefaultMaxWait}) }

// A herd always has a caller for a free place.
type herd struct {
	*gate.Auto
	now     time.Duration
	working []job // by end
}

type job struct {
	ticket *gate.Ticket
	end    time.Duration
}

// run goes on for a span, in which work that begins as the nth in flight takes took(n).
func (h *herd) run(span time.Duration, took func(n int) time.Duration) {
	for until := h.now + span; h.now < until; {
		for h.HasRoom(h.now) {
			t := &gate.Ticket{Caller: context.Background()}
			h.Hold(h.now, t)
			next := job{t, h.now + took(len(h.working)+1)}
			i, _ := slices.BinarySearchFunc(h.working, next.end, func(j job, end time.Duration) int { return int(j.end - end - 1) })
			h.working = slices.Insert(h.working, i, next)
		}
		waiting := &gate.Ticket{Caller: context.Background()}
		h.Hold(h.now, waiting)
		h.Withdraw(h.now, waiting)

		first := h.working[0]
		h.now, h.working = first.end, h.working[1:]
		h.End(h.now, first.ticket, true)
	}
}

// pool is a server with workers and a queue.
func pool(workers int, work time.Duration) func(int) time.Duration {
	return func(n int) time.Duration { return work * time.Duration(max(n, workers)) / time.Duration(workers) }
}

func TestLimitSettlesAtTheWorkersAndAShortQueue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		workers := rapid.IntRange(2, 60).Draw(t, "workers")
		work := time.Duration(rapid.IntRange(50, 1000).Draw(t, "milliseconds")) * ms
		h := &herd{Auto: newAuto()}
		h.run(60*work, pool(workers, work))
		// The first callers may have queued already, and that counts as part of the work.
		most := pool(workers, work)(14) + time.Second
		if took := pool(workers, work)(h.Limit()); h.Limit() < workers || took > max(most, 2*work) {
			t.Fatalf("a limit of %d, with which work takes %v", h.Limit(), took)
		}
	})
}

func TestLimitFollowsTheServer(t *testing.T) {
	for name, c := range map[string]struct {
		workers  int
		work     time.Duration
		from, to int
	}{
		"fewer workers":    {10, 200 * ms, 10, 40},
		"more workers":     {200, 200 * ms, 200, 800},
		"slower work":      {50, 2 * time.Second, 50, 75},
		"far quicker work": {50, 10 * ms, 50, 500},
		"far slower work":  {50, 3 * time.Second, 50, 75},
	} {
		h := &herd{Auto: newAuto()}
		h.run(5*time.Second, pool(50, 200*ms))
		h.run(60*c.work+5*time.Second, pool(c.workers, c.work))
		if h.Limit() < c.from || h.Limit() > c.to {
			t.Errorf("%s: a limit of %d", name, h.Limit())
		}
	}
}

func TestServerThatIsDownStartsCold(t *testing.T) {
	h := &herd{Auto: newAuto()}
	cold := h.Limit()
	h.run(5*time.Second, pool(50, 200*ms))
	for _, j := range h.working {
		h.End(h.now, j.ticket, false)
	}
	if h.Limit() != cold {
		t.Errorf("a limit of %d", h.Limit())
	}
}

// Whatever callers and the server do, no place is lost, and nobody is held beside a free one.
func TestTicketsAreAccountedFor(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, now := newAuto(), time.Duration(0)
		var tickets []*gate.Ticket
		var leave []context.CancelFunc
		some := func(t *rapid.T) int {
			if len(tickets) == 0 {
				t.Skip()
			}
			return rapid.IntRange(0, len(tickets)-1).Draw(t, "ticket")
		}
		t.Repeat(map[string]func(*rapid.T){
			"arrive": func(t *rapid.T) {
				for range rapid.IntRange(1, 20).Draw(t, "callers") {
					ctx, cancel := context.WithCancel(context.Background())
					ticket := &gate.Ticket{Caller: ctx, Wake: func() {}}
					tickets, leave = append(tickets, ticket), append(leave, cancel)
					if wait := a.Arrive(now, ticket); (wait > 0) != (ticket.State() == gate.Out) || wait > gate.DefaultMaxWait {
						t.Fatalf("told %v in state %v", wait, ticket.State())
					}
				}
			},
			"wait": func(t *rapid.T) {
				now += rapid.SampledFrom([]time.Duration{ms, 100 * ms, time.Second, 6 * time.Second}).Draw(t, "span")
			},
			"end": func(t *rapid.T) {
				done := rapid.Bool().Draw(t, "done")
				for _, ticket := range tickets[some(t):] {
					a.End(now, ticket, done)
				}
			},
			"leave":    func(t *rapid.T) { leave[some(t)]() },
			"withdraw": func(t *rapid.T) { a.Withdraw(now, tickets[some(t)]) },
			"pause":    func(t *rapid.T) { a.Pause(now, tickets[some(t)]) },
			"resume":   func(t *rapid.T) { a.Resume(now, tickets[some(t)]) },
			"book":     func(*rapid.T) { a.Book(now) },
			"": func(t *rapid.T) {
				in := map[gate.State]int{}
				for _, ticket := range tickets {
					in[ticket.State()]++
				}
				idle := a.Held() > 0 && a.Working() < a.Limit()
				if in[gate.Working] != a.Working() || in[gate.Held] != a.Held() || idle || a.Limit() < 2 || !(a.Rate() > 0) {
					t.Fatalf("%v, but %d working of %d, %d held, at a rate of %v", in, a.Working(), a.Limit(), a.Held(), a.Rate())
				}
			},
		})
	})
}
