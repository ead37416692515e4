package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/herd"
	"github.com/stagger/stagger/cmd/stagger/internal/logs"
	"github.com/stagger/stagger/cmd/stagger/internal/report"
	"github.com/stagger/stagger/cmd/stagger/internal/traffic"
	"github.com/stagger/stagger/internal/units"
)

// verdict is the answer in one line.
func (a analysis) verdict() string {
	var text string
	switch {
	case len(a.Herds) == 1:
		return fmt.Sprintf("Found 1 herd: %s.", a.herdPhrase(a.Herds[0]))
	case len(a.Herds) > 1:
		return fmt.Sprintf("Found %d herds. In the largest, %s.", len(a.Herds), a.herdPhrase(a.Herds[0]))
	case a.isSeries() && !a.Periods.Any():
		text = "Cannot tell: the series is too short or too coarse to show a herd."
	case a.tooCoarse():
		text = fmt.Sprintf("Too coarse to tell: no herd repeats every %s or more, but a faster one would not show.", units.FormatDuration(a.shortestPeriod()))
	case a.repeatingSpike() > 0:
		return fmt.Sprintf("Too short to tell: spikes came %s apart, but too few times to be sure of a herd.", units.FormatDuration(a.repeatingSpike()))
	default:
		text = "No herd."
	}
	if len(a.Spikes) > 0 {
		text += fmt.Sprintf(" Found %s.", report.Counted(len(a.Spikes), "one-off spike"))
	}
	return text
}

// shortestPeriod returns that of the fastest herd that the input could show.
func (a analysis) shortestPeriod() time.Duration {
	if slices.ContainsFunc(a.input.Sources, func(s logs.Source) bool { return s.WholeMinutes }) {
		return herd.ShortestPeriod(time.Minute)
	}
	return a.Periods.Shortest
}

// tooCoarse reports whether the input would hide a herd of every minute, the
// shortest that cron can make.
func (a analysis) tooCoarse() bool { return a.shortestPeriod() > time.Minute }

// repeatingSpike returns the round time between two spikes that are alike, if
// the input is too short to show a herd of that period, and otherwise 0.
func (a analysis) repeatingSpike() time.Duration {
	for _, s := range a.Spikes {
		if s.After > a.Periods.Longest {
			return s.After
		}
	}
	return 0
}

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
	add := func(text string) { blocks = append(blocks, report.Text(text)) }
	for i, h := range a.Herds {
		add(a.herdSummary(i+1, h))
	}
	if len(a.Spikes) > 0 {
		add(a.spikeSummary())
	}
	switch {
	case len(a.Herds) == 0:
		add(a.noHerd())
	case !a.isSeries():
		add(a.outlook())
	case a.tooCoarse():
		add(fmt.Sprintf("The samples are %s apart. A herd that comes more often than every %s would not show, or would seem to have a longer period.",
			units.FormatDuration(a.input.Series.Step), units.FormatDuration(a.shortestPeriod())))
	}
	for _, l := range a.Lookalikes {
		add(lookalikeSummary(l))
	}
	for _, warning := range a.input.Warnings {
		add("Note: " + withFlagNames(warning) + ".")
	}
	return blocks
}

func (a analysis) herdSummary(number int, h herd.Herd) string {
	peak := a.requests(h.Peak)
	if a.isSeries() {
		peak = a.peakAgainstBaseline(h)
	}
	return fmt.Sprintf("Herd %d comes every %s, first at %s, and peaks at %s.%s",
		number, units.FormatDuration(h.Period), a.moment(h.Began), peak, a.leaders(h.Series, h.Breakdowns))
}

func (a analysis) spikeSummary() string {
	highest, subject := a.highestSpikes()[0], "A one-off spike"
	if len(a.Spikes) > 1 {
		subject = fmt.Sprintf("The highest of %d other spikes", len(a.Spikes))
		if len(a.Herds) == 0 {
			subject = fmt.Sprintf("The highest of %d spikes", len(a.Spikes))
		}
	}
	text := fmt.Sprintf("%s reached %s at %s", subject, a.requests(highest.Peak), a.moment(highest.At))
	switch number, first := a.herdAt(highest); {
	case first:
		text += fmt.Sprintf(", as herd %d began.", number)
	case number > 0:
		text += fmt.Sprintf(", on top of herd %d.", number)
	default:
		text += "." + a.leaders(highest.Series, highest.Breakdowns)
	}
	if after := a.repeatingSpike(); after > 0 {
		text += fmt.Sprintf(" Two of the spikes came %s apart, as a timer's would; a longer stretch of time would tell.", units.FormatDuration(after))
	}
	return text
}

func lookalikeSummary(l herd.Lookalike) string {
	period := units.FormatDuration(l.Period)
	if l.SpreadSeries > 0 {
		return fmt.Sprintf("%s series each spike every %s, but at times of their own: they are already spread.", report.Count(l.SpreadSeries), period)
	}
	if l.Senders == nil {
		return fmt.Sprintf("The log has requests during only one stretch of every %s, from visitors that differ each time. "+
			"It looks like a sample, not a timer; --client none judges by timing alone.", period)
	}
	return fmt.Sprintf("Bursts come every %s from just %s (%s), too few for a herd. If those are proxies, name the real clients with --client, or pass --client none.",
		period, report.Counted(len(l.Senders), "client"), strings.Join(l.Senders, ", "))
}

// leaders returns a sentence that names the largest groups. It returns none if
// the load is split among so many that a few names would mislead.
func (a analysis) leaders(series []herd.Group, breakdowns []herd.Breakdown) string {
	const most, smallest, leastTogether = 5, 0.05, 0.5
	by, groups := a.mainGroups(series, breakdowns)
	if a.isSeries() && len(series) > most && len(breakdowns) > 0 {
		by, groups = a.fieldName(breakdowns[0].Field), breakdowns[0].Groups
	}
	groups = slices.DeleteFunc(slices.Clone(groups[:min(len(groups), most)]), func(g herd.Group) bool { return g.Share < smallest })
	if totalShare(groups) < leastTogether || a.isSeries() && len(a.input.Series.Series) == 1 {
		return ""
	}
	var names []string
	for _, g := range groups {
		names = append(names, fmt.Sprintf("%s (%s)", shortened(g.Name), percent(g.Share)))
	}
	return fmt.Sprintf(" By %s: %s.", by, strings.Join(names, ", "))
}

func totalShare(groups []herd.Group) (total float64) {
	for _, g := range groups {
		total += g.Share
	}
	return total
}

// mainGroups returns the breakdown that best says who it is: the one asked for,
// else the first of workload, user agent and path that covers most requests.
func (a analysis) mainGroups(series []herd.Group, breakdowns []herd.Breakdown) (by string, groups []herd.Group) {
	if a.isSeries() {
		return "series", series
	}
	for _, b := range breakdowns {
		if totalShare(b.Groups) >= 0.5 || b.Field == traffic.Chosen {
			return a.fieldName(b.Field), b.Groups
		}
	}
	return "", nil
}

// outlook says what spreading the herds of a log would gain.
func (a analysis) outlook() string {
	if a.ReplayedPeak >= a.Peak {
		return fmt.Sprintf("Other traffic sets the log's peak of %s. Replayed with each herd spread, it peaks at %s.", a.requests(a.Peak), report.Number(a.ReplayedPeak))
	}
	text := fmt.Sprintf("Replayed with each herd spread, the log's peak falls from %s to %s.", report.Number(a.Peak), report.Number(a.ReplayedPeak))
	if len(a.Spikes) > 0 {
		text += " Spikes remain, and need a fix of their own."
	}
	return text
}

// noHerd says what was looked for, and what could not have been seen.
func (a analysis) noHerd() string {
	const finer = "Export a few hours with a step of 15s, or analyze a log."
	switch {
	case !a.Periods.Any() && a.isSeries():
		return fmt.Sprintf("It holds %s. %s", a.contents(), finer)
	case a.shortestPeriod() > a.Periods.Longest:
		return fmt.Sprintf("With only %s, no burst could have come back often enough to tell.", a.contents())
	}
	text := fmt.Sprintf("No herd comes on a period from %s to %s, the range that this input can show.",
		units.FormatDuration(a.shortestPeriod()), units.FormatDuration(a.Periods.Longest))
	if a.isSeries() && a.tooCoarse() {
		text += fmt.Sprintf(" Samples %s apart flatten any shorter period. %s", units.FormatDuration(a.input.Series.Step), finer)
	}
	return text
}
