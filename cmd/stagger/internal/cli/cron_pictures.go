package cli

import (
	"fmt"
	"slices"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/calendar"
	"github.com/stagger/stagger/cmd/stagger/internal/report"
)

// addPictures draws a group around its peak as written: once, or before and after
// the spread.
func (s *cronSurvey) addPictures(doc *report.Document, g *cronGroup) {
	peak, at := g.written.Peak()
	states, calendars := []string{""}, []*calendar.Calendar{g.written}
	if s.spread {
		states, calendars = []string{", as written", ", spread"}, []*calendar.Calendar{g.written, g.spread}
	}
	if long := s.longJobs(g); len(long) > 0 {
		const most = 40 // rows that a picture can hold
		shown := slices.Sorted(slices.Values(long[:min(len(long), most)]))
		for i, c := range calendars {
			doc.Add(s.timeline(states[i], g, c, shown))
		}
		if len(long) > most {
			doc.Add(report.Text(fmt.Sprintf("The bars are of %d of the %s long jobs: first those in the peak, then the longest.", most, report.Count(len(long)))))
		}
	}
	for i, c := range calendars {
		doc.Add(s.dayGrid(states[i], c, at, peak))
	}
	for i, c := range calendars {
		doc.Add(s.weekGrid(states[i], c, at, peak))
	}
}

// longJobs returns the jobs of a group that can have a bar: those in the peak first,
// and then the longest.
func (s *cronSurvey) longJobs(g *cronGroup) (long []int) {
	const shortest = 5 * time.Minute // less is no bar on the scale of a day
	_, at := g.written.Peak()
	var others []int
	for j, job := range g.jobs {
		switch {
		case job.Busy < shortest:
		case g.written.Runs(j, at):
			long = append(long, j)
		default:
			others = append(others, j)
		}
	}
	slices.SortStableFunc(others, func(i, j int) int { return int((g.jobs[j].Busy - g.jobs[i].Busy) / time.Second) })
	return append(long, others...)
}

// timeline shows the 24 hours around a calendar's peak, so that midnight does not cut
// a night in two.
func (s *cronSurvey) timeline(state string, g *cronGroup, c *calendar.Calendar, jobs []int) report.Timeline {
	_, peakAt := c.Peak()
	_, writtenAt := g.written.Peak()
	// Before and after begin at the same hour, so that bars can be compared.
	from := writtenAt.Add(-12*time.Hour - time.Duration(writtenAt.In(s.shownZone).Minute())*time.Minute)
	for from.After(peakAt) {
		from = from.Add(-24 * time.Hour)
	}
	from = from.Add(peakAt.Sub(from).Truncate(24 * time.Hour)).In(s.shownZone)
	t := report.Timeline{
		Title: fmt.Sprintf("Runs in the 24 hours from %s%s", s.clockTime(from), state),
		Start: from,
		Mark:  int(peakAt.Sub(from) / time.Minute),
	}
	for hour := 0; hour < 24; hour += 4 {
		t.Columns = append(t.Columns, from.Add(time.Duration(hour)*time.Hour).Format("15:04"))
	}
	for _, j := range jobs {
		row := report.TimelineRow{Label: fullName(g.jobs[j].Entry), Busy: make([]bool, minutesADay)}
		for minute := range row.Busy {
			row.Busy[minute] = c.Runs(j, from.Add(time.Duration(minute)*time.Minute))
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

// dayGrid shows each minute of the day that has the peak.
func (s *cronSurvey) dayGrid(state string, c *calendar.Calendar, peakAt time.Time, top int) report.Grid {
	day := peakAt.In(s.shownZone)
	grid := report.Grid{
		Title:   fmt.Sprintf("Jobs %s in each minute of %s%s", s.say("starting", "running"), day.Format("Mon 2 Jan (MST)"), state),
		Columns: []string{":00", ":10", ":20", ":30", ":40", ":50"}, Top: top, Noun: "job",
		Cell: func(hour, minute int) string { return fmt.Sprintf("%02d:%02d", hour, minute) },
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
		Title:   fmt.Sprintf("%s through the week from %s%s", s.peakTitle(), monday.Format("2 Jan"), state),
		Columns: []string{"00:00", "04:00", "08:00", "12:00", "16:00", "20:00"}, Top: top, Noun: "job",
		Cell: func(day, column int) string {
			from := time.Time{}.Add(time.Duration(column*cell) * time.Minute)
			return monday.AddDate(0, 0, day).Format("Mon 2 Jan, ") + from.Format("15:04") + from.Add((cell-1)*time.Minute).Format("–15:04")
		},
	}
	for i := range 7 {
		day := monday.AddDate(0, 0, i)
		row := report.GridRow{Label: day.Format("Mon"), Values: make([]int, minutesADay/cell)}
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
	minutes := make([]int, minutesADay)
	for t := day.Add(-25 * time.Hour); t.Before(day.Add(25 * time.Hour)); t = t.Add(time.Minute) {
		if t.Day() == day.Day() {
			m := t.Hour()*60 + t.Minute()
			minutes[m] = max(minutes[m], c.Running(t))
		}
	}
	return minutes
}
