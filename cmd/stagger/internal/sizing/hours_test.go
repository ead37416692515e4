package sizing_test

import (
	"testing"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/sizing"
	"github.com/stagger/stagger/sleep"
)

func TestDailyTotalIsWhatThePlannerFetches(t *testing.T) {
	for _, c := range []struct {
		interval      time.Duration
		quiet, active string
	}{
		{5 * time.Minute, "22:30-05:30", ""},
		{3 * time.Hour, "22:30-05:30", ""},
		{3 * time.Minute, "22:30-05:30", "06:00-09:00"},
		{7 * time.Minute, "12:00-13:00", "20:00-16:00"},
		{time.Hour, "", "00:00-01:30"},
		{time.Hour, "22:00-22:00", "00:00-24:00"},
		{time.Hour, "22:00-22:00", "20:00-23:00"},
	} {
		q := ask(t, 1, c.interval, "1000/d")
		q.Quiet, _ = sleep.ParseHours(c.quiet)
		q.Active, _ = sleep.ParseHours(c.active)
		planner, err := sleep.New(sleep.Config{MAC: 0x240AC4000110, Tasks: []sleep.Task{{Interval: c.interval, Active: q.Active}}, Quiet: q.Quiet, Zone: time.UTC})
		if err != nil {
			t.Fatal(err)
		}
		var state sleep.State
		start, fetches := time.Date(2026, 6, 10, 0, 0, 0, 0, time.UTC), 0.0
		for now := start; now.Before(start.AddDate(0, 0, 11)); {
			clock := sleep.Clock{Wall: now}
			wake := planner.Wake(&state, clock)
			if wake.Due(0) && now.After(start.AddDate(0, 0, 1)) {
				fetches++
			}
			now = now.Add(wake.Sleep(clock))
		}
		if needed := sizing.Answer(q).Limits[0].Needed; needed < fetches/10 || needed > fetches/10+1 {
			t.Errorf("%+v: the plan has %v a day, and the device fetched %v", c, needed, fetches/10)
		}
	}
}

func TestWindowLiesWithinTheHours(t *testing.T) {
	q := ask(t, 1000, 3*time.Hour, "60/m")
	q.Active, _ = sleep.ParseHours("23:58-00:03")
	if plan := sizing.Answer(q); plan.Window != 5*time.Minute || plan.Fits || plan.IntervalThatFits != 0 {
		t.Errorf("five minutes cannot hold 1,000 requests at 60 a minute, but the plan is %+v", plan)
	}
	q.Window = new(6 * time.Minute)
	if q.Check() == nil {
		t.Error("a window longer than the hours is accepted")
	}
}
