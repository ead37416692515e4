package outage

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"time"

	"github.com/stagger/stagger"
	"github.com/stagger/stagger/admit"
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
	limiter *admit.Limiter // in front of a server that books
	random  *rand.PCG
	back    time.Duration // when the outage ends

	// agenda holds, by step, each client's next call. A client has one at most.
	agenda map[int64][]client
	second time.Duration // the one that served counts
	served int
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
	if strategy.books {
		w.limiter = admit.New(float64(s.Capacity))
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

// play makes the calls that fall in [from, to).
func (w *world) play(ctx context.Context, from, to time.Duration, progress func(done float64)) error {
	for step := int64(from / roundTrip); step <= int64(to/roundTrip) && ctx.Err() == nil; step++ {
		calls, ok := w.agenda[step]
		if !ok {
			continue
		}
		delete(w.agenda, step)
		for _, c := range calls {
			if c.at < to && ctx.Err() == nil {
				w.answer(c, w.serve(c.at))
			}
		}
		progress(float64(step) / float64(w.Duration/roundTrip))
	}
	return ctx.Err()
}

// serve counts a call, and returns the server's refusal, if any. Clients obey a
// wait that comes with it exactly.
func (w *world) serve(at time.Duration) error {
	w.Load.Add(at)
	if second := at.Truncate(time.Second); second != w.second {
		w.second, w.served = second, 0
	}
	if down := w.Period <= at && at < w.back; down {
		return errRefused
	}
	if w.limiter != nil {
		if wait := w.limiter.Book(time.Unix(0, int64(at))); wait > 0 {
			return retry.Booked(errRefused, wait)
		}
		return nil
	}
	switch {
	case w.served < w.Capacity:
		w.served++
		return nil
	case w.Strategy.fixedAfter:
		return retry.Booked(errRefused, w.Cap)
	}
	return errRefused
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
