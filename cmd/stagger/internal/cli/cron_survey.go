package cli

import (
	"strconv"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/calendar"
	"github.com/stagger/stagger/cmd/stagger/internal/crontab"
	"github.com/stagger/stagger/cmd/stagger/internal/report"
)

// A cronSurvey is what "stagger cron" found.
type cronSurvey struct {
	*cronOptions
	files     []*crontab.File
	jobs      []cronJob // of all files, in the calendars' order
	written   *calendar.Calendar
	spread    *calendar.Calendar // nil without --spread
	floor     int
	shownZone *time.Location
}

type cronJob struct {
	crontab.Job
	file  *crontab.File
	delay int // in minutes
}

func (s *cronSurvey) changes() (changes []crontab.Change) {
	delays := s.spread.Delays()
	for _, f := range s.files {
		if change, ok := f.Delay(delays[:len(f.Jobs)]); ok {
			changes = append(changes, change)
		}
		delays = delays[len(f.Jobs):]
	}
	return changes
}

func (s *cronSurvey) eachSkipped(do func(*crontab.File, crontab.Skipped)) {
	for _, f := range s.files {
		for _, skipped := range f.Skipped {
			do(f, skipped)
		}
	}
}

func (s *cronSurvey) suspended() (n int) {
	s.eachSkipped(func(_ *crontab.File, skipped crontab.Skipped) {
		if skipped.Reason == crontab.Suspended {
			n++
		}
	})
	return n
}

type cronJSON struct {
	Peak       int           `json:"peak"`
	PeakAt     time.Time     `json:"peak_at,omitzero"`
	Floor      int           `json:"floor"`
	SpreadPeak *int          `json:"spread_peak,omitempty"`
	Jobs       []cronJobJSON `json:"jobs"`
	Skipped    []skippedJSON `json:"skipped"`
}

type entryJSON struct {
	File      string `json:"file"`
	Line      int    `json:"line"`
	Name      string `json:"name"`
	Namespace string `json:"namespace,omitempty"`
	Schedule  string `json:"schedule"`
}

type cronJobJSON struct {
	entryJSON
	NewSchedule  string  `json:"new_schedule,omitempty"`
	DelaySeconds float64 `json:"delay_seconds,omitempty"`
	TimeZone     string  `json:"time_zone"`
	Pinned       string  `json:"pinned,omitempty"`
}

type skippedJSON struct {
	entryJSON
	Reason string `json:"reason"`
}

func entryObject(f *crontab.File, e crontab.Entry) entryJSON {
	return entryJSON{f.Name, e.Line, e.Name, e.Namespace, e.Schedule}
}

func (s *cronSurvey) object() cronJSON {
	object := cronJSON{Floor: s.floor, Jobs: []cronJobJSON{}, Skipped: []skippedJSON{}}
	if peak, at := s.written.Peak(); peak > 0 {
		object.Peak, object.PeakAt = peak, at.In(s.shownZone)
	}
	if s.spread != nil {
		peak, _ := s.spread.Peak()
		object.SpreadPeak = &peak
	}
	for _, job := range s.jobs {
		j := cronJobJSON{entryJSON: entryObject(job.file, job.Entry), TimeZone: job.Times.Zone().String(), Pinned: job.Pinned}
		if s.spread != nil {
			j.NewSchedule, j.DelaySeconds = job.Delayed(job.delay), float64(60*job.delay)
		}
		object.Jobs = append(object.Jobs, j)
	}
	s.eachSkipped(func(f *crontab.File, skipped crontab.Skipped) {
		object.Skipped = append(object.Skipped, skippedJSON{entryObject(f, skipped.Entry), skipped.Reason})
	})
	return object
}

func (s *cronSurvey) table() report.Table {
	table := report.Table{Header: []string{"file", "line", "name", "schedule"}}
	if s.spread != nil {
		table.Header = append(table.Header, "new_schedule")
	}
	for _, job := range s.jobs {
		row := []string{job.file.Name, strconv.Itoa(job.Line), oneLine(job.Name), oneLine(job.Schedule), oneLine(job.Delayed(job.delay))}
		table.Rows = append(table.Rows, row[:len(table.Header)])
	}
	return table
}
