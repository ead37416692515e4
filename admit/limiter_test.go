package admit_test

import (
	"container/heap"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/stagger/stagger/admit"
	"github.com/stagger/stagger/internal/load"
)

var start = time.Date(2026, 5, 4, 0, 0, 0, 0, time.UTC)

// A manner is how long a refused client really waits. Below zero it never returns.
type manner func(told time.Duration) time.Duration

func exact(told time.Duration) time.Duration { return told }
func wholeSeconds(told time.Duration) time.Duration {
	return (told + time.Second - 1).Truncate(time.Second)
}
func everySecond(time.Duration) time.Duration { return time.Second }
func never(time.Duration) time.Duration       { return -1 }

// A group is clients of one manner, who first call evenly over a span.
type group struct {
	clients    int
	from, over time.Duration
	manner     manner
	random     bool // in place of evenly

	calls    int
	overFour int // clients that needed more calls than that
	lastDone time.Duration
}

func (g *group) callsEach() float64 { return float64(g.calls) / float64(g.clients) }

type call struct {
	at    time.Duration
	group *group
	nth   int
}

type agenda []call

func (a agenda) Len() int           { return len(a) }
func (a agenda) Less(i, j int) bool { return a[i].at < a[j].at }
func (a agenda) Swap(i, j int)      { a[i], a[j] = a[j], a[i] }
func (a *agenda) Push(c any)        { *a = append(*a, c.(call)) }
func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}

// play runs the groups until nobody is left, with up to 5 ms on the network for
// each call, and returns the busiest second of calls after the first.
func play(l *admit.Limiter, groups ...*group) (laterPeak int) {
	random := rand.New(rand.NewPCG(1, 2))
	var calls agenda
	send := func(at time.Duration, g *group, nth int) {
		heap.Push(&calls, call{at + time.Duration(random.Int64N(int64(5*time.Millisecond))), g, nth})
	}
	for _, g := range groups {
		for i := range g.clients {
			at := g.over * time.Duration(i) / time.Duration(g.clients)
			if g.random {
				at = time.Duration(random.Int64N(int64(g.over)))
			}
			send(g.from+at, g, 1)
		}
	}
	series := load.NewSeries(time.Hour)
	for len(calls) > 0 {
		c := heap.Pop(&calls).(call)
		c.group.calls++
		if c.nth == 5 {
			c.group.overFour++
		}
		series.Add(c.at)
		if told := l.Book(start.Add(c.at)); told == 0 {
			c.group.lastDone = c.at
		} else if wait := c.group.manner(told); wait >= 0 {
			send(c.at+wait, c.group, c.nth+1)
		}
	}
	laterPeak, _ = series[1:].Peak()
	return laterPeak
}

var obedient = map[string]manner{"exact": exact, "whole seconds": wholeSeconds}

func TestHerdIsServedAtTheRateInTwoCalls(t *testing.T) {
	for name, m := range obedient {
		for _, rate := range []float64{0.3, 2.5, 100} {
			g := &group{clients: int(rate * 100), manner: m}
			peak := play(admit.New(rate), g)
			if g.lastDone > 102*time.Second || g.callsEach() > 2.01 || peak > int(math.Ceil(rate*1.1)) {
				t.Errorf("%s at %v a second: done in %v, %.2f calls each, peak %d", name, rate, g.lastDone, g.callsEach(), peak)
			}
		}
	}
}

func TestHerdThatTakesAWhileToArrive(t *testing.T) {
	for name, m := range obedient {
		for _, over := range []time.Duration{2 * time.Second, 10 * time.Second, 30 * time.Second} {
			g := &group{clients: 10_000, over: over, manner: m}
			play(admit.New(100), g)
			t.Logf("%s over %v: done in %v, %.2f calls each", name, over, g.lastDone, g.callsEach())
			if g.lastDone > 105*time.Second || g.callsEach() > 2.3 {
				t.Fail()
			}
		}
	}
}

func TestImpatientClientsDoNotPushTheOthersFarBack(t *testing.T) {
	for name, m := range obedient {
		for _, over := range []time.Duration{0, 100 * time.Millisecond, time.Second, 3 * time.Second} {
			patient := &group{clients: 9000, over: over, manner: m}
			play(admit.New(100), patient, &group{clients: 1000, over: over, manner: everySecond})
			t.Logf("%s over %v: done in %v, %.2f calls each", name, over, patient.lastDone, patient.callsEach())
			if patient.lastDone > 150*time.Second {
				t.Fail()
			}
		}
	}
}

func TestNobodyQueuesBehindClientsWhoLeft(t *testing.T) {
	passerBy := &group{clients: 1, from: 100 * time.Millisecond, manner: exact}
	second := &group{clients: 1000, from: 4 * time.Second, manner: exact}
	play(admit.New(100), &group{clients: 100_000, manner: never}, passerBy, second)
	if passerBy.calls != 1 || second.lastDone > 15*time.Second {
		t.Errorf("a passer-by made %d calls, and a second herd was served by %v", passerBy.calls, second.lastDone)
	}
}

func TestUsualTrafficGoesOnBesideAHerd(t *testing.T) {
	herd, usual := &group{clients: 5000, manner: wholeSeconds}, &group{clients: 3000, over: 100 * time.Second, manner: wholeSeconds}
	play(admit.New(100), herd, usual)
	t.Logf("herd: %v, %.2f calls each; usual: %.2f calls each", herd.lastDone, herd.callsEach(), usual.callsEach())
	if herd.lastDone > 90*time.Second || herd.callsEach() > 2.8 || usual.callsEach() > 1.6 {
		t.Fail()
	}
}

func TestBelowTheRateNobodyIsRefused(t *testing.T) {
	l, random, now := admit.New(100), rand.New(rand.NewPCG(1, 2)), start
	for i := range 200_000 {
		if i >= 30 { // the first come as one burst
			now = now.Add(time.Duration(random.ExpFloat64() / 90 * float64(time.Second)))
		}
		if wait := l.Book(now); wait != 0 {
			t.Fatalf("caller %d was told %v", i, wait)
		}
	}
}

func TestWaitsDoNotBunchAtTheCeiling(t *testing.T) {
	for ceiling, l := range map[time.Duration]*admit.Limiter{
		5 * time.Minute: admit.New(100),
		time.Minute:     admit.New(100, admit.WithMaxWait(time.Minute)),
	} {
		const clients = 100_000
		waits := load.NewSeries(time.Hour)
		for range clients {
			wait := l.Book(start)
			if wait > ceiling {
				t.Fatalf("told %v", wait)
			}
			waits.Add(wait)
		}
		if peak, _ := waits.Peak(); peak > load.Floor(clients, ceiling)*105/100 {
			t.Errorf("%d return in one second of %v", peak, ceiling)
		}
	}
}

func TestRateAndCeilingHoldForAnyArrivals(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rate := rapid.Float64Range(0.01, 50).Draw(t, "rate")
		ceiling := time.Duration(rapid.Int64Range(1, int64(time.Hour)).Draw(t, "ceiling"))
		l, now := admit.New(rate, admit.WithMaxWait(ceiling)), start
		var served []time.Time
		for _, gap := range rapid.SliceOfN(rapid.Int64Range(0, int64(3*time.Second)), 100, 300).Draw(t, "gaps") {
			now = now.Add(time.Duration(gap))
			if wait := l.Book(now); wait < 0 || wait > ceiling {
				t.Fatalf("told %v", wait)
			} else if wait > 0 {
				continue
			}
			for i, at := range served {
				if span := now.Sub(at); float64(len(served)-i) > rate*(span.Seconds()+1) {
					t.Fatalf("%d served in %v", len(served)-i+1, span)
				}
			}
			served = append(served, now)
		}
	})
}

func TestClockSetBackDoesNotCloseTheServer(t *testing.T) {
	l := admit.New(1)
	var waits []time.Duration
	for _, at := range []time.Duration{0, -time.Hour, -time.Hour + time.Second} {
		waits = append(waits, l.Book(start.Add(at)))
	}
	if want := []time.Duration{0, time.Second, 0}; !slices.Equal(waits, want) {
		t.Errorf("told %v, want %v", waits, want)
	}
}

func TestBookDoesNotAllocate(t *testing.T) {
	l := admit.New(100)
	if allocs := testing.AllocsPerRun(1000, func() { l.Book(start) }); allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
}

func TestBadSettingsPanic(t *testing.T) {
	for name, set := range map[string]func(){
		"zero":    func() { admit.New(0) },
		"NaN":     func() { admit.New(math.NaN()) },
		"ceiling": func() { admit.WithMaxWait(0) },
	} {
		func() {
			defer func() {
				if recover() == nil {
					t.Errorf("%s: no panic", name)
				}
			}()
			set()
		}()
	}
}

func TestBookingsAllowForSteadyTraffic(t *testing.T) {
	for i := range 4 {
		// The traffic begins with the herd or a minute before it.
		before, random := time.Duration(i/2)*time.Minute, i%2 == 1
		for name, m := range obedient {
			herd := &group{clients: 10_000, from: before, manner: m}
			span := before + 250*time.Second
			steady := &group{clients: 50 * int(span.Seconds()), over: span, manner: m, random: random}
			play(admit.New(100), herd, steady)
			took := herd.lastDone - before
			t.Logf("%s after %v: done in %v, %.2f calls each, %d with over four", name, before, took, herd.callsEach(), herd.overFour)
			if herd.overFour > 100 || took > 220*time.Second {
				t.Fail()
			}
		}
	}
}
