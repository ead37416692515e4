// Package outage runs clients on real retry policies, on virtual time, against
// a server of limited capacity that goes down and comes back.
package outage

import (
	"context"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/setting"
	"github.com/stagger/stagger/cmd/stagger/internal/sim"
	"github.com/stagger/stagger/internal/load"
	"github.com/stagger/stagger/internal/units"
)

// Limits of a simulation, which keep it to minutes and to a machine's memory.
const (
	maxDuration = 7 * units.Day
	maxClients  = 5_000_000
	maxCalls    = 1e10 // if every attempt failed
)

// A Scenario is a fleet whose clients each call once a period, evenly spaced,
// and hold a connection open in between. After one period the server goes down.
// That breaks every connection, so all clients start to retry together.
type Scenario struct {
	Clients  int
	Period   time.Duration
	Capacity int // calls served in a second
	Outage   time.Duration
	Duration time.Duration
	Seed     uint64

	Attempts  int
	Base, Cap time.Duration
	PerBudget int // clients that share one budget
}

// DefaultScenario returns the usual settings, which Complete finishes.
func DefaultScenario() Scenario {
	return Scenario{Clients: 2000, Period: time.Minute, Outage: time.Minute, Attempts: 20, Base: 5 * time.Second, Cap: 30 * time.Second, PerBudget: 100}
}

// Complete fills in the settings that follow from others, unless they are given.
func (s Scenario) Complete(given func(setting.Name) bool) Scenario {
	if !given(setting.Capacity) {
		s.Capacity = load.Floor(3*s.Clients, s.Period)
	}
	if !given(setting.Duration) {
		s.Duration = min(min(s.Outage, maxDuration)+12*min(s.Period, maxDuration), maxDuration)
	}
	if !given(setting.Cap) {
		s.Cap = max(s.Cap, s.Base)
	}
	return s
}

// A Result is what one strategy did to the server, and to the clients.
type Result struct {
	Strategy Strategy
	Load     load.Series // calls that reached the server, retries included
	GivenUp  int64
	// Recovery is the time from the server's return until it had served every
	// client. It is set only if that happened: if Unserved is 0.
	Recovery time.Duration
	Unserved int
}

// Check reports why the scenario cannot be simulated, if so.
func (s Scenario) Check() error {
	period, outage, duration := units.FormatDuration(s.Period), units.FormatDuration(s.Outage), units.FormatDuration(s.Duration)
	switch {
	case s.Clients < 1 || s.Clients > maxClients:
		return setting.Errorf("%s %d cannot be simulated; use 1 to %d", setting.Clients, s.Clients, maxClients)
	case s.Period < time.Second:
		return setting.Errorf("%s %s is too short; use 1s or more", setting.Period, period)
	case s.Capacity < 1:
		return setting.Errorf("%s %d serves nobody; use 1 or more", setting.Capacity, s.Capacity)
	case s.Attempts < 1:
		return setting.Errorf("%s %d makes no call; use 1 or more", setting.Attempts, s.Attempts)
	case s.PerBudget < 1:
		return setting.Errorf("%s %d leaves a budget no clients; use 1 or more", setting.PerBudget, s.PerBudget)
	case s.Base <= 0:
		return setting.Errorf("%s %v is no wait; use a positive duration, like 1s", setting.Base, s.Base)
	case s.Cap < s.Base:
		return setting.Errorf("%s %s is shorter than %s %s; use %[4]s or more", setting.Cap, units.FormatDuration(s.Cap), setting.Base, units.FormatDuration(s.Base))
	case s.Duration > maxDuration:
		return setting.Errorf("%s %s is too large to simulate; use %dd or less", setting.Duration, duration, maxDuration/units.Day)
	case s.Duration-s.Period <= s.Outage:
		return setting.Errorf("%s %s ends before the server is back, after %s %s and %s %s; use more than their sum, and at most %dd",
			setting.Duration, duration, setting.Period, period, setting.Outage, outage, maxDuration/units.Day)
	case s.mostCalls() > maxCalls:
		return setting.Errorf("the simulation is too large: up to %.2g calls, where the limit is %.0g; use fewer %s or %s, or a shorter %s",
			s.mostCalls(), maxCalls, setting.Clients, setting.Attempts, setting.Duration)
	}
	return nil
}

func (s Scenario) mostCalls() float64 {
	perClient := min(float64(s.Duration/s.Period+2)*float64(s.Attempts), float64(s.Duration/roundTrip))
	return float64(s.Clients) * perClient
}

// Compare runs the scenario, which must pass Check, once under each strategy,
// and tells progress the share done.
func (s Scenario) Compare(ctx context.Context, strategies []Strategy, progress func(done float64)) ([]Result, error) {
	return sim.Each(strategies, progress, func(strategy Strategy, progress func(float64)) (Result, error) {
		return newWorld(s, strategy).run(ctx, progress)
	})
}
