// Package telling puts what analyze found into words: the verdict, the fix for each
// cause, the report, the JSON and the CSV.
package telling

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/cause"
	"github.com/stagger/stagger/cmd/stagger/internal/finding"
	"github.com/stagger/stagger/cmd/stagger/internal/logs"
	"github.com/stagger/stagger/cmd/stagger/internal/report"
	"github.com/stagger/stagger/cmd/stagger/internal/traffic"
	"github.com/stagger/stagger/internal/units"
)

// An Analysis is the findings of one input, and how the user asked for them.
type Analysis struct {
	cause.Case
	Input     *logs.Input
	Warnings  []string // about the input, as sentences without their full stop
	Job, By   string
	Schedules []string // the paths in which jobs were looked for
}

// Document opens with the verdict and the fixes, gives the details of each
// finding, and ends with how the input was read.
func (a Analysis) Document() report.Document {
	doc := report.Document{Title: a.verdict()}
	doc.Add(a.summary()...)
	doc.Add(a.chart(a.Load, fmt.Sprintf("All load: peak %s at %s, mean %s", a.load(a.Peak), a.moment(a.PeakAt), report.Number(a.Mean))))
	for i, h := range a.Herds {
		doc.Add(a.herdBlocks(i+1, h)...)
	}
	doc.Add(a.spikeBlocks()...)
	for _, f := range a.spreadFleets() {
		doc.Add(a.fleetBlocks(f)...)
	}
	if a.showsReplay() {
		doc.Add(report.Heading("The log replayed"),
			a.chart(a.Replayed, fmt.Sprintf("Spread by stagger: peak %s, on the scale of the first chart", a.load(a.ReplayedPeak))),
			report.Bars{Title: "Peak requests in one second", Items: []report.Bar{{Label: "as logged", Value: int(a.Peak)}, {Label: "spread", Value: int(a.ReplayedPeak)}}})
	}
	doc.Add(report.Heading("What was read"), a.reading())
	return doc
}

// spreadFleets returns the fleets of a log. Those of series have no figures.
func (a Analysis) spreadFleets() []finding.Fleet {
	if a.IsSeries() {
		return nil
	}
	return a.Fleets
}

func (a Analysis) chart(curve finding.Curve, title string) report.Chart {
	unit := "requests per second"
	if a.IsSeries() {
		unit = a.Input.Series.Unit
	}
	return report.Chart{
		Title: title, Unit: unit, Values: report.Samples(curve.Values), Step: curve.Step, Start: curve.Start, At: curve.At,
		Ceiling: a.Peak,
	}
}

// load writes an amount of load with its unit.
func (a Analysis) load(value float64) string {
	if !a.IsSeries() {
		return report.Number(value) + " a second"
	}
	return strings.TrimSpace(report.Number(value) + " " + a.Input.Series.Unit)
}

// requests is load with the unit in full, for a sentence that must stand alone.
func (a Analysis) requests(value float64) string {
	if a.IsSeries() {
		return a.load(value)
	}
	return report.Counted(int(value), "request") + " a second"
}

// zone returns what follows a time. Grafana exports the viewer's local time
// with no zone, and to call that UTC would put an incident hours off.
func (a Analysis) zone() string {
	if a.Input.Zoneless() {
		return ""
	}
	return " UTC"
}

func (a Analysis) moment(t time.Time) string { return t.UTC().Format(time.DateTime) + a.zone() }

func percent(share float64) string {
	if share < 0.005 {
		return "<1%"
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

func (a Analysis) herdBlocks(number int, h cause.Herd) []report.Block {
	cycle := a.chart(h.Cycle, fmt.Sprintf("An average cycle, folded on %s: the axis is the time into it", units.FormatDuration(h.Period)))
	cycle.Ceiling, cycle.Cycle = 0, true
	blocks := []report.Block{report.Heading(herdName(number, h) + ": " + a.herdPhrase(h)), a.herdFacts(h)}
	if h.Ripple && h.Jobs != nil { // else the summary has them
		blocks = append(blocks, jobTable(h.Jobs))
	}
	blocks = append(append(blocks, a.who(h.Who)...), cycle)
	if spreads(h) && !a.IsSeries() && h.SpreadPeak < h.Peak {
		blocks = append(blocks, report.Text(a.gain(h.Fleet)))
	}
	return blocks
}

func jobTable(jobs []cause.Job) report.Table {
	table := report.Table{Header: []string{"place", "job"}}
	for _, job := range jobs {
		table.Rows = append(table.Rows, []string{job.Place(), job.Name})
	}
	return table
}

func (a Analysis) herdFacts(h cause.Herd) (facts report.Table) {
	add := func(name, format string, args ...any) {
		facts.Rows = append(facts.Rows, []string{name, fmt.Sprintf(format, args...)})
	}
	if place := a.clockPlace(h); place != "" && h.Scatter > h.Period/50 && h.Scatter > h.Width {
		add("clock", "%s, give or take %s", place, units.FormatDuration(h.Scatter.Round(time.Second)))
	} else if place != "" {
		add("clock", "%s", place)
	}
	add("began", "%s, and came %s times", a.moment(h.Starts[0]), report.Count(len(h.Starts)))
	if h.Pauses > 0 {
		add("last", "%s, after %s", a.moment(h.Last), report.Counted(h.Pauses, "long pause"))
	} else {
		add("last", "%s", a.moment(h.Last))
	}
	if a.IsSeries() {
		add("peak", "%s", a.peakAgainstBaseline(h))
		if h.Within != "" {
			add("within", "%s alone, not the sum of all series", h.Within)
		}
		if step := a.Input.Series.Step; h.Width > step {
			add("burst", "%s wide", report.Duration(h.Width))
		} else {
			add("burst", "within one sample of %s, so the true peak may be far higher", units.FormatDuration(step))
		}
		return facts
	}
	if h.Width == 0 {
		add("burst", "%s with the same timestamp", report.Counted(h.Requests, "request"))
	} else {
		add("burst", "%s within %s", report.Counted(h.Requests, "request"), report.Duration(h.Width))
	}
	add("peak", "%s; %.0f%% of the log's busiest second", a.load(h.Peak), 100*h.PeakShare)
	if len(h.Members) > 0 {
		some := someMembers(h.Fleet)
		if len(some) < len(h.Members) {
			some = append(slices.Clip(some), "…")
		}
		add("clients", "%s", strings.Join(some, ", "))
	} else if !a.TimingOnly {
		add("clients", "%s a burst; their names do not last", report.Count(h.Clients))
	}
	return facts
}

func (a Analysis) peakAgainstBaseline(h cause.Herd) string {
	text := fmt.Sprintf("%s against a baseline of %s", a.load(h.Peak), report.Number(h.Baseline))
	if h.Baseline > h.Peak/1000 {
		text += fmt.Sprintf(" (%s×)", report.Rate(h.Peak/h.Baseline))
	}
	return text
}

// clockPlace says where on the clock a herd falls, if it stays there.
func (a Analysis) clockPlace(h cause.Herd) string {
	at := func(n int, layout string) string {
		return time.Time{}.Add(h.Offset + time.Duration(n)*h.Period).Format(layout)
	}
	some := func(cycle time.Duration, layout string) string {
		times := []string{at(0, layout), at(1, layout), "…"}
		return strings.Join(times[:min(int(cycle/h.Period), 3)], ", ")
	}
	switch {
	case !h.Fixed:
		return ""
	case time.Minute%h.Period == 0:
		return some(time.Minute, "hh:mm:05")
	case time.Hour%h.Period == 0:
		return some(time.Hour, "hh:04:05") + a.zone()
	}
	return some(units.Day, time.TimeOnly) + a.zone() + " each day"
}

// fieldName returns what a breakdown goes by.
func (a Analysis) fieldName(field traffic.Field) string {
	return map[traffic.Field]string{traffic.Chosen: a.By, traffic.Workload: "workload", traffic.Agent: "user agent", traffic.Path: "path"}[field]
}

// who lists the groups of each breakdown. Those under a hundredth share one row.
func (a Analysis) who(who finding.Who) []report.Block {
	table := report.Table{Header: []string{"by", "share", "name"}}
	add := func(by string, groups []finding.Group) {
		for len(groups) == 1 || len(groups) > 1 && groups[0].Share >= 0.01 {
			table.Rows, by = append(table.Rows, []string{by, percent(groups[0].Share), groups[0].Name}), ""
			groups = groups[1:]
		}
		if len(groups) > 0 {
			table.Rows = append(table.Rows, []string{by, percent(totalShare(groups)),
				fmt.Sprintf("%s under 1%% each, such as %s", report.Count(len(groups)), shortened(groups[0].Name))})
		}
	}
	if a.IsSeries() && len(a.Input.Series.Series) > 1 {
		add("series", who.Series)
	}
	for _, b := range who.Breakdowns {
		add(a.fieldName(b.Field), b.Groups)
	}
	if table.Rows == nil {
		return nil
	}
	return []report.Block{table}
}

// shortened makes a name fit on a line.
func shortened(name string) string { return report.Shorten(name, 58) }

// spikeBlocks lists every spike, and says who made the highest of each cause.
func (a Analysis) spikeBlocks() []report.Block {
	if len(a.Spikes) == 0 {
		return nil
	}
	table := report.Table{Header: []string{"at", "peak", "baseline", "length", "cause"}}
	for _, s := range a.Spikes {
		table.Rows = append(table.Rows, []string{a.moment(s.At), report.Number(s.Peak), report.Number(s.Baseline), report.Duration(s.Width), string(s.Cause)})
	}
	blocks := []report.Block{report.Heading("Spikes"), table}
	for _, s := range a.spikeOfEachCause() {
		if who := a.who(s.Who); who != nil {
			blocks = append(append(blocks, report.Heading("Spike at "+a.moment(s.At))), who...)
		}
	}
	return blocks
}

func (a Analysis) fleetBlocks(f finding.Fleet) []report.Block {
	// Random phases peak at up to twice the spread peak, and a little more in a small fleet.
	state := "Already spread"
	if f.Peak > 2*f.SpreadPeak+5 {
		state = "Unevenly spread"
	}
	heading := fmt.Sprintf("%s: %s repeat every %s", state, report.Counted(len(f.Members), "client"), units.FormatDuration(f.Period))
	if a.To.Sub(f.Last) > 2*f.Period {
		heading += ", until " + a.moment(f.Last)
	}
	blocks := []report.Block{
		report.Heading(heading),
		report.Text(fmt.Sprintf("They peak at %s, %.1f times the floor of %s that even spacing would reach.",
			a.load(f.Peak), f.Peak/float64(f.Floor), report.Count(f.Floor))),
	}
	// A change is worth a third off the peak, if that is more than the few requests that chance explains.
	if 3*f.SpreadPeak < 2*f.Peak && f.Peak-f.SpreadPeak > 3 {
		blocks = append(blocks, a.timerFix(a.gain(f)+" Wrap each client's command, or use the timer in Go:", f).blocks()...)
	}
	return blocks
}

// reading says how the input was understood, so that a wrong guess shows.
func (a Analysis) reading() report.Text {
	source := a.Input.Sources[0]
	text := fmt.Sprintf("Read %s as %s", source.Name, source.Format)
	if source.TimeField != "" {
		text += fmt.Sprintf(", with times from %q", source.TimeField)
	}
	if source.DurationField != "" {
		text += fmt.Sprintf(" less %q", source.DurationField)
	}
	if !a.IsSeries() && !a.TimingOnly {
		text += fmt.Sprintf(" and clients from %q", a.clientField())
	}
	if others := len(a.Input.Sources) - 1; others > 0 {
		text += ", and " + report.Counted(others, "more file")
	}
	sentences := []string{text + ".", fmt.Sprintf("It holds %s, from %s.", a.contents(), a.moment(a.From))}
	if a.IsSeries() && slices.ContainsFunc(a.Input.Series.Series, func(s traffic.Series) bool { return s.Counter }) {
		sentences = append(sentences, "Counters are shown as their rise per second.")
	}
	if a.zone() == "" {
		sentences = append(sentences, "Its times name no zone, and are shown as written.")
	}
	if a.Input.Skipped > 0 {
		sentences = append(sentences, fmt.Sprintf("Skipped %s.", report.Counted(a.Input.Skipped, "line")))
	}
	if a.Strays > 0 {
		sentences = append(sentences, fmt.Sprintf("Left out %s far from all others.", report.Counted(a.Strays, "request")))
	}
	if a.TimingOnly {
		sentences = append(sentences, "With no client named for most requests, it is judged by timing alone.")
	}
	return report.Text(strings.Join(sentences, " "))
}

func (a Analysis) contents() string {
	span := units.FormatDuration(a.To.Sub(a.From))
	if set := a.Input.Series; set != nil {
		return fmt.Sprintf("%s series of %s, %s apart, over %s", report.Count(len(set.Series)), report.Counted(set.Len(), "sample"), units.FormatDuration(set.Step), span)
	}
	if a.TimingOnly {
		return fmt.Sprintf("%s over %s", report.Counted(a.Requests, "request"), span)
	}
	return fmt.Sprintf("%s from %s over %s", report.Counted(a.Requests, "request"), report.Counted(a.Clients, "client"), span)
}

func (a Analysis) clientField() string {
	for _, source := range a.Input.Sources {
		if source.ClientField != "" {
			return source.ClientField
		}
	}
	return ""
}

func someMembers(f finding.Fleet) []string { return f.Members[:min(len(f.Members), 4)] }
