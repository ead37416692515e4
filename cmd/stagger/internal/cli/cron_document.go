package cli

import (
	"cmp"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/calendar"
	"github.com/stagger/stagger/cmd/stagger/internal/crontab"
	"github.com/stagger/stagger/cmd/stagger/internal/report"
	"github.com/stagger/stagger/internal/units"
)

// What fits on a screen. JSON and CSV have every job.
const (
	pileUpsShown = 5
	jobsShown    = 8 // of each pile-up
	nameLength   = 40
)

func (s *cronSurvey) document() report.Document {
	peak, at := s.written.Peak()
	doc := report.Document{Title: s.verdict()}
	if s.spread != nil {
		doc.Title = s.spreadVerdict()
	}
	doc.Add(report.Text(s.census()))
	if s.spread == nil && peak > s.floor {
		doc.Add(report.Text(fmt.Sprintf("The floor is %s: delays of less than %s cannot give a lower peak. Add --spread to see how near they come.",
			report.Count(s.floor), units.FormatDuration(s.within))))
	}
	switch {
	case peak == 0: // there is nothing to draw
	case s.spread == nil:
		s.addPileUps(&doc, "Busiest minutes", s.written)
		doc.Add(s.dayGrid("", s.written, at, peak), s.weekGrid("", s.written, at, peak))
	default:
		spreadPeak, _ := s.spread.Peak()
		doc.Add(
			report.Bars{Title: "Most jobs at once", Items: []report.Bar{{Label: "as written", Value: peak}, {Label: "spread", Value: spreadPeak}, {Label: "floor", Value: s.floor}}},
			s.dayGrid(", as written", s.written, at, peak), s.dayGrid(", spread", s.spread, at, peak),
			s.weekGrid(", as written", s.written, at, peak), s.weekGrid(", spread", s.spread, at, peak),
		)
		s.addPileUps(&doc, "Busiest minutes, as written", s.written)
		s.addMoves(&doc)
	}
	s.addNotes(&doc)
	return doc
}

// spreadSummary goes with the diff, or stands in for it after --write.
func (s *cronSurvey) spreadSummary() report.Document {
	doc := report.Document{Title: s.spreadVerdict()}
	doc.Add(report.Text(s.census()))
	if s.write {
		s.addMoves(&doc)
	}
	if peak, _ := s.spread.Peak(); peak > s.floor {
		doc.Add(report.Text("The peak stays above the floor where a job is pinned, has no free minute in reach, or would pass a later daily job in its file. " +
			"To go lower, raise --within, or give one of these jobs another time by hand."))
		s.addPileUps(&doc, "Busiest minutes that remain", s.spread)
	}
	s.addNotes(&doc)
	return doc
}

func (s *cronSurvey) verdict() string {
	peak, at := s.written.Peak()
	switch {
	case len(s.jobs) == 0:
		return "No schedule could be counted."
	case peak == 0:
		return "No job runs in the coming year."
	case peak == 1:
		return "No pile-up: no two jobs run at once."
	case peak == s.floor:
		return fmt.Sprintf("At most %s jobs run at once, which is the floor: spreading cannot lower it.", report.Count(peak))
	}
	return fmt.Sprintf("Pile-up: %s jobs run at once on %s.", report.Count(peak), s.clockTime(at))
}

func (s *cronSurvey) spreadVerdict() string {
	before, _ := s.written.Peak()
	after, _ := s.spread.Peak()
	moved := 0
	for _, job := range s.jobs {
		moved += min(job.delay, 1)
	}
	floor := fmt.Sprintf("The floor is %s.", report.Count(s.floor))
	if moved == 0 {
		return fmt.Sprintf("Nothing to move: the peak stays at %s. %s", report.Count(before), floor)
	}
	what := report.Counted(moved, "job") + " in " + report.Counted(len(s.changes()), "file")
	if s.write {
		return fmt.Sprintf("Moved %s. The peak fell from %s to %s. %s", what, report.Count(before), report.Count(after), floor)
	}
	return fmt.Sprintf("Moving %s lowers the peak from %s to %s. %s", what, report.Count(before), report.Count(after), floor)
}

func (s *cronSurvey) census() string {
	text := fmt.Sprintf("Counted %s from %s over the coming year, at %s a run.",
		report.Counted(len(s.jobs), "job"), report.Counted(len(s.files), "file"), units.FormatDuration(s.busy))
	if suspended := s.suspended(); suspended > 0 {
		text += fmt.Sprintf(" Left out %s suspended.", report.Count(suspended))
	}
	return text
}

func (s *cronSurvey) clockTime(t time.Time) string {
	return t.In(s.shownZone).Format("Mon 2 Jan at 15:04 MST")
}

func (s *cronSurvey) addPileUps(doc *report.Document, heading string, c *calendar.Calendar) {
	piles := c.PileUps(pileUpsShown)
	if len(piles) > 0 {
		doc.Add(report.Heading(heading))
	}
	for _, pile := range piles {
		var table report.Table
		for _, j := range pile.Jobs[:min(len(pile.Jobs), jobsShown)] {
			job, schedule := s.jobs[j], s.jobs[j].Schedule
			if c == s.spread {
				schedule = job.Delayed(job.delay)
			}
			if zone := job.Times.Zone(); pile.At.In(zone).Format("15:04") != pile.At.In(s.shownZone).Format("15:04") && !strings.Contains(schedule, "TZ=") {
				schedule += " " + zone.String()
			}
			table.Rows = append(table.Rows, []string{shortName(job.Entry), oneLine(schedule), placeOf(job.file, job.Entry)})
		}
		if more := len(pile.Jobs) - jobsShown; more > 0 {
			table.Rows = append(table.Rows, []string{"and " + report.Count(more) + " more", "", ""})
		}
		doc.Add(report.Text(fmt.Sprintf("%s at once, first on %s:", report.Count(pile.Running), s.clockTime(pile.At))), table)
	}
}

func (s *cronSurvey) addMoves(doc *report.Document) {
	table := report.Table{Header: []string{"job", "from", "to", "where"}}
	for _, job := range s.jobs {
		if job.delay > 0 {
			table.Rows = append(table.Rows, []string{shortName(job.Entry), oneLine(job.Schedule), oneLine(job.Delayed(job.delay)), placeOf(job.file, job.Entry)})
		}
	}
	if len(table.Rows) > 0 {
		doc.Add(report.Heading("Moves"), table)
	}
}

func (s *cronSurvey) addNotes(doc *report.Document) {
	var unjudged, pinned report.Table
	s.eachSkipped(func(f *crontab.File, skipped crontab.Skipped) {
		if skipped.Reason != crontab.Suspended {
			unjudged.Rows = append(unjudged.Rows, []string{placeOf(f, skipped.Entry), shorten(skipped.Schedule), skipped.Reason})
		}
	})
	if len(unjudged.Rows) > 0 {
		doc.Add(report.Heading("Not counted, and left alone"), unjudged)
	}
	for _, job := range s.jobs {
		if s.spread != nil && job.Pinned != "" {
			pinned.Rows = append(pinned.Rows, []string{placeOf(job.file, job.Entry), oneLine(job.Schedule), job.Pinned})
		}
	}
	if len(pinned.Rows) > 0 {
		doc.Add(report.Heading("Pinned"), pinned)
	}
	if skipped := s.written.Skipped(); len(skipped) > 0 {
		first := s.jobs[skipped[0]]
		doc.Add(report.Text(fmt.Sprintf("When summer time begins, the clock skips the time of %s, such as %s. "+
			"Kubernetes drops such runs; cron and GitHub start them all when the skip ends. The peak leaves them out.",
			report.Counted(len(skipped), "job"), placeOf(first.file, first.Entry))))
	}
}

// dayGrid shows each minute of the day that has the peak.
func (s *cronSurvey) dayGrid(state string, c *calendar.Calendar, peakAt time.Time, top int) report.Grid {
	day := peakAt.In(s.shownZone)
	grid := report.Grid{
		Title:   fmt.Sprintf("Jobs running in each minute of %s%s", day.Format("Mon 2 Jan (MST)"), state),
		Columns: []string{":00", ":10", ":20", ":30", ":40", ":50"}, Top: top,
	}
	minutes := runningOn(c, day)
	for hour := range 24 {
		grid.Rows = append(grid.Rows, report.GridRow{Label: fmt.Sprintf("%02d:00", hour), Values: minutes[hour*60:][:60]})
	}
	return grid
}

// weekGrid shows the week that has the peak.
func (s *cronSurvey) weekGrid(state string, c *calendar.Calendar, peakAt time.Time, top int) report.Grid {
	const cell = 30 // minutes
	year, month, day := peakAt.In(s.shownZone).Date()
	noon := time.Date(year, month, day, 12, 0, 0, 0, s.shownZone)
	monday := noon.AddDate(0, 0, -int(noon.Weekday()+6)%7)
	grid := report.Grid{
		Title:   fmt.Sprintf("Most jobs at once through the week from %s%s", monday.Format("2 Jan"), state),
		Columns: []string{"00:00", "04:00", "08:00", "12:00", "16:00", "20:00"}, Top: top,
	}
	for i := range 7 {
		day := monday.AddDate(0, 0, i)
		row := report.GridRow{Label: day.Format("Mon"), Values: make([]int, 24*60/cell)}
		for minute, jobs := range runningOn(c, day) {
			row.Values[minute/cell] = max(row.Values[minute/cell], jobs)
		}
		grid.Rows = append(grid.Rows, row)
	}
	return grid
}

// runningOn returns the jobs in each minute of a day, by the clock of its zone.
// A minute that the clock repeats has the higher of its two counts.
func runningOn(c *calendar.Calendar, day time.Time) []int {
	minutes := make([]int, 24*60)
	for t := day.Add(-25 * time.Hour); t.Before(day.Add(25 * time.Hour)); t = t.Add(time.Minute) {
		if t.Day() == day.Day() {
			m := t.Hour()*60 + t.Minute()
			minutes[m] = max(minutes[m], c.Running(t))
		}
	}
	return minutes
}

func placeOf(f *crontab.File, e crontab.Entry) string {
	if f.Name == "-" {
		return fmt.Sprintf("line %d", e.Line)
	}
	return fmt.Sprintf("%s:%d", f.Name, e.Line)
}

func shortName(e crontab.Entry) string {
	if e.Namespace != "" {
		return shorten(path.Join(e.Namespace, e.Name))
	}
	return shorten(cmp.Or(e.Name, "-"))
}

func shorten(text string) string {
	if runes := []rune(oneLine(text)); len(runes) > nameLength {
		return string(runes[:nameLength-1]) + "…"
	}
	return oneLine(text)
}

// oneLine makes one space of each run of spaces, tabs and line ends.
func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
