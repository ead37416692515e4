package cli

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/crontab"
	"github.com/stagger/stagger/cmd/stagger/internal/report"
	"github.com/stagger/stagger/internal/units"
)

// What a reader will scroll through in a terminal. A page has every row of its tables.
const (
	pileUpsShown = 5
	jobsShown    = 100 // of each pile-up
	alikeShown   = 3   // of the schedules that a file has for one reason
	nameLength   = 48
)

func (s *cronSurvey) document() report.Document {
	g := s.worst(asWritten)
	doc := report.Document{Title: s.verdict()}
	if s.spread && !s.write && len(s.changes) > 0 {
		doc.Add(report.Either{Page: []report.Block{report.Notice{Text: "Nothing has been changed yet. Read the moves below, then apply the diff or add --write."}}})
	}
	doc.Add(report.Text(s.census()))
	if peak := peakOf(g.written); peak > 1 {
		text := s.floorText()
		if !s.spread && peak > s.floor() {
			text += " Add --spread to see how near a diff comes."
		}
		doc.Add(report.Text(text))
	}
	s.addGroups(&doc)
	if s.spread {
		s.addPileUps(&doc, "Busiest minutes, as written", asWritten)
		doc.Add(report.Bars{Title: s.peakTitle(), Items: []report.Bar{
			{Label: "as written", Value: s.peak(asWritten)}, {Label: "spread", Value: s.peak(asSpread)}, {Label: "floor", Value: s.floor()},
		}})
		s.addCatchUps(&doc)
		s.addMoves(&doc)
	} else {
		s.addPileUps(&doc, "Busiest minutes", asWritten)
	}
	if peakOf(g.written) > 0 {
		s.addPictures(&doc, g)
	}
	s.addNotes(&doc)
	return doc
}

// spreadSummary goes with the diff, or stands in for it after --write.
func (s *cronSurvey) spreadSummary() report.Document {
	doc := report.Document{Title: s.verdict()}
	doc.Add(report.Text(s.census()))
	s.addGroups(&doc)
	s.addCatchUps(&doc)
	if s.write {
		s.addMoves(&doc)
	}
	if s.peak(asSpread) > s.floor() {
		doc.Add(report.Text(s.floorText() + " The peak stays above it where a job is pinned, has no free minute in reach, would pass a later daily job in its file, or would push many others. " +
			"To go lower, raise --within (to about the run time, for jobs that run for hours), widen --between, or move one of these jobs by hand."))
		s.addPileUps(&doc, "Busiest minutes that remain", asSpread)
	}
	s.addNotes(&doc)
	return doc
}

// say picks the words for what is known: only the starts, or how long some jobs run.
func (s *cronSurvey) say(starts, runs string) string {
	if slices.ContainsFunc(s.jobs, func(job *crontab.Job) bool { return job.Busy > 0 }) {
		return runs
	}
	return starts
}

func (s *cronSurvey) together() string { return s.say("start in the same minute", "run at once") }

func (s *cronSurvey) peakTitle() string { return s.say("Most starts in a minute", "Most jobs at once") }

// in names a group at the end of a phrase.
func (s *cronSurvey) in(g *cronGroup) string {
	switch {
	case s.by == "":
		return ""
	case g.name == "":
		return " with no " + s.by
	}
	return fmt.Sprintf(" in %s %s", s.by, g.name)
}

func (s *cronSurvey) notCounted() string {
	if n := len(s.unread()); n != 1 {
		return report.Count(n) + " schedules were not counted"
	}
	return "1 schedule was not counted"
}

func (s *cronSurvey) verdict() string {
	g := s.worst(asWritten)
	peak, at := g.written.Peak()
	doubt, complete := s.notCounted()+". ", len(s.unread()) == 0
	if complete {
		doubt = ""
	}
	switch pile := fmt.Sprintf("%s jobs %s on %s%s.", report.Count(peak), s.together(), s.clockTime(at), s.in(g)); {
	case len(s.jobs) == 0:
		return doubt + "No schedule could be counted."
	case s.spread:
		return doubt + s.spreadVerdict()
	case peak == 0:
		return doubt + "No counted job runs in the coming year."
	case peak == 1 && complete:
		return "No pile-up: no two jobs " + s.together() + "."
	case peak == 1:
		return doubt + "Of the rest, no two jobs " + s.together() + "."
	case complete:
		return "Pile-up: " + pile
	default:
		return "Pile-up, and " + s.notCounted() + ": " + pile
	}
}

func (s *cronSurvey) spreadVerdict() string {
	before, after := report.Count(s.peak(asWritten)), report.Count(s.peak(asSpread))
	floor := fmt.Sprintf(" The floor is %s.", report.Count(s.floor()))
	moved := s.count(func(job *crontab.Job) bool { return job.Delay != 0 })
	what := report.Counted(moved, "job") + " in " + report.Counted(len(s.changes), "file")
	switch {
	case moved == 0:
		return "Nothing to move: the peak stays at " + before + "." + floor
	case s.write && before == after:
		return "Moved " + what + ". The peak stays at " + before + "." + floor
	case s.write:
		return "Moved " + what + ". The peak fell from " + before + " to " + after + "." + floor
	case before == after:
		return "Moving " + what + " leaves the peak at " + before + "." + floor
	}
	return "Moving " + what + " lowers the peak from " + before + " to " + after + "." + floor
}

func (s *cronSurvey) floorText() string {
	moves := "moves of less than " + units.FormatDuration(s.limits.Within)
	if s.between != "" {
		moves += " or within " + s.between
	}
	text := fmt.Sprintf("The floor is %s: %s cannot give a lower peak", report.Count(s.floor()), moves)
	if pinned := s.count(func(job *crontab.Job) bool { return s.pinned(job) != "" }); pinned > 0 {
		text += ", with " + report.Counted(pinned, "job") + " pinned"
	}
	return text + "."
}

func (s *cronSurvey) census() string {
	text := fmt.Sprintf("Counted %s from %s over the coming year", report.Counted(len(s.jobs), "job"), report.Counted(s.tree.Files, "file"))
	switch untimed := s.count(func(job *crontab.Job) bool { return job.Busy == 0 }); {
	case len(s.jobs) == 0:
		text += "."
	case untimed == len(s.jobs):
		text += ", by their starts; --busy or --busy-from gives run times."
	case untimed > 0:
		text += fmt.Sprintf(". For %s no run time is known, so only the start counts.", report.Counted(untimed, "job"))
	case s.count(func(job *crontab.Job) bool { return job.Busy == s.jobs[0].Busy }) == len(s.jobs):
		text += fmt.Sprintf(", at %s a run.", units.FormatDuration(s.jobs[0].Busy))
	default:
		text += ", each with its run time."
	}
	if suspended := s.suspended(); suspended > 0 {
		text += fmt.Sprintf(" Left out %s suspended.", report.Count(suspended))
	}
	if others := len(s.tree.Others); others > 0 {
		text += fmt.Sprintf(" --only leaves out %s, which a spread keeps clear of where it can.", report.Counted(others, "job"))
	}
	if folders := len(s.tree.TestData); folders > 0 {
		text += fmt.Sprintf(" Passed over %s of test data.", report.Counted(folders, "folder"))
	}
	return text
}

func (s *cronSurvey) clockTime(t time.Time) string {
	return t.In(s.shownZone).Format("Mon 2 Jan at 15:04 MST")
}

func (s *cronSurvey) addGroups(doc *report.Document) {
	if s.by == "" {
		return
	}
	table := report.Table{Header: []string{s.by, "jobs", "peak", "floor"}}
	if s.spread {
		table.Header = append(table.Header, "spread")
	}
	for _, g := range s.groups {
		row := []string{cmp.Or(g.name, "(none)"), report.Count(len(g.jobs)), report.Count(peakOf(g.written)), report.Count(g.floor)}
		if s.spread {
			row = append(row, report.Count(peakOf(g.spread)))
		}
		table.Rows = append(table.Rows, row)
	}
	doc.Add(table)
}

// addCatchUps says what the spread does beyond lowering the peak, and what it leaves undone.
func (s *cronSurvey) addCatchUps(doc *report.Document) {
	note := func(matches func(*crontab.Job) bool, format string, args ...any) {
		if n := s.count(matches); n > 0 {
			doc.Add(report.Text(fmt.Sprintf(format, append([]any{report.Counted(n, "job")}, args...)...)))
		}
	}
	note(func(job *crontab.Job) bool { return job.GetsDeadline() },
		"The change adds startingDeadlineSeconds to %s. Without it, Kubernetes takes the new times for missed ones, and runs them all at once. "+
			"With it, a start that an outage delays by more than %s is dropped, so you may remove the line once a job has run at its new time.",
		units.FormatDuration(crontab.Deadline))
	note(func(job *crontab.Job) bool { return job.MovesEarlier && job.Delay < 0 },
		"The change gives %s an earlier time, because after a move to a later one the scheduler would run each once more, all at once.")
	note(func(job *crontab.Job) bool { return job.AvoidsHour && job.Delay != 0 && job.Times.Minutes()[0] == 0 },
		"The change takes %s off the top of the hour, when GitHub delays and drops runs.")
	note(func(job *crontab.Job) bool { return job.CatchesUp != "" && job.Delay > 0 },
		"When the change is deployed, %s may run once more, all at the same moment.")
	if !slices.ContainsFunc(s.jobs, s.held) {
		return
	}
	if peak := s.peakWithExtraRuns(); peak < s.peak(asSpread) {
		note(s.held, "To avoid an extra run, the change leaves %s alone: the scheduler may take a later time for a missed one, and these files cannot prevent that. "+
			"Moving them too would lower the peak to %s. If one more run does no harm, or the chart sets a startingDeadlineSeconds of at most %.0f, add --allow-extra-run.",
			report.Count(peak), crontab.Deadline.Seconds())
	}
}

func (s *cronSurvey) addPileUps(doc *report.Document, heading string, state cronState) {
	g := s.worst(state)
	piles := state(g).PileUps(pileUpsShown)
	if len(piles) > 0 {
		doc.Add(report.Heading(heading + s.in(g)))
	}
	for _, pile := range piles {
		var table report.Table
		for _, j := range pile.Jobs {
			job, schedule := g.jobs[j], g.jobs[j].Schedule
			if state(g) == g.spread {
				schedule = job.Delayed(job.Delay)
			}
			if zone := job.Zone(); pile.At.In(zone).Format("15:04") != pile.At.In(s.shownZone).Format("15:04") && !strings.Contains(schedule, zone.String()) {
				schedule += " " + zone.String()
			}
			table.Rows = append(table.Rows, []string{fullName(job.Entry), oneLine(schedule), placeOf(job.Entry)})
		}
		brief := withShortNames(report.Table{Rows: table.Rows[:min(len(table.Rows), jobsShown)]})
		if more := len(pile.Jobs) - jobsShown; more > 0 {
			brief.Rows = append(brief.Rows, []string{"and " + report.Count(more) + " more", "", ""})
		}
		doc.Add(report.Text(fmt.Sprintf("%s %s, first on %s:", report.Count(pile.Running), s.say("starts", "at once"), s.clockTime(pile.At))), briefOrWhole(brief, table))
	}
}

func (s *cronSurvey) addMoves(doc *report.Document) {
	table := report.Table{Header: []string{"job", "from", "to", "where"}}
	for _, job := range s.jobs {
		if job.Delay != 0 {
			table.Rows = append(table.Rows, []string{fullName(job.Entry), oneLine(job.Schedule), oneLine(job.Delayed(job.Delay)), placeOf(job.Entry)})
		}
	}
	if len(table.Rows) > 0 {
		doc.Add(report.Heading("Moves"), briefOrWhole(withShortNames(table), table))
	}
}

func (s *cronSurvey) addNotes(doc *report.Document) {
	var mistakes, pinned, unread, idle []crontab.Skipped
	for _, job := range s.jobs {
		if entry := (crontab.Skipped{Entry: job.Entry, Reason: s.pinned(job)}); job.Mistake {
			mistakes = append(mistakes, entry)
		} else if s.spread && entry.Reason != "" {
			pinned = append(pinned, entry)
		}
	}
	for _, skipped := range s.tree.Skipped {
		if skipped.Unread != "" {
			unread = append(unread, skipped)
		} else if skipped.Reason != crontab.Suspended {
			idle = append(idle, skipped)
		}
	}
	addReasons(doc, "Likely mistakes", mistakes)
	addReasons(doc, "Not counted, though they may run", unread)
	addReasons(doc, "Left out", idle)
	addReasons(doc, "Pinned", pinned)

	var skipped []*crontab.Job
	for _, g := range s.groups {
		for _, j := range g.written.Skipped() {
			skipped = append(skipped, g.jobs[j])
		}
	}
	if len(skipped) > 0 {
		doc.Add(report.Text(fmt.Sprintf("When summer time begins, the clock skips the time of %s, such as %s. "+
			"Kubernetes drops such runs; cron and GitHub start them all when the skip ends. The peak leaves them out.",
			report.Counted(len(skipped), "job"), placeOf(skipped[0].Entry))))
	}
}

// addReasons lists schedules, each with a reason. A long run of them with one file
// and one reason is cut short in a terminal.
func addReasons(doc *report.Document, heading string, list []crontab.Skipped) {
	var table, whole report.Table
	for _, e := range list {
		whole.Rows = append(whole.Rows, []string{placeOf(e.Entry), oneLine(e.Schedule), e.Reason})
	}
	for len(list) > 0 {
		alike := 1
		for alike < len(list) && list[alike].File == list[0].File && list[alike].Reason == list[0].Reason {
			alike++
		}
		for _, e := range list[:min(alike, alikeShown)] {
			table.Rows = append(table.Rows, []string{placeOf(e.Entry), report.Shorten(oneLine(e.Schedule), nameLength), e.Reason})
		}
		if alike > alikeShown {
			table.Rows = append(table.Rows, []string{"and " + report.Count(alike-alikeShown) + " more there", "", ""})
		}
		list = list[alike:]
	}
	if len(table.Rows) > 0 {
		doc.Add(report.Heading(heading), briefOrWhole(table, whole))
	}
}

func briefOrWhole(brief, whole report.Table) report.Either {
	return report.Either{Terminal: []report.Block{brief}, Page: []report.Block{whole}}
}

func placeOf(e crontab.Entry) string {
	switch {
	case e.Line == 0:
		return e.File
	case e.File == "-":
		return fmt.Sprintf("line %d", e.Line)
	}
	return fmt.Sprintf("%s:%d", e.File, e.Line)
}

func fullName(e crontab.Entry) string {
	name := oneLine(cmp.Or(e.Name, path.Base(e.File)))
	if e.Namespace != "" {
		return e.Namespace + "/" + name
	}
	return name
}

// withShortNames shortens the first column of a table, unless two names would then look alike.
func withShortNames(table report.Table) report.Table {
	brief, full := report.Table{Header: table.Header}, map[string]string{}
	for _, row := range table.Rows {
		short := report.Shorten(row[0], nameLength)
		if other, seen := full[short]; seen && other != row[0] {
			return table
		}
		full[short] = row[0]
		brief.Rows = append(brief.Rows, append([]string{short}, row[1:]...))
	}
	return brief
}

// oneLine makes one space of each run of spaces, tabs and line ends.
func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
