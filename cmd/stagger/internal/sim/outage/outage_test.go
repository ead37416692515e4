package outage_test

import (
	"context"
	"errors"
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/stagger/stagger/cmd/stagger/internal/sim/outage"
)

var usual = outage.Scenario{
	Clients: 2000, Period: time.Minute, Capacity: 100, Outage: time.Minute, Duration: 13 * time.Minute, Seed: 1,
	Attempts: 20, Base: 5 * time.Second, Cap: 30 * time.Second, PerBudget: 100,
}

func compare(t rapid.TB, s outage.Scenario) (fixed, exponential, jitter, budget outage.Result) {
	t.Helper()
	r := compareAll(t, s)
	return r[0], r[1], r[2], r[3]
}

func compareAll(t rapid.TB, s outage.Scenario) []outage.Result {
	t.Helper()
	if err := s.Check(); err != nil {
		t.Fatal(err)
	}
	r, err := s.Compare(context.Background(), outage.Strategies(), func(float64) {})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func peak(r outage.Result) int {
	count, _ := r.Load.Peak()
	return count
}

// Four clients call at 0, 25, 50 and 75 s. The server, which takes two a second,
// is down from 100 to 110 s.
func TestASmallCaseWorkedOut(t *testing.T) {
	fixed, exponential, _, _ := compare(t, outage.Scenario{
		Clients: 4, Period: 100 * time.Second, Capacity: 2, Outage: 10 * time.Second, Duration: 199 * time.Second,
		Attempts: 4, Base: 4 * time.Second, Cap: time.Minute, PerBudget: 1,
	})
	calls := func(r outage.Result) map[int]uint32 {
		bySecond := map[int]uint32{}
		for i, n := range r.Load[100:] {
			if n > 0 {
				bySecond[100+i] = n
			}
		}
		return bySecond
	}
	// The third retry is the last, and two clients lose it.
	if got, want := calls(fixed), (map[int]uint32{104: 4, 108: 4, 112: 4, 125: 1, 150: 1, 175: 1}); !reflect.DeepEqual(got, want) {
		t.Errorf("fixed: calls %v, want %v", got, want)
	}
	if fixed.GivenUp != 2 || fixed.Unserved != 0 || fixed.Recovery.Round(time.Second) != 65*time.Second {
		t.Errorf("fixed: %d given up, %d unserved, recovery in %v", fixed.GivenUp, fixed.Unserved, fixed.Recovery)
	}
	if got, want := calls(exponential), (map[int]uint32{104: 4, 112: 4, 125: 1, 128: 2, 150: 1, 175: 1}); !reflect.DeepEqual(got, want) {
		t.Errorf("exponential: calls %v, want %v", got, want)
	}
	if exponential.GivenUp != 0 || exponential.Recovery.Round(time.Second) != 18*time.Second {
		t.Errorf("exponential: %d given up, recovery in %v", exponential.GivenUp, exponential.Recovery)
	}
}

func TestJitterLowersThePeakAndABudgetTheTotal(t *testing.T) {
	fixed, exponential, jitter, budget := compare(t, usual)
	if peak(fixed) < 2000 || peak(exponential) < 2000 || peak(jitter) > 700 || peak(budget) > peak(jitter) {
		t.Errorf("peaks %d, %d, %d, %d", peak(fixed), peak(exponential), peak(jitter), peak(budget))
	}
	if jitter.Unserved > 0 || jitter.Recovery > min(fixed.Recovery, exponential.Recovery) {
		t.Errorf("recovery in %v, %v, %v", fixed.Recovery, exponential.Recovery, jitter.Recovery)
	}
	// One period of calls, the reserve, and a tenth of those and the broken calls.
	if during := budget.Load[60:120].Total(); during > 2000+2000+400 || during > jitter.Load[60:120].Total()/2 || budget.GivenUp <= jitter.GivenUp {
		t.Errorf("with a budget, %d calls during the outage and %d given up", during, budget.GivenUp)
	}
}

// A restart: the server is back at once, and all its clients return within a second.
func TestBookingBeatsAFixedRetryAfter(t *testing.T) {
	r := compareAll(t, outage.Scenario{
		Clients: 10_000, Period: time.Hour, Capacity: 100, Duration: 2 * time.Hour, Seed: 1,
		Attempts: 200, Base: time.Second, Cap: 30 * time.Second, PerBudget: 1,
	})
	jitter, limiter, booked := r[2], r[4], r[5]
	if booked.Unserved > 0 || booked.Recovery > 110*time.Second || limiter.Recovery < 5*booked.Recovery {
		t.Errorf("recovery in %v booked, and in %v with a limiter", booked.Recovery, limiter.Recovery)
	}
	if 2*booked.Load.Total() > jitter.Load.Total() {
		t.Errorf("%d calls booked, and %d with jitter alone", booked.Load.Total(), jitter.Load.Total())
	}
	unguarded, auto := r[6], r[7]
	if unguarded.Unserved == 0 && unguarded.Recovery < 5*auto.Recovery {
		t.Errorf("recovery in %v unguarded, and in %v behind Auto", unguarded.Recovery, auto.Recovery)
	}
	if extra := auto.Load.Total() - booked.Load.Total(); auto.Unserved > 0 || auto.Recovery > 110*time.Second || extra > 10_000 {
		t.Errorf("behind Auto, recovery in %v, with %d more calls", auto.Recovery, extra)
	}
}

func TestTheSeedDecides(t *testing.T) {
	other := usual
	other.Seed++
	_, _, first, _ := compare(t, usual)
	_, _, again, _ := compare(t, usual)
	_, _, reseeded, _ := compare(t, other)
	if !reflect.DeepEqual(first, again) || reflect.DeepEqual(first, reseeded) {
		t.Error("results must be equal for one seed, and differ for two")
	}
}

func TestRecoveryIsNoFasterThanCapacityAllows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		span := func(name string, least, most time.Duration) time.Duration {
			return time.Duration(rapid.Int64Range(int64(least), int64(most)).Draw(t, name))
		}
		count := func(name string, most int) int { return rapid.IntRange(1, most).Draw(t, name) }
		s := outage.Scenario{
			Clients: count("clients", 50), Capacity: count("capacity", 20), Attempts: count("attempts", 10), PerBudget: count("perBudget", 60),
			Period: span("period", time.Second, 10*time.Second), Outage: span("outage", 0, 10*time.Second),
			Duration: span("duration", 21*time.Second, time.Minute), Base: span("base", 1, time.Second), Cap: span("cap", time.Second, 1<<63-1),
		}
		for _, r := range compareAll(t, s) {
			least := time.Duration((s.Clients-1)/s.Capacity-1) * time.Second
			if r.Unserved < 0 || r.Unserved == 0 && r.Recovery < max(least, 0) {
				t.Fatalf("%s: %d unserved, recovery in %v", r.Strategy.Name, r.Unserved, r.Recovery)
			}
		}
	})
}

func TestCompareEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := usual.Compare(ctx, outage.Strategies(), func(float64) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
