package cli

import (
	"strconv"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/crontab"
	"github.com/stagger/stagger/cmd/stagger/internal/report"
)

type cronJSON struct {
	Peak       int             `json:"peak"`
	PeakAt     time.Time       `json:"peak_at,omitzero"`
	Floor      int             `json:"floor"`
	SpreadPeak *int            `json:"spread_peak,omitempty"`
	Groups     []cronGroupJSON `json:"groups,omitempty"`
	Jobs       []cronJobJSON   `json:"jobs"`
	Skipped    []skippedJSON   `json:"skipped"`
	Unread     []unreadJSON    `json:"unread"`
}

type cronGroupJSON struct {
	Name       string `json:"name"`
	Peak       int    `json:"peak"`
	Floor      int    `json:"floor"`
	SpreadPeak *int   `json:"spread_peak,omitempty"`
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
	BusySeconds  float64 `json:"busy_seconds,omitempty"`
	Group        string  `json:"group,omitempty"`
	Pinned       string  `json:"pinned,omitempty"`
}

type skippedJSON struct {
	entryJSON
	Reason string `json:"reason"`
}

type unreadJSON struct {
	File string       `json:"file"`
	Line int          `json:"line"`
	Kind crontab.Kind `json:"kind"`
}

func (s *cronSurvey) object() cronJSON {
	object := cronJSON{Floor: s.floor(), Jobs: []cronJobJSON{}, Skipped: []skippedJSON{}, Unread: []unreadJSON{}}
	if peak, at := s.worst(asWritten).written.Peak(); peak > 0 {
		object.Peak, object.PeakAt = peak, at.In(s.shownZone)
	}
	if s.spread {
		object.SpreadPeak = new(s.peak(asSpread))
	}
	for _, g := range s.groups {
		group := cronGroupJSON{Name: g.name, Peak: peakOf(g.written), Floor: g.floor}
		if s.spread {
			group.SpreadPeak = new(peakOf(g.spread))
		}
		if s.by != "" {
			object.Groups = append(object.Groups, group)
		}
	}
	for _, job := range s.jobs {
		j := cronJobJSON{entryJSON: entryJSON(job.Entry), TimeZone: job.Zone().String(), BusySeconds: job.Busy.Seconds(), Group: job.Group, Pinned: s.pinned(job)}
		if s.spread {
			j.NewSchedule, j.DelaySeconds = job.Delayed(job.Delay), float64(60*job.Delay)
		}
		object.Jobs = append(object.Jobs, j)
	}
	for _, skipped := range s.tree.Skipped {
		object.Skipped = append(object.Skipped, skippedJSON{entryJSON(skipped.Entry), skipped.Reason})
	}
	for _, unread := range s.unread() {
		object.Unread = append(object.Unread, unreadJSON{unread.File, unread.Line, unread.Unread})
	}
	return object
}

func (s *cronSurvey) table() report.Table {
	table := report.Table{Header: []string{"file", "line", "name", "schedule"}}
	if s.spread {
		table.Header = append(table.Header, "new_schedule")
	}
	for _, job := range s.jobs {
		row := []string{job.File, strconv.Itoa(job.Line), oneLine(job.Name), oneLine(job.Schedule), oneLine(job.Delayed(job.Delay))}
		table.Rows = append(table.Rows, row[:len(table.Header)])
	}
	return table
}
