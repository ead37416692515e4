// Package outage runs clients on real retry policies, on virtual time, against
// a server of limited capacity that goes down and comes back.
package outage

import (
	"context"
	"fmt"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/sim"
	"github.com/stagger/stagger/internal/load"
	"github.com/stagger/stagger/internal/units"
)

// Limits of a simulation, which keep it to minutes and to a machine's memory.
const (
	MaxDuration = 7 * units.Day

	maxClients = 5_000_000
	maxCalls   = 1e10 // if every attempt failed
)

// A Scenario is a fleet whose clients each call once a period, evenly spaced,
// and hold a connection open in between. After one period the server goes down.
// That breaks every connection, so all clients start to retry together.
type Scenario struct {
	Clients  int
	Period   time.Duration
	Capacity int // calls served in a second; the rest are refused
	Outage   time.Duration
	Duration time.Duration
	Seed     uint64

	Attempts  int
	Base, Cap time.Duration
	PerBudget int // clients that share one budget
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
		return fmt.Errorf("--clients %d cannot be simulated; use 1 to %d", s.Clients, maxClients)
	case s.Period < time.Second:
		return fmt.Errorf("--period %s is too short; use 1s or more", period)
	case s.Capacity < 1:
		return fmt.Errorf("--capacity %d serves nobody; use 1 or more", s.Capacity)
	case s.Attempts < 1:
		return fmt.Errorf("--attempts %d makes no call; use 1 or more", s.Attempts)
	case s.PerBudget < 1:
		return fmt.Errorf("--per-budget %d leaves a budget no clients; use 1 or more", s.PerBudget)
	case s.Base <= 0:
		return fmt.Errorf("--base %v is no wait; use a positive duration, like 1s", s.Base)
	case s.Cap < s.Base:
		return fmt.Errorf("--cap %s is shorter than --base %s; use %[2]s or more", units.FormatDuration(s.Cap), units.FormatDuration(s.Base))
	case s.Duration > MaxDuration:
		return fmt.Errorf("--duration %s is too large to simulate; use %dd or less", duration, MaxDuration/units.Day)
	case s.Duration-s.Period <= s.Outage:
		return fmt.Errorf("--duration %s ends before the server is back, after --period %s and --outage %s; use more than their sum, and at most %dd",
			duration, period, outage, MaxDuration/units.Day)
	case s.mostCalls() > maxCalls:
		return fmt.Errorf("the simulation is too large: up to %.2g calls, where the limit is %.0g; use fewer --clients or --attempts, or a shorter --duration", s.mostCalls(), maxCalls)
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
