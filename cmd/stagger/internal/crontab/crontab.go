// Package crontab finds cron schedules in the files where people keep them, and
// edits them in place: crontabs, and YAML or JSON such as CronJobs, workflows
// and Helm values.
package crontab

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/cronexpr"
)

// A File is a file with schedules in it.
type File struct {
	Name    string // as the user would write it, or "-" for standard input
	Path    string // absolute and free of links; empty for standard input or a pipe
	Content string
	Jobs    []Job
	Skipped []Skipped
}

// An Entry is a schedule as it is written.
type Entry struct {
	File      string
	Line      int
	Name      string
	Namespace string // of a Kubernetes object
	Schedule  string
}

// A Job is a schedule that runs.
type Job struct {
	Entry
	Times  *cronexpr.Expr
	Offset int    // of Schedule in the file. Jobs that share a YAML alias have the same.
	Pinned string // why it may not be edited, if so
}

// Skipped is a schedule that does not run, or whose times are not known.
type Skipped struct {
	Entry
	Reason string
}

// Suspended is the Reason of a schedule that is switched off.
const Suspended = "suspended"

// Delayed returns the job's schedule with its times some minutes later.
func (j Job) Delayed(minutes int) string {
	if minutes == 0 {
		return j.Schedule
	}
	return zonePrefix.FindString(j.Schedule) + j.Times.Delayed(minutes)
}

// A dialect is the scheduler that a file is written for.
type dialect int

const (
	cronDaemon dialect = iota
	kubernetes
	githubActions
)

// A candidate is what a parser takes for a schedule.
type candidate struct {
	Entry
	offset  int
	dialect dialect
	zone    string // its name, if the file gives one
	pinned  string
	skip    string // the reason, if the parser already has one
	guessed bool   // its key only resembles "schedule", so other values are no fault
}

var (
	zonePrefix = regexp.MustCompile(`^(?:CRON_)?TZ=(\S+)\s+`)
	template   = regexp.MustCompile(`\{[{%]|\$[{(A-Za-z_]|<%`)
)

const (
	isTemplate = "it is a template; give stagger the values or the rendered file"
	keepMark   = "stagger:keep"
)

// judge files each candidate as a job or as skipped.
func (r *Reader) judge(f *File, candidates []candidate) {
	unjudged := map[int]bool{}
	for _, c := range candidates {
		times, err := r.times(c)
		switch {
		case err != nil && c.guessed:
		case c.skip != "" || err != nil:
			f.Skipped = append(f.Skipped, Skipped{c.Entry, cmp.Or(c.skip, fmt.Sprint(err))})
			unjudged[c.offset] = true
		default:
			f.Jobs = append(f.Jobs, Job{c.Entry, times, c.offset, c.pinned})
		}
	}
	for i, job := range f.Jobs {
		if unjudged[job.Offset] {
			f.Jobs[i].Pinned = "it shares its expression with a job that is not counted"
		}
		if !strings.HasPrefix(f.Content[min(job.Offset, len(f.Content)):], job.Schedule) || strings.Contains(job.Schedule, "\n") {
			f.Jobs[i].Pinned = "it is written with escapes or over several lines"
		}
	}
}

// An expression is all that decides a schedule's times.
type expression struct {
	text, zone string
	dialect    dialect
}

func (r *Reader) times(c candidate) (*cronexpr.Expr, error) {
	e := expression{c.Schedule, c.zone, c.dialect}
	if times, ok := r.parsed[e]; ok {
		return times, nil
	}
	times, err := r.parse(e)
	if err == nil {
		r.parsed[e] = times
	}
	return times, err
}

func (r *Reader) parse(e expression) (times *cronexpr.Expr, err error) {
	if prefix := zonePrefix.FindStringSubmatch(e.text); prefix != nil {
		e.text, e.zone = e.text[len(prefix[0]):], prefix[1]
	}
	named := strings.HasPrefix(e.text, "@")
	switch fields := len(strings.Fields(e.text)); {
	case template.MatchString(e.text) || template.MatchString(e.zone):
		return nil, errors.New(isTemplate)
	case e.text == "@reboot" || strings.HasPrefix(e.text, "@every"):
		return nil, errors.New("its times depend on when the scheduler started")
	case strings.Contains(e.text, "~"):
		return nil, errors.New("cron picks its time at random")
	case named && e.dialect == githubActions:
		return nil, errors.New("GitHub Actions takes five fields, and no name")
	case !named && fields != 5:
		return nil, fmt.Errorf("a cron expression has five fields, and this has %d", fields)
	}
	zone, err := r.zone(e)
	if err != nil {
		return nil, err
	}
	if e.dialect == kubernetes {
		times, err = cronexpr.ParseKubernetes(e.text, zone)
	} else {
		times, err = cronexpr.Parse(e.text, zone, 0)
	}
	if err == nil && times.Hashed() {
		return nil, errors.New("its scheduler picks the value of H")
	}
	return times, err
}

func (r *Reader) zone(e expression) (*time.Location, error) {
	switch {
	case e.zone == "" && e.dialect == cronDaemon:
		return r.HostZone()
	case e.zone == "" && e.dialect == kubernetes:
		return r.ClusterZone, nil
	case r.zones[e.zone] == nil:
		zone, err := time.LoadLocation(e.zone) // UTC, for a workflow that names none
		if err != nil || zone == time.Local {
			return nil, fmt.Errorf("%q is not a time zone; write it like Europe/Berlin", e.zone)
		}
		r.zones[e.zone] = zone
	}
	return r.zones[e.zone], nil
}
