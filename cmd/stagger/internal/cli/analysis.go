package cli

import (
	"cmp"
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

// An analysis presents what was found in a log or in series.
type analysis struct {
	herd.Analysis
	input   *logs.Input
	job, by string
}

func (a analysis) isSeries() bool { return a.input.Series != nil }

// document opens with the verdict, gives the evidence and the fix for each
// finding, and ends with how the input was read.
func (a analysis) document() report.Document {
	doc := report.Document{Title: a.verdict()}
	doc.Add(a.summary()...)
	doc.Add(a.chart(a.Load, fmt.Sprintf("All load: peak %s at %s, mean %s", a.load(a.Peak), a.moment(a.PeakAt), report.Number(a.Mean))))
	for i, h := range a.Herds {
		doc.Add(a.herdBlocks(i+1, h)...)
	}
	doc.Add(a.spikeBlocks()...)
	for _, f := range a.Fleets {
		doc.Add(a.fleetBlocks(f)...)
	}
	if a.Replayed.Values != nil {
		doc.Add(report.Heading("The log replayed"),
			a.chart(a.Replayed, fmt.Sprintf("Spread by stagger: peak %s, on the scale of the first chart", a.load(a.ReplayedPeak))),
			report.Bars{Title: "Peak requests in one second", Items: []report.Bar{{Label: "as logged", Value: int(a.Peak)}, {Label: "spread", Value: int(a.ReplayedPeak)}}})
	}
	doc.Add(report.Heading("What was read"), a.reading())
	return doc
}

func (a analysis) chart(curve herd.Curve, title string) report.Chart {
	unit := "requests per second"
	if a.isSeries() {
		unit = a.input.Series.Unit
	}
	return report.Chart{
		Title: title, Unit: unit, Values: report.Samples(curve.Values), Step: curve.Step, Start: curve.Start,
		Ceiling: max(a.Peak, a.ReplayedPeak),
	}
}

// load writes an amount of load with its unit.
func (a analysis) load(value float64) string {
	if !a.isSeries() {
		return report.Number(value) + " a second"
	}
	return strings.TrimSpace(report.Number(value) + " " + a.input.Series.Unit)
}

// requests is load with the unit in full, for a sentence that must stand alone.
func (a analysis) requests(value float64) string {
	if a.isSeries() {
		return a.load(value)
	}
	return report.Counted(int(value), "request") + " a second"
}

// zone returns what follows a time. Grafana exports the viewer's local time
// with no zone, and to call that UTC would put an incident hours off.
func (a analysis) zone() string {
	if slices.ContainsFunc(a.input.Sources, func(s logs.Source) bool { return !s.Zoneless }) {
		return " UTC"
	}
	return ""
}

func (a analysis) moment(t time.Time) string { return t.UTC().Format(time.DateTime) + a.zone() }

func percent(share float64) string {
	if share < 0.005 {
		return "<1%"
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

func (a analysis) herdBlocks(number int, h herd.Herd) []report.Block {
	cycle := a.chart(h.Cycle, fmt.Sprintf("Herd %d and the usual load, folded on %s: the average cycle", number, units.FormatDuration(h.Period)))
	cycle.Ceiling = 0
	blocks := []report.Block{report.Heading(fmt.Sprintf("Herd %d: %s", number, a.herdPhrase(h))), a.herdFacts(h)}
	blocks = append(blocks, a.who(h.Series, h.Breakdowns)...)
	return append(append(blocks, cycle), a.herdAdvice(h)...)
}

func (a analysis) herdFacts(h herd.Herd) (facts report.Table) {
	add := func(name, format string, args ...any) {
		facts.Rows = append(facts.Rows, []string{name, fmt.Sprintf(format, args...)})
	}
	if place := a.clockPlace(h); place != "" && h.Scatter > h.Period/50 && h.Scatter > h.Width {
		add("clock", "%s, give or take %s", place, units.FormatDuration(h.Scatter.Round(time.Second)))
	} else if place != "" {
		add("clock", "%s", place)
	}
	add("began", "%s, and came %s times", a.moment(h.Began), report.Count(h.Bursts))
	if h.Pauses > 0 {
		add("last", "%s, after %s", a.moment(h.Last), report.Counted(h.Pauses, "long pause"))
	} else {
		add("last", "%s", a.moment(h.Last))
	}
	if a.isSeries() {
		add("peak", "%s", a.peakAgainstBaseline(h))
		if h.Within != "" {
			add("within", "%s alone, not the sum of all series", h.Within)
		}
		if step := a.input.Series.Step; h.Width > step {
			add("burst", "%s wide", report.Duration(h.Width))
		} else {
			add("burst", "within one sample of %s, so the true peak may be far higher", units.FormatDuration(step))
		}
		return facts
	}
	if h.Width == 0 {
		add("burst", "%s with the same timestamp", report.Counted(h.PerBurst, "request"))
	} else {
		add("burst", "%s within %s", report.Counted(h.PerBurst, "request"), report.Duration(h.Width))
	}
	add("peak", "%s; %.0f%% of the log's busiest second", a.load(h.Peak), 100*h.PeakShare)
	if len(h.Members) > 0 {
		add("clients", "%s, …", strings.Join(someMembers(h.Fleet), ", "))
	} else if !a.TimingOnly {
		add("clients", "%s a burst; their names change, or they share a proxy", report.Count(h.Clients))
	}
	return facts
}

func (a analysis) peakAgainstBaseline(h herd.Herd) string {
	text := fmt.Sprintf("%s against a baseline of %s", a.load(h.Peak), report.Number(h.Baseline))
	if h.Baseline > h.Peak/1000 {
		text += fmt.Sprintf(" (%s×)", report.Rate(h.Peak/h.Baseline))
	}
	return text
}

// clockPlace says where on the clock a herd falls, if it stays there.
func (a analysis) clockPlace(h herd.Herd) string {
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
func (a analysis) fieldName(field traffic.Field) string {
	return map[traffic.Field]string{traffic.Chosen: a.by, traffic.Workload: "workload", traffic.Agent: "user agent", traffic.Path: "path"}[field]
}

// who lists the largest groups of each breakdown.
func (a analysis) who(series []herd.Group, breakdowns []herd.Breakdown) []report.Block {
	const listed = 6
	table := report.Table{Header: []string{"by", "share", "name"}}
	add := func(by string, groups []herd.Group) {
		shown := groups[:min(len(groups), listed)]
		if small := slices.IndexFunc(shown, func(g herd.Group) bool { return g.Share < 0.01 }); small == 0 {
			shown = shown[:min(len(shown), 3)] // as examples
		} else if small > 0 {
			shown = shown[:small]
		}
		for _, g := range shown {
			table.Rows, by = append(table.Rows, []string{by, percent(g.Share), shortened(g.Name)}), ""
		}
		if others := groups[len(shown):]; totalShare(others) >= 0.01 {
			table.Rows = append(table.Rows, []string{"", percent(totalShare(others)), report.Counted(len(others), "other")})
		}
	}
	if a.isSeries() && len(a.input.Series.Series) > 1 {
		add("series", series)
	}
	for _, b := range breakdowns {
		add(a.fieldName(b.Field), b.Groups)
	}
	if table.Rows == nil {
		return nil
	}
	return []report.Block{table}
}

// shortened cuts the middle out of a long name, since names often differ only at their ends.
func shortened(name string) string {
	const most = 58 // so that a row of the table fits in 80 columns
	if runes := []rune(name); len(runes) > most {
		return string(runes[:most/2]) + "…" + string(runes[len(runes)-(most-1)/2:])
	}
	return name
}

func (a analysis) spikeBlocks() (blocks []report.Block) {
	const described = 3
	spikes := a.highestSpikes()[:min(len(a.Spikes), described)]
	slices.SortFunc(spikes, func(x, y herd.Spike) int { return x.At.Compare(y.At) })
	for _, s := range spikes {
		text := fmt.Sprintf("Load rose from %s to %s, for %s.", report.Number(s.Baseline), a.load(s.Peak), report.Duration(s.Width))
		if number, first := a.herdAt(s); first {
			text += fmt.Sprintf(" Herd %d begins here, as after a restart. Its figures above count only its usual burst.", number)
		} else if number > 0 {
			text += fmt.Sprintf(" It came on top of herd %d, whose figures above count only its usual burst.", number)
		}
		if s.After > 0 {
			text += fmt.Sprintf(" One like it came %s earlier.", units.FormatDuration(s.After))
		}
		blocks = append(blocks, report.Heading("Spike at "+a.moment(s.At)), report.Text(text))
		blocks = append(blocks, a.who(s.Series, s.Breakdowns)...)
	}
	if blocks == nil {
		return nil
	}
	return append(blocks, a.spikeAdvice()...)
}

// highestSpikes returns all spikes, the highest first.
func (a analysis) highestSpikes() []herd.Spike {
	return slices.SortedStableFunc(slices.Values(a.Spikes), func(x, y herd.Spike) int { return cmp.Compare(y.Peak, x.Peak) })
}

// herdAt returns the number of a herd that has a burst during a spike, or 0, and
// whether that burst is its first.
func (a analysis) herdAt(s herd.Spike) (number int, first bool) {
	for i, h := range a.Herds {
		since, near := s.At.Sub(h.Began), min(h.Width+s.Width/2, h.Period/4)
		if (since-since.Round(h.Period)).Abs() <= near && since >= -near && s.At.Sub(h.Last) <= near {
			return i + 1, since <= near
		}
	}
	return 0, false
}

func (a analysis) fleetBlocks(f herd.Fleet) []report.Block {
	state := "Already spread"
	if f.Uneven() {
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
	if f.WorthSpreading() {
		blocks = append(blocks, report.Text(a.gain(f)+" "+useTimer), a.timerCode(f))
	}
	return blocks
}

// reading says how the input was understood, so that a wrong guess shows.
func (a analysis) reading() report.Text {
	source := a.input.Sources[0]
	text := fmt.Sprintf("Read %s as %s", source.Name, source.Format)
	if source.TimeField != "" {
		text += fmt.Sprintf(", with times from %q", source.TimeField)
	}
	if source.DurationField != "" {
		text += fmt.Sprintf(" less %q", source.DurationField)
	}
	if !a.isSeries() && !a.TimingOnly {
		text += fmt.Sprintf(" and clients from %q", a.clientField())
	}
	if others := len(a.input.Sources) - 1; others > 0 {
		text += ", and " + report.Counted(others, "more file")
	}
	sentences := []string{text + ".", fmt.Sprintf("It holds %s, from %s.", a.contents(), a.moment(a.From))}
	if a.isSeries() && slices.ContainsFunc(a.input.Series.Series, func(s traffic.Series) bool { return s.Counter }) {
		sentences = append(sentences, "Counters are shown as their rise per second.")
	}
	if a.zone() == "" {
		sentences = append(sentences, "Its times name no zone, and are shown as written.")
	}
	if a.input.Skipped > 0 {
		sentences = append(sentences, fmt.Sprintf("Skipped %s.", report.Counted(a.input.Skipped, "line")))
	}
	if a.Strays > 0 {
		sentences = append(sentences, fmt.Sprintf("Left out %s far from all others.", report.Counted(a.Strays, "request")))
	}
	if a.TimingOnly {
		sentences = append(sentences, "With no client named for most requests, this is judged by timing alone: a herd cannot be told from one client that sends bursts. --client names a field.")
	}
	return report.Text(strings.Join(sentences, " "))
}

func (a analysis) contents() string {
	span := units.FormatDuration(a.To.Sub(a.From))
	if set := a.input.Series; set != nil {
		return fmt.Sprintf("%s series of %s, %s apart, over %s", report.Count(len(set.Series)), report.Counted(set.Len(), "sample"), units.FormatDuration(set.Step), span)
	}
	if a.TimingOnly {
		return fmt.Sprintf("%s over %s", report.Counted(a.Requests, "request"), span)
	}
	return fmt.Sprintf("%s from %s over %s", report.Counted(a.Requests, "request"), report.Counted(a.Clients, "client"), span)
}

func (a analysis) clientField() string {
	for _, source := range a.input.Sources {
		if source.ClientField != "" {
			return source.ClientField
		}
	}
	return ""
}

func someMembers(f herd.Fleet) []string { return f.Members[:min(len(f.Members), 4)] }
