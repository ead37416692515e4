package outage

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"time"

	"github.com/stagger/stagger"
	"github.com/stagger/stagger/internal/load"
	"github.com/stagger/stagger/retry"
)

// roundTrip is how long a call takes. It is also the step of the clock: nothing
// that a call causes falls in its own step, so calls need no sorting.
const roundTrip = 20 * time.Millisecond

var errRefused = errors.New("refused")

// A world is one run of a scenario.
type world struct {
	Scenario
	Result

	policy  retry.Policy
	budgets []retry.Budget
	server  server
	random  *rand.PCG
	back    time.Duration // when the outage ends

	// agenda holds, by step, each client's next call. A client has one at most.
	agenda map[int64][]client
}

// A client is carried by value in the agenda, so that a step reads memory in
// order however large the fleet.
type client struct {
	at       time.Duration // of its next call
	id       int32
	failures int32 // of that call so far
	waiting  bool  // not served since the outage began
}

func newWorld(s Scenario, strategy Strategy) *world {
	w := &world{
		Scenario: s,
		Result:   Result{Strategy: strategy, Load: load.NewSeries(s.Duration)},
		policy:   retry.Policy{Attempts: s.Attempts, Base: s.Base, Cap: s.Base, MaxAfter: retry.NoDeadline},
		random:   rand.NewPCG(s.Seed, 0),
		back:     s.Period + s.Outage,
		agenda:   map[int64][]client{},
	}
	if strategy.doubles {
		w.policy.Cap = s.Cap
	}
	if strategy.budget {
		w.budgets = make([]retry.Budget, (s.Clients-1)/s.PerBudget+1)
	}
	return w
}

func (w *world) run(ctx context.Context, progress func(done float64)) (Result, error) {
	for id := int32(0); int(id) < w.Clients && ctx.Err() == nil; id++ {
		w.rest(client{id: id}, -1) // just before 0, where the first slot lies
	}
	if err := w.play(ctx, 0, w.Period, progress); err != nil {
		return Result{}, err
	}

	clear(w.agenda)
	w.Unserved = w.Clients
	for id := int32(0); int(id) < w.Clients && ctx.Err() == nil; id++ {
		w.answer(client{id: id, at: w.Period, waiting: true}, errRefused)
	}
	err := w.play(ctx, w.Period, w.Duration, progress)
	return w.Result, err
}

// play makes the calls that fall in [from, to), to a server that has just started.
func (w *world) play(ctx context.Context, from, to time.Duration, progress func(done float64)) error {
	w.server = w.newServer()
	for step := int64(from / roundTrip); step <= int64(to/roundTrip) && ctx.Err() == nil; step++ {
		w.server.step(time.Duration(step) * roundTrip)
		calls, ok := w.agenda[step]
		if !ok {
			continue
		}
		delete(w.agenda, step)
		for _, c := range calls {
			if c.at < to && ctx.Err() == nil {
				w.call(c)
			}
		}
		progress(float64(step) / float64(w.Duration/roundTrip))
	}
	return ctx.Err()
}

// call counts a call, and passes it to the server if that is up.
func (w *world) call(c client) {
	w.Load.Add(c.at)
	if down := w.Period <= c.at && c.at < w.back; down {
		w.answer(c, errRefused)
		return
	}
	w.server.call(c)
}

// answer gives a client the outcome of its call, and plans its next.
func (w *world) answer(c client, refusal error) {
	now, policy := c.at+roundTrip, w.policy
	if w.budgets != nil {
		// Neighbouring IDs have neighbouring slots, so they are dealt out.
		policy.Budget = &w.budgets[int(c.id)%len(w.budgets)]
	}
	if c.failures == 0 {
		policy.Budget.Earn()
	}
	if refusal == nil {
		if c.waiting {
			if w.Unserved--; w.Unserved == 0 {
				w.Recovery = now - w.back
			}
		}
		w.rest(client{id: c.id}, now)
		return
	}

	jitter := stagger.Phase(math.MaxUint64) // the end of the window: no jitter
	if w.Strategy.jitter {
		jitter = stagger.Phase(w.random.Uint64())
	}
	c.failures++
	wait, stop := policy.Next(int(c.failures), refusal, retry.NoDeadline, jitter)
	if stop != nil {
		w.GivenUp++
		w.rest(c, now)
		return
	}
	w.plan(c, now+min(wait, w.Duration))
}

// rest plans a new call in the client's next slot. As with stagger.Every, slots
// that passed during its retries are skipped.
func (w *world) rest(c client, now time.Duration) {
	slots := stagger.Schedule{Period: w.Period, Phase: stagger.Nth(int(c.id), w.Clients)}
	c.failures = 0
	w.plan(c, time.Duration(slots.Next(time.Unix(0, int64(now))).UnixNano()))
}

func (w *world) plan(c client, at time.Duration) {
	c.at = at
	step := int64(at / roundTrip)
	w.agenda[step] = append(w.agenda[step], c)
}
