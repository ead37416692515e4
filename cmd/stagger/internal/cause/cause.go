// Package cause says why each herd and spike comes, and how much it matters.
//
// Each cause has one fix, so a wrong cause is wrong advice. Where the input does
// not show enough, the cause is [Unknown], with what is missing.
package cause

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/finding"
	"github.com/stagger/stagger/cmd/stagger/internal/report"
	"github.com/stagger/stagger/cmd/stagger/internal/traffic"
	"github.com/stagger/stagger/internal/units"
)

// A Cause is a kind of herd.
type Cause string

// The causes, as the JSON names them.
const (
	Timer      Cause = "timer"      // five clients or more keep one period, in step
	Schedule   Cause = "schedule"   // the same, on the clock's round minutes
	Controller Cause = "controller" // a few clients ask for many paths, each once a period
	Expiry     Cause = "expiry"     // a few clients ask for one path many times at once
	Retries    Cause = "retries"    // the same clients come back together at growing gaps
	Restart    Cause = "restart"    // many clients come at once, once
	Unknown    Cause = "unknown"
)

// Missing is what would tell an unknown cause.
type Missing int

// What an input can lack.
const (
	Nothing      Missing = iota
	Requests             // a series has only their number
	ClientNames          // the log names no clients, or only proxies
	LastingNames         // its clients have new names in each burst
	OwnTimer             // one machine or a few send it, for reasons of their own
	Sweep                // a few clients went through a list once, for reasons of their own
	Trigger              // crowds come again and again, on no period
)

// A Diagnosis is a cause, and the evidence for it in a sentence.
type Diagnosis struct {
	Cause    Cause
	Evidence string
	Missing  Missing
}

// A Herd is a herd and its cause.
type Herd struct {
	finding.Herd
	Diagnosis
	// Ripple is set if there is nothing to fix. Either the peak is other traffic's,
	// or Apart is set too: each burst is another job's, so they are already spread.
	Ripple, Apart bool
	// Devices is set if the members are named by MAC addresses.
	Devices bool
	Jobs    []Job // whose starts are its bursts
}

// A Spike is a spike and its cause.
type Spike struct {
	finding.Spike
	Diagnosis
}

// A Case is all findings of one input with their causes.
type Case struct {
	finding.Result
	Herds  []Herd  // those that matter first, and then the highest
	Spikes []Spike // in order of time
	// Shift is how far the input's clock must be ahead of the schedules' for the
	// jobs to match.
	Shift time.Duration
	// OtherShifts is set if other jobs match as well in another zone.
	OtherShifts bool
	// Ambiguous is set if jobs are left unnamed because the samples lie too far
	// apart to tell them from those of another minute.
	Ambiguous bool
}

const (
	// From many on, requests are more than one visit, paths a list, and clients a crowd.
	many = 10
	// One visit asks for a path up to repeats times: it may read, write and read again.
	repeats = 3
	// A stampede lasts as long as one slow load does.
	stampedeWidth = 10 * time.Second
	// A herd is a ripple unless removing it takes leastGain off the usual peak.
	leastGain = 0.1
	// Up to maxRestarts crowds in one input may be deploys. More have another trigger.
	maxRestarts = 3
)

// Diagnose gives each finding its cause.
func Diagnose(r finding.Result) Case {
	c := Case{Result: r}
	for _, h := range r.Herds {
		herd := Herd{Herd: h, Ripple: h.Without > (1-leastGain)*h.Top, Devices: areDevices(h.Members)}
		herd.Diagnosis = c.ofHerd(herd)
		c.Herds = append(c.Herds, herd)
	}
	c.sortHerds()
	for _, s := range r.Spikes {
		c.Spikes = append(c.Spikes, Spike{s, c.ofSpike(s)})
	}
	return c
}

func (c *Case) sortHerds() {
	slices.SortStableFunc(c.Herds, func(a, b Herd) int { return cmp.Compare(b.gain(), a.gain()) })
}

// gain returns how much of the peak a herd explains, as an amount of load.
func (h Herd) gain() float64 {
	if h.Ripple {
		return 0
	}
	return h.Rise
}

// IsWorseThan reports whether a case has a higher herd than another, or else a higher peak.
func (c Case) IsWorseThan(other Case) bool {
	highest := func(c Case) float64 {
		if len(c.Herds) == 0 {
			return -1
		}
		return c.Herds[0].gain()
	}
	return cmp.Or(cmp.Compare(highest(c), highest(other)), cmp.Compare(c.Peak, other.Peak)) > 0
}

// IsSeries reports whether the input was series, and not a log.
func (c Case) IsSeries() bool { return c.Requests == 0 }

func areDevices(names []string) bool {
	devices := 0
	for _, name := range names {
		if _, err := net.ParseMAC(name); err == nil {
			devices++
		}
	}
	return 2*devices > len(names)
}

func diagnosis(c Cause, missing Missing, format string, args ...any) Diagnosis {
	return Diagnosis{c, fmt.Sprintf(format, args...), missing}
}

// withoutClients returns the diagnosis for an input that does not show who.
func (c Case) withoutClients(who finding.Who) (_ Diagnosis, applies bool) {
	switch {
	case c.IsSeries():
		return diagnosis(Unknown, Requests, "A series shows when load comes, but not who sends it or why."), true
	case c.TimingOnly:
		return diagnosis(Unknown, ClientNames, "The log names no clients, so a fleet cannot be told from one machine's own timer."), true
	case who.Relayed && who.Targets > 0: // a log without paths is the machine's own
		return diagnosis(Unknown, ClientNames, "The bursts come from the %s that also send nearly all other requests, as proxies do.", clients(who)), true
	}
	return Diagnosis{}, false
}

func (c Case) ofHerd(h Herd) Diagnosis {
	if d, applies := c.withoutClients(h.Who); applies {
		return d
	}
	period, few := units.FormatDuration(h.Period), h.Clients < finding.MinClients
	switch {
	case isSweep(h.Who) && h.SameTargets:
		return diagnosis(Controller, Nothing, "Every %s, the same %s are each asked for about once, by %s.", period, paths(h.Who), clients(h.Who))
	case isStampede(h.Who, h.Width):
		return stampede(h.Who)
	case few:
		return diagnosis(Unknown, OwnTimer, "Every %s, about %s come from just %s: a timer of its own, and no fleet.",
			period, report.Counted(h.Requests, "request"), clients(h.Who))
	case !h.Devices && c.OnRoundMinutes(h.Herd):
		d := diagnosis(Schedule, Nothing, "%s start together on the clock's round minutes, every %s, as scheduled jobs do.", clients(h.Who), period)
		if len(h.Members) > 0 {
			d.Evidence += " Timers that happened to start on such a minute would look the same."
		}
		return d
	case len(h.Members) == 0:
		return diagnosis(Unknown, LastingNames, "About %s come together every %s, but under other names each time.", clients(h.Who), period)
	}
	return diagnosis(Timer, Nothing, "The same %s come back every %s, within %s of each other.",
		report.Counted(len(h.Members), "client"), period, report.Duration(max(h.Width, time.Second)))
}

func (c Case) ofSpike(s finding.Spike) Diagnosis {
	if len(s.Gaps) > 0 {
		var gaps []string
		for _, gap := range s.Gaps[:min(len(s.Gaps), 6)] {
			gaps = append(gaps, report.Duration(gap.Round(100*time.Millisecond)))
		}
		return diagnosis(Retries, Nothing, "The same %s came back together %s, after gaps that grow: %s.",
			clients(s.Who), report.Counted(len(s.Gaps), "time"), strings.Join(gaps, ", "))
	}
	if d, applies := c.withoutClients(s.Who); applies {
		return d
	}
	crowds := 0
	for _, other := range c.Result.Spikes {
		if other.Clients >= many && 2*other.Peak > s.Peak {
			crowds++
		}
	}
	switch {
	case isStampede(s.Who, s.Width):
		return stampede(s.Who)
	case s.Clients < many && isSweep(s.Who):
		return diagnosis(Unknown, Sweep, "%s were each asked for about once, by %s, as when a controller starts or a crawler passes.", paths(s.Who), clients(s.Who))
	case s.Clients < many:
		return diagnosis(Unknown, OwnTimer, "About %s came from just %s.", report.Counted(s.Requests, "request"), clients(s.Who))
	case crowds > maxRestarts || s.After > 0:
		return diagnosis(Unknown, Trigger, "About %s came at once, but such crowds came %s.", clients(s.Who), report.Counted(max(crowds, 2), "time"))
	case s.Targets > 0 && s.Requests > repeats*s.Clients*s.Targets: // waits too short for the log to show them grow
		return diagnosis(Retries, Nothing, "About %s each asked for the same %s %s within %s.",
			clients(s.Who), paths(s.Who), report.Counted(s.Requests/s.Clients/s.Targets, "time"), report.Duration(s.Width))
	}
	return diagnosis(Restart, Nothing, "About %s came within %s, once, as after a restart or a deploy.", clients(s.Who), report.Duration(s.Width))
}

// isSweep reports whether a burst is a few clients going through a list, and asking
// for each path only a few times. A fleet has far more clients than paths.
func isSweep(who finding.Who) bool {
	// Paths are told apart by a short fingerprint, so more requests cannot show more paths.
	requests := min(who.Requests, 1<<traffic.TargetBits)
	return who.Clients < 2*many && who.Targets >= many && who.Targets >= 2*who.Clients && requests <= repeats*who.Targets*who.Clients
}

// isStampede reports whether a burst is one load that was not shared: each path
// is asked for many times, and by each client more than a wake would.
func isStampede(who finding.Who, width time.Duration) bool {
	least := many * who.Clients
	if who.Clients < many {
		least = max(many, repeats*who.Clients)
	}
	return who.Targets > 0 && who.Clients > 0 && who.Requests >= least*who.Targets && width <= stampedeWidth
}

func stampede(who finding.Who) Diagnosis {
	return diagnosis(Expiry, Nothing, "About %s for the same %s come at once from %s, as when a cached value expires.",
		report.Counted(who.Requests, "request"), paths(who), clients(who))
}

func clients(who finding.Who) string { return report.Counted(max(who.Clients, 1), "client") }

func paths(who finding.Who) string {
	if who.Targets == 1 {
		return "path"
	}
	return report.Count(who.Targets) + " paths or more" // some may share a fingerprint
}

// OnRoundMinutes reports whether a herd starts just after a minute that people
// write in schedules. A timer's phase is arbitrary, so the delays allowed are short
// enough that only 3 % of timers pass. Jobs under new names are no timer, so for
// them any minute will do, and they have time to start a pod.
func (c Case) OnRoundMinutes(h finding.Herd) bool {
	if !h.Fixed || h.Period%time.Minute != 0 || h.Scatter > max(time.Minute/2, c.Step) {
		return false
	}
	after := func(mark, delay time.Duration) bool { return h.Offset%mark <= max(delay, c.Step) }
	lasting, delay := len(h.Members) > 0, min(h.Period/30, time.Minute)
	if lasting {
		delay = min(delay, 10*time.Second)
	}
	onPeriod := after(min(h.Period, time.Hour), delay)
	onFiveMinutes := h.Period%(5*time.Minute) == 0 && after(5*time.Minute, 3*time.Second)
	newNames := !lasting && !c.IsSeries() && !c.TimingOnly
	return onPeriod || onFiveMinutes || newNames && after(time.Minute, 30*time.Second)
}

// Leading returns the cause of the finding that explains most of the peak, or ""
// if there is none.
func (c Case) Leading() Cause {
	switch {
	case c.SpikeLeads():
		return c.HighestSpike().Cause
	case len(c.Herds) > 0:
		return c.Herds[0].Cause
	}
	return ""
}

// SpikeLeads reports whether a spike matters more than any herd. A herd comes
// again and again, so the spike must be several times as high.
func (c Case) SpikeLeads() bool {
	const times = 4
	return len(c.Spikes) > 0 && (len(c.Herds) == 0 || c.Herds[0].Ripple || c.HighestSpike().Peak > times*c.Herds[0].Top)
}

// HighestSpike must be called only if there are spikes.
func (c Case) HighestSpike() Spike {
	return slices.MaxFunc(c.Spikes, func(x, y Spike) int { return cmp.Compare(x.Peak, y.Peak) })
}
