package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/herd"
	"github.com/stagger/stagger/cmd/stagger/internal/report"
	"github.com/stagger/stagger/cmd/stagger/internal/traffic"
	"github.com/stagger/stagger/internal/units"
)

// verdict is the answer in one line.
func (a analysis) verdict() string {
	var text string
	switch {
	case len(a.Herds) == 1:
		text = "Found 1 herd: " + a.herdPhrase(a.Herds[0])
	case len(a.Herds) > 1:
		text = fmt.Sprintf("Found %d herds. In the largest, %s", len(a.Herds), a.herdPhrase(a.Herds[0]))
	case a.isSeries() && !a.Periods.Any():
		text = "Cannot tell: the series is too short or too coarse to show a herd"
	case a.tooCoarse():
		text = fmt.Sprintf("Too coarse to tell: no herd repeats every %s or more, but a faster one would not show", units.FormatDuration(a.Periods.Shortest))
	default:
		text = "No herd"
	}
	if len(a.Herds) == 0 && len(a.Spikes) > 0 {
		text += ". Found " + report.Counted(len(a.Spikes), "one-off spike")
	}
	return text + "."
}

// tooCoarse reports whether a series would hide a herd of every minute, the
// shortest that cron can make.
func (a analysis) tooCoarse() bool { return a.isSeries() && a.Periods.Shortest > time.Minute }

func (a analysis) herdPhrase(h herd.Herd) string {
	period := units.FormatDuration(h.Period)
	switch {
	case a.isSeries():
		return "load spikes every " + period
	case len(h.Members) > 0:
		return fmt.Sprintf("%s fire together every %s", report.Counted(h.Clients, "client"), period)
	}
	return fmt.Sprintf("about %s come together every %s", report.Counted(h.PerBurst, "request"), period)
}

// summary gives each finding a paragraph that can stand alone.
func (a analysis) summary() (blocks []report.Block) {
	add := func(format string, args ...any) { blocks = append(blocks, report.Text(fmt.Sprintf(format, args...))) }
	for i, h := range a.Herds {
		peak := a.load(h.Peak)
		if a.isSeries() {
			peak = a.peakAgainstBaseline(h)
		}
		add("Herd %d comes every %s, first at %s, and peaks at %s.%s", i+1, units.FormatDuration(h.Period), moment(h.Began), peak, a.leaders(h.Series, h.Breakdowns))
	}
	if len(a.Spikes) > 0 {
		highest := a.Spikes[0]
		for _, s := range a.Spikes {
			if s.Peak > highest.Peak {
				highest = s
			}
		}
		subject := "A one-off spike"
		if len(a.Spikes) > 1 {
			subject = fmt.Sprintf("The highest of %d one-off spikes", len(a.Spikes))
		}
		add("%s reached %s at %s.", subject, a.load(highest.Peak), moment(highest.At))
	}
	if len(a.Herds) == 0 {
		add("%s", a.noHerd())
	} else if !a.isSeries() {
		add("%s", a.outlook())
	} else if a.tooCoarse() {
		add("The samples are %s apart, too coarse for a herd that comes more often than every %s: it would not show, or show on a longer period.",
			units.FormatDuration(a.input.Series.Step), units.FormatDuration(a.Periods.Shortest))
	}
	for _, l := range a.Lookalikes {
		if period := units.FormatDuration(l.Period); l.Senders == nil {
			add("The log has requests during only one stretch of every %s, from visitors that differ each time. It looks like a sample, not a timer; --client none judges by timing alone.", period)
		} else {
			add("Bursts come every %s from just %s (%s), too few for a herd. If those are proxies, name the real clients with --client, or pass --client none.", period, report.Counted(len(l.Senders), "client"), strings.Join(l.Senders, ", "))
		}
	}
	for _, note := range a.input.Notes {
		add("Note: %s.", note)
	}
	return blocks
}

// leaders names the groups that make up most of a herd.
func (a analysis) leaders(series []herd.Group, breakdowns []herd.Breakdown) string {
	by, groups := a.mainGroups(series, breakdowns)
	var names []string
	for _, g := range groups[:min(len(groups), 3)] {
		if g.Share >= 0.05 {
			names = append(names, fmt.Sprintf("%s (%s)", shortened(g.Name, 60), percent(g.Share)))
		}
	}
	if names == nil || a.isSeries() && len(a.input.Series.Series) == 1 {
		return ""
	}
	return fmt.Sprintf(" By %s it is led by %s.", by, strings.Join(names, ", "))
}

// mainGroups returns the breakdown that best says who it is: the one asked for,
// else the first of workload, user agent and path that covers most requests.
func (a analysis) mainGroups(series []herd.Group, breakdowns []herd.Breakdown) (by string, groups []herd.Group) {
	if a.isSeries() {
		return "series", series
	}
	for _, b := range breakdowns {
		covered := 0.0
		for _, g := range b.Groups {
			covered += g.Share
		}
		if covered >= 0.5 || b.Field == traffic.Chosen {
			return a.fieldName(b.Field), b.Groups
		}
	}
	return "", nil
}

// outlook says what spreading the herds of a log would gain.
func (a analysis) outlook() string {
	before, after := report.Number(a.Peak), report.Number(a.ReplayedPeak)
	if a.ReplayedPeak >= a.Peak {
		return fmt.Sprintf("Once spread, the log's peak a second is %s before and %s after, as other traffic sets it.", before, after)
	}
	text := fmt.Sprintf("Once spread, the log's peak a second falls from %s to %s.", before, after)
	if len(a.Spikes) > 0 {
		text += " Spreading a timer leaves the spikes, which have a fix of their own."
	}
	return text
}

// noHerd says what was looked for, and what could not have been seen.
func (a analysis) noHerd() string {
	shortest, longest := units.FormatDuration(a.Periods.Shortest), units.FormatDuration(a.Periods.Longest)
	switch {
	case !a.Periods.Any() && a.isSeries():
		return fmt.Sprintf("It holds %s. Export a few hours with a step of 15s, or analyze a log.", a.contents())
	case !a.Periods.Any():
		return fmt.Sprintf("With only %s, no burst could have come back often enough to tell.", a.contents())
	case a.tooCoarse():
		return fmt.Sprintf("No burst comes back on a period from %s to %s. Samples %s apart flatten any shorter period: export a shorter range with a step of 15s, or analyze a log.",
			shortest, longest, units.FormatDuration(a.input.Series.Step))
	case a.isSeries() || a.TimingOnly:
		return fmt.Sprintf("No burst comes back on a period from %s to %s, which is what this input can show.", shortest, longest)
	}
	return fmt.Sprintf("Neither by client nor by timing does a group repeat in step, on a period from %s to %s, which is what this log can show.", shortest, longest)
}
