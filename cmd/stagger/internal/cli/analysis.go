package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/herd"
	"github.com/stagger/stagger/cmd/stagger/internal/logs"
	"github.com/stagger/stagger/cmd/stagger/internal/report"
	"github.com/stagger/stagger/internal/units"
)

// An analysis presents what was found in a log.
type analysis struct {
	herd.Analysis
	log *logs.Log
	job string
}

const (
	momentLayout = time.DateTime + " MST"
	noSeconds    = "the times have no seconds, so a whole minute counts as one second and any fleet looks like a herd; format the column as yyyy-mm-dd hh:mm:ss and export it again"
)

// document ends with the verdict, which is what a terminal still shows once
// the charts have scrolled by.
func (a analysis) document() report.Document {
	doc := report.Document{Title: report.Counted(a.Events, "request")}
	if !a.TimingOnly {
		doc.Title += " from " + report.Counted(a.Clients, "client")
	}
	doc.Title += " over " + units.FormatDuration(a.To.Sub(a.From))
	peak := a.Load.Peak()
	doc.Add(a.reading(), a.chart(a.Load, fmt.Sprintf("As logged: peak %s a second at %s, mean %s",
		report.Count(peak.Requests), peak.Time().Format(momentLayout), report.Rate(a.Mean()))))
	for i, h := range a.Herds {
		doc.Add(a.herdBlocks(i+1, h)...)
	}
	for _, f := range a.Fleets {
		doc.Add(a.fleetBlocks(f)...)
	}
	if len(a.Herds) == 0 {
		doc.Add(a.noHerd())
		return doc
	}
	after := a.Replayed.Peak().Requests
	change := "falls from %s to %s"
	if after >= peak.Requests {
		change = "is %s before and %s after, as other traffic sets it"
	}
	doc.Add(report.Heading("The log replayed"),
		a.chart(a.Replayed, fmt.Sprintf("Spread by stagger: peak %s a second", report.Count(after))),
		report.Bars{Title: "Peak requests in one second", Items: []report.Bar{{Label: "as logged", Value: peak.Requests}, {Label: "spread", Value: after}}},
		report.Text(fmt.Sprintf("Found %s. Once spread, the log's peak a second "+change+".",
			report.Counted(len(a.Herds), "herd"), report.Count(peak.Requests), report.Count(after))))
	if a.log.NoSeconds {
		doc.Add(report.Text("But " + noSeconds + "."))
	}
	return doc
}

// reading says how the log was understood, so that a wrong guess shows.
func (a analysis) reading() report.Text {
	source := a.log.Sources[0]
	text := fmt.Sprintf("Read %s as %s", source.Name, source.Format)
	if source.TimeField != "" {
		text += fmt.Sprintf(", with times from %q", source.TimeField)
	}
	if !a.TimingOnly {
		text += fmt.Sprintf(" and clients from %q", a.clientField())
	}
	if others := len(a.log.Sources) - 1; others > 0 {
		text += ", and " + report.Counted(others, "more file")
	}
	text += "."
	if a.log.Skipped > 0 {
		text += fmt.Sprintf(" Skipped %s.", report.Counted(a.log.Skipped, "unreadable line"))
	}
	if a.Strays > 0 {
		text += fmt.Sprintf(" The charts leave out %s far from all others.", report.Counted(a.Strays, "request"))
	}
	if a.TimingOnly {
		text += " With no client named for most requests, this is judged by timing alone: a herd cannot be told from one client that sends bursts. --client names a field."
	}
	return report.Text(text)
}

func (a analysis) clientField() string {
	for _, source := range a.log.Sources {
		if source.ClientField != "" {
			return source.ClientField
		}
	}
	return ""
}

func (a analysis) chart(load herd.Load, title string) report.Chart {
	values, step := load.Series(a.From, a.To)
	return report.Chart{Title: title, Unit: "requests per second", Values: values, Step: step, Start: a.From}
}

func (a analysis) herdBlocks(number int, h herd.Herd) []report.Block {
	period := units.FormatDuration(h.Period)
	who := report.Counted(len(h.Members), "client") + " fire"
	if a.TimingOnly {
		who = "about " + report.Counted(h.PerBurst, "request") + " come"
	}
	width := report.Duration(h.Width)
	if h.Width == 0 {
		width = "one timestamp"
	}
	facts := report.Table{Rows: [][]string{
		{"burst", fmt.Sprintf("%s within %s", report.Counted(h.PerBurst, "request"), width)},
		{"began", fmt.Sprintf("%s, and came %s times", h.Began.Format(momentLayout), report.Count(h.Bursts))},
		{"peak", fmt.Sprintf("%s a second; %.0f%% of the log's busiest second", report.Count(h.Peak), 100*h.PeakShare)},
	}}
	if len(h.Members) > 0 {
		facts.Rows = append(facts.Rows, []string{"clients", strings.Join(someMembers(h.Fleet), ", ") + ", …"})
	}
	if len(h.Paths) > 0 {
		facts.Rows = append(facts.Rows, []string{"paths", strings.Join(h.Paths, ", ")})
	}
	// The burst stands a quarter in, so that both its flanks show.
	from := h.Began.Add(-h.Period / 4)
	folded := report.Chart{
		Title: "All load, folded on " + period, Unit: "mean per second",
		Values: a.Load.Fold(from, from.Add(h.Last.Sub(from).Truncate(h.Period)+h.Period), h.Period),
	}
	return append([]report.Block{
		report.Heading(fmt.Sprintf("Herd %d: %s together every %s", number, who, period)), facts, folded,
	}, a.advice(h.Fleet)...)
}

func (a analysis) fleetBlocks(f herd.Fleet) []report.Block {
	state := "Already spread"
	if f.Uneven() {
		state = "Unevenly spread"
	}
	blocks := []report.Block{
		report.Heading(fmt.Sprintf("%s: %s repeat every %s", state, report.Counted(len(f.Members), "client"), units.FormatDuration(f.Period))),
		report.Text(fmt.Sprintf("They peak at %s a second, %.1f times the floor of %s that even spacing would reach.",
			report.Count(f.Peak), float64(f.Peak)/float64(f.Floor), report.Count(f.Floor))),
	}
	if f.WorthSpreading() {
		blocks = append(blocks, a.advice(f)...)
	}
	return blocks
}

func (a analysis) noHerd() report.Text {
	switch {
	case a.TimingOnly:
		return "No herd: no burst comes back on a period."
	case a.FewClients():
		return report.Text(fmt.Sprintf("No herd: the log names only %s. If a proxy hides the real ones, name their field with --client, or judge by timing alone with --client none.",
			report.Counted(a.Clients, "client")))
	}
	return "No herd: no group of clients repeats on one period and in step."
}

func (a analysis) advice(f herd.Fleet) []report.Block {
	assumed := "Without names, the replay gave each request a random phase; numbered IDs do better."
	if len(f.Members) > 0 {
		assumed = fmt.Sprintf("The replay took each client's name in the log, such as %q, as its ID, and %q as the job.", f.Members[0], a.job)
	}
	return []report.Block{
		report.Text(fmt.Sprintf("Spread them, and their peak goes from %s to %s a second; the floor is %s. %s Around a command, or in Go:",
			report.Count(f.Peak), report.Count(f.SpreadPeak), report.Count(f.Floor), assumed)),
		report.Code(a.commandFor(f) + "\n" + a.goFor(f)),
	}
}

// commandFor holds no text from the log, so it is safe to paste.
func (a analysis) commandFor(f herd.Fleet) string {
	job := a.job
	if strings.Trim(strings.ToLower(job), "abcdefghijklmnopqrstuvwxyz0123456789-_./") != "" {
		job = "'" + strings.ReplaceAll(job, "'", `'\''`) + "'"
	}
	return fmt.Sprintf(`stagger run --every %s --id "$ID" --job %s -- COMMAND`, units.FormatDuration(f.Period), job)
}

func (a analysis) goFor(f herd.Fleet) string {
	count, unit := f.Period.Milliseconds(), "Millisecond"
	for _, larger := range []struct {
		factor int64
		unit   string
	}{{1000, "Second"}, {60, "Minute"}, {60, "Hour"}} {
		if count%larger.factor != 0 {
			break
		}
		count, unit = count/larger.factor, larger.unit
	}
	return fmt.Sprintf("stagger.Every(ctx, %d*time.%s, job, stagger.WithID(id, %q))", count, unit, a.job)
}

func someMembers(f herd.Fleet) []string { return f.Members[:min(len(f.Members), 4)] }
