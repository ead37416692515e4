// Package herd finds groups of clients that repeat on one period and in step,
// and replays the log with them spread.
//
// It looks for bursts at every scale (burst.go), links evenly spaced ones into
// trains (train.go), tests each train against the other causes of such bursts
// (judge.go, punctual.go, window.go), finds its members (roll.go), takes their
// requests out of the log (claim.go), and looks again (search.go).
// docs/analyze.md gives the method in words.
package herd

import (
	"cmp"
	"slices"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/logs"
)

// An Analysis is what a log shows.
type Analysis struct {
	Events, Clients int
	// TimingOnly is set if most requests name no client. A herd then cannot
	// be told from one client that sends bursts.
	TimingOnly bool
	// From and To bound the log, but for Strays: events far from all others.
	From, To time.Time
	Strays   int

	Load     Load
	Replayed Load // with every herd spread; nil if there is none
	Herds    []Herd
	Fleets   []Fleet
}

// A Fleet is clients that repeat on one period. Those in [Analysis.Fleets]
// are not in step.
type Fleet struct {
	Period  time.Duration
	Members []string // in order of first appearance; none if TimingOnly

	// These count the fleet's own requests in a second.
	Peak, Floor int
	SpreadPeak  int // had each member the phase of its name
}

// Uneven reports whether the fleet peaks higher than random phases would: at
// over twice its peak when spread, with a margin for chance in a small fleet.
func (f Fleet) Uneven() bool { return f.Peak > 2*f.SpreadPeak+5 }

// WorthSpreading reports whether spreading would take over a third off the
// fleet's peak, and more than the few requests that chance explains.
func (f Fleet) WorthSpreading() bool { return 3*f.SpreadPeak < 2*f.Peak && f.Peak-f.SpreadPeak > 3 }

// A Herd is a fleet in step.
type Herd struct {
	Fleet
	Width       time.Duration // of a typical burst
	Began, Last time.Time     // its first and last request
	Bursts      int
	PerBurst    int     // requests in a typical one
	PeakShare   float64 // of the requests in the log's busiest second
	Paths       []string

	Load, Replayed Load
}

// Analyze finds the herds in a log of at least one event, and replays them
// with the phases that their clients' names have for job. It reorders the
// log's events.
func Analyze(log *logs.Log, job string) Analysis {
	all := newTimeline(log.Events)
	log.Events = all.events
	unnamed := 0
	for _, e := range all.events {
		if e.Client == 0 {
			unnamed++
		}
	}
	s := search{rest: all, clients: log.Clients.Len(), named: 2*unnamed < len(all.events)}
	s.from, s.to = all.body()
	s.findHerds()

	a := Analysis{
		Events: len(all.events), Clients: log.Clients.Len() - 1, TimingOnly: !s.named,
		From: time.Unix(s.from, 0).UTC(), To: time.Unix(s.to, 0).UTC(),
		Strays: len(all.events) - all.count(s.from, s.to),
		Load:   all.load(),
	}
	if len(s.herds) > 0 {
		a.Replayed = s.rest.load()
	}
	peak := a.Load.Peak()
	inHerd := make([]bool, s.clients)
	for _, runs := range s.herds {
		h := describe(runs, log, job)
		h.PeakShare = float64(h.Load.at(peak.Unix)) / float64(peak.Requests)
		a.Herds, a.Replayed = append(a.Herds, h), a.Replayed.plus(h.Replayed)
		markMembers(inHerd, runs)
	}
	slices.SortStableFunc(a.Herds, func(x, y Herd) int { return cmp.Compare(y.Peak, x.Peak) })
	if s.named {
		a.Fleets = findFleets(s.rest, &log.Clients, inHerd, job)
	}
	return a
}

// Mean returns the requests per second.
func (a Analysis) Mean() float64 {
	return float64(a.Events-a.Strays) / float64(a.To.Unix()-a.From.Unix())
}

// FewClients reports whether the log names so few clients that they may be
// proxies in front of the real ones.
func (a Analysis) FewClients() bool { return a.Clients < 5 }
