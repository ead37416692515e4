package sleep_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stagger/stagger/internal/realweek"
	"github.com/stagger/stagger/sleep"
)

func TestOffsetComesBeforeTheFirstFetch(t *testing.T) {
	for _, wall := range []func(time.Time) time.Time{unknown, exact} {
		d := powerOn(t, every(5*minute), noon)
		d.wall = wall
		d.wantSleeps(t, 59*second, 300*second, 300*second)
		d.wantFetches(t, weather, time.TimeOnly, time.UTC, "12:01:06", "12:06:06")
	}
}

func TestFetchAtBootStillAppliesTheOffset(t *testing.T) {
	c := every(5 * minute)
	c.FetchAtBoot = true
	for _, wall := range []func(time.Time) time.Time{unknown, exact} {
		d := powerOn(t, c, noon)
		d.wall = wall
		d.wantSleeps(t, 359*second, 300*second, 300*second)
		d.wantFetches(t, weather, time.TimeOnly, time.UTC, "12:00:07", "12:06:06", "12:11:06")
	}
}

func TestNoOffsetOnceOneTaskWasUpdated(t *testing.T) {
	for name, updated := range map[string]int{"weather": weather, "departures": departures} {
		t.Run(name, func(t *testing.T) {
			c := every(5*minute, 5*minute)
			c.Tasks[1-updated].Active = sleep.Hours{From: 6 * hour, To: 9 * hour}
			d := powerOn(t, c, noon)
			d.wantSleeps(t, 59*second, 300*second, 300*second)
			if len(d.fetches[updated]) != 2 || len(d.fetches[1-updated]) != 0 {
				t.Errorf("fetches: %v", d.fetches)
			}
		})
	}
}

func TestOffsetIsAppliedOnceThoughNoFetchEverSucceeds(t *testing.T) {
	d := powerOn(t, every(minute), noon)
	d.fails = func(time.Time) bool { return true }
	d.wantSleeps(t, 59*second, minute, minute, minute)
}

func TestEachColdBootHasTheSameOffset(t *testing.T) {
	c := every(5 * minute)
	c.Formula = nil
	d := powerOn(t, c, noon)
	for range 3 {
		d.state = sleep.State{}
		d.wantSleeps(t, sleep.Offset(testMAC, minute), 5*minute)
	}
}

func TestSmallOffsets(t *testing.T) {
	c := every(5 * minute)
	c.Formula = func(uint64, time.Duration) time.Duration { return second / 4 }
	powerOn(t, c, noon).wantSleeps(t, second/4, 5*minute)

	c.Formula = func(uint64, time.Duration) time.Duration { return 0 }
	d := powerOn(t, c, noon)
	d.wantSleeps(t, 5*minute, 5*minute)
	d.wantFetches(t, weather, time.TimeOnly, time.UTC, "12:00:07", "12:05:07")
}

func TestSlowStartUpDoesNotEatTheOffset(t *testing.T) {
	d := powerOn(t, every(5*minute), noon)
	wake := d.planner.Wake(&d.state, sleep.Clock{Awake: second})
	if got := wake.Sleep(sleep.Clock{Awake: 70 * second}); got != 59*second {
		t.Errorf("slept %v, want the whole offset", got)
	}
}

func TestNoDriftIn10000Cycles(t *testing.T) {
	for _, wall := range []func(time.Time) time.Time{unknown, exact} {
		d := powerOn(t, every(3*hour, 3*minute), noon)
		d.wall = wall
		for i := range 10_001 {
			d.fetchTime = time.Duration(i%97) * 101 * time.Millisecond
			d.cycle()
		}
		for task, interval := range []time.Duration{3 * hour, 3 * minute} {
			for i, at := range d.fetches[task] {
				if want := noon.Add(59*second + time.Duration(i)*interval); !at.Equal(want) {
					t.Fatalf("task %d: fetch %d at %v, want %v", task, i, at, want)
				}
			}
		}
		if w, n := len(d.fetches[weather]), len(d.fetches[departures]); w != 167 || n != 10_000 {
			t.Errorf("%d and %d fetches, want 167 and 10000", w, n)
		}
	}
}

func TestSlotsThatPassWhileAwakeAreSkipped(t *testing.T) {
	d := powerOn(t, every(minute), noon)
	d.fetchTime = 150 * second
	d.wantSleeps(t, 59*second, 30*second, 30*second)
}

func TestButtonPressKeepsTheSlot(t *testing.T) {
	d := powerOn(t, every(5*minute), noon)
	d.wantSleeps(t, 59*second, 300*second)
	d.now = d.now.Add(-200 * second)
	d.wantSleeps(t, 200*second, 300*second)
	d.wantFetches(t, weather, time.TimeOnly, time.UTC, "12:01:06", "12:06:06")
}

func TestFailuresBackOffThenReturnToTheSlot(t *testing.T) {
	d := powerOn(t, every(3*hour), noon)
	d.fails = func(now time.Time) bool { return now.Before(noon.Add(40 * minute)) }
	d.runFor(4 * hour)

	fetches := d.fetches[weather]
	retries := fetches[1 : len(fetches)-1]
	if len(retries) < 5 {
		t.Fatalf("only %d retries", len(retries))
	}
	for i, at := range retries {
		if wait, least := at.Sub(fetches[i]), minute<<i; wait < least || wait >= 2*least {
			t.Errorf("retry %d came after %v, want [%v, %v)", i+1, wait, least, 2*least)
		}
	}
	if last, want := fetches[len(fetches)-1], noon.Add(3*hour+59*second); !last.Equal(want) {
		t.Errorf("came back at %v, want %v", last, want)
	}

	d.fails = func(time.Time) bool { return true }
	if nap := d.cycle(); nap >= 2*minute {
		t.Errorf("a success did not reset the backoff: slept %v", nap)
	}
}

func TestLongOutageCostsOneWakeAnInterval(t *testing.T) {
	d := powerOn(t, every(5*minute), noon)
	d.fails = func(time.Time) bool { return true }
	d.runFor(day) // enough failures to overflow a careless shift
	d.wantSleeps(t, 5*minute, 5*minute)
	if d.wakes > 1+288+2+2 {
		t.Errorf("%d wakes", d.wakes)
	}
}

func TestRetriesAreSpreadEvenAmongEqualOffsets(t *testing.T) {
	var perSecond [120]int
	for i := range uint64(1000) {
		c := every(hour)
		c.MAC += 60 * i
		d := powerOn(t, c, noon)
		d.fails = func(time.Time) bool { return true }
		d.cycle()
		perSecond[d.cycle()/second]++
	}
	if peak := slices.Max(perSecond[:]); peak > 34 {
		t.Errorf("%d of 1000 devices retry in one second", peak)
	}
}

func TestOneTaskFailingLeavesTheOtherAlone(t *testing.T) {
	d := powerOn(t, every(hour, hour), noon)
	d.cycle()
	wake := d.planner.Wake(&d.state, sleep.Clock{})
	wake.Failed(departures)
	wake.Failed(-1)
	wake.Failed(sleep.MaxTasks)
	wake.Sleep(sleep.Clock{})

	wake = d.planner.Wake(&d.state, sleep.Clock{})
	if wake.Due(weather) || !wake.Due(departures) || wake.Due(-1) || wake.Due(sleep.MaxTasks) {
		t.Error("want only departures to be due")
	}
}

func TestPlanningAllocatesNothing(t *testing.T) {
	zone := loadZone(t, "Europe/Berlin")
	config := realweek.Config(testMAC, zone)
	now := noon
	allocs := testing.AllocsPerRun(10, func() {
		var state sleep.State
		for range 1000 {
			planner, _ := sleep.New(config)
			wake := planner.Wake(&state, sleep.Clock{Wall: now})
			wake.Failed(weather)
			now = now.Add(wake.Sleep(sleep.Clock{Wall: now}))
		}
	})
	if allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
}
