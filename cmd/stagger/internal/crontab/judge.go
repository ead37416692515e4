package crontab

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/cronexpr"
)

// A candidate is what a parser or a clue takes for a schedule.
type candidate struct {
	Entry
	offset    int // of Schedule, or -1 for a clue
	scheduler *scheduler
	place     string // the keys and names that lead to it
	zone      string // its name, if the file gives one
	dates     string // the last three fields, if Schedule is only a time of day
	group     string
	marks
	jitter     time.Duration
	deadline   deadline
	skip       skip       // if the parser already has a reason
	guessed    bool       // its key only resembles "schedule", so other values are no fault
	mention    bool       // it is an expression in code, which may be compared with a job's
	takesApart *scheduler // as in a clue
}

// A deadline is what a parser found of startingDeadlineSeconds beside a schedule.
type deadline struct {
	seconds string // as written, if it is
	add     edit   // writes one, if there is a place for it
}

// A skip is why a candidate is not a job.
type skip struct {
	reason string
	unread Kind
}

var (
	isSuspended = skip{reason: Suspended}
	isTemplate  = skip{"it is a template; give stagger the values or the rendered file", inTemplate}
	isInterval  = skip{"its times depend on when the scheduler started", interval}
	isAtBoot    = skip{reason: isInterval.reason}

	zonePrefix = lazy(`^(?:CRON_)?TZ=(\S+)\s+`)
	template   = lazy(`\{[{%]|\$[{(A-Za-z_]|<%`)
	// likeSchedule tells "every day" and "rate(5 minutes)" from the schedule of a learning rate.
	likeSchedule = lazy(`(?i)[*@]|\d.* .* |\d:\d\d|every|hour|daily|night|week|month|minute|^\d+[smhd]$|^rate\(`)
	// timeInWords is stricter, for values whose key leaves more doubt.
	timeInWords = lazy(`(?i)^(?:rate\(\d|every \w|\d\d?:\d\d\b|(?:hourly|daily|nightly|weekly|monthly)$)`)
)

// An expression is all that decides a schedule's times.
type expression struct {
	text, zone, dates string
	scheduler         *scheduler
}

type parsed struct {
	times *cronexpr.Expr
	skip  skip
}

// A judge files each candidate of a tree as a job or as skipped.
type judge struct {
	*Reader
	tree       Tree
	parsed     map[expression]parsed
	zones      map[string]*time.Location
	mentions   map[string]string     // for the text of an expression, a place in code that has it
	takenApart map[*scheduler]string // a place in code that may depend on any of its expressions
	// passed has the expressions that a scheduler passes to its job. In code they
	// are being compared, and are no schedules of their own.
	passed    map[string]bool
	hasValues bool
}

func (r *Reader) judge(files []*file) Tree {
	j := judge{
		Reader: r, parsed: map[expression]parsed{}, zones: map[string]*time.Location{},
		mentions: map[string]string{}, takenApart: map[*scheduler]string{}, passed: map[string]bool{},
	}
	for _, f := range files {
		for _, c := range f.candidates {
			switch {
			case c.takesApart != nil:
				j.takenApart[c.takesApart] = fmt.Sprintf("%s:%d", f.name, c.Line)
			case c.mention:
				j.mentions[c.Schedule] = cmp.Or(j.mentions[c.Schedule], fmt.Sprintf("%s:%d", f.name, c.Line))
			case c.scheduler.passesText():
				j.passed[c.Schedule] = true
			case c.scheduler == chartValues:
				j.hasValues = true
			}
		}
	}
	for _, f := range files {
		switch {
		case f.excluded:
		case f.err != nil:
			j.tree.Skipped = append(j.tree.Skipped, Skipped{Entry{File: f.name}, "it cannot be read: " + withoutPath(f.err).Error(), unreadable})
		default:
			j.file(f)
		}
	}
	spreadJitter(j.tree.Jobs)
	spreadJitter(j.tree.Others)
	return j.tree
}

func (j *judge) file(f *file) {
	firstJob, firstSkipped := len(j.tree.Jobs), len(j.tree.Skipped)
	// An alias is one expression, so it can move only if all its jobs are judged together.
	groups, divided := map[int]string{}, map[int]bool{}
	for _, c := range f.candidates {
		c.File = f.name
		if j.By == "file" {
			c.group = f.name
		}
		if group, seen := groups[c.offset]; !j.add(f, c) || seen && group != c.group {
			divided[c.offset] = true
		}
		groups[c.offset] = c.group
	}
	jobs := j.tree.Jobs[firstJob:]
	if len(jobs) > 0 {
		pins := pinsOf(f)
		for i := range jobs {
			job := &jobs[i]
			job.Pinned = cmp.Or(job.Pinned, pins.of(job, j.mentions, j.takenApart))
			if divided[job.Offset] {
				job.Pinned = cmp.Or(job.Pinned, "it shares its expression with a job that is not counted with it")
			}
		}
	}
	if len(jobs) > 0 || len(j.tree.Skipped) > firstSkipped {
		j.tree.Files++
	}
}

// add reports whether the candidate is a job.
func (j *judge) add(f *file, c candidate) bool {
	// Code that only reads the text of other schedules is none itself.
	if c.takesApart != nil || c.mention && (c.skip.reason == "" || j.passed[c.Schedule]) {
		return false
	}
	var p parsed
	if c.offset >= 0 {
		e := expression{c.Schedule, c.zone, c.dates, c.scheduler}
		if _, known := j.parsed[e]; !known {
			j.parsed[e] = j.parse(e)
		}
		p = j.parsed[e]
	}
	skip := cmp.Or(c.skip, p.skip)
	switch {
	case skip.reason == "" && !j.wanted(c):
		j.tree.Others = append(j.tree.Others, c.job(f, p.times))
		return false
	case skip.reason == "":
		j.tree.Jobs = append(j.tree.Jobs, c.job(f, p.times))
		return true
	case !j.wanted(c):
		return false
	case c.guessed && c.offset >= 0 && p.times == nil && p.skip != isTemplate && !namesTimes(c.Schedule):
		return false // such as "lr_schedule: cosine"
	case skip.unread == inTemplate && f.format == yamlFormat && j.hasValues && strings.Contains(c.Schedule, ".Values"):
		skip = skipFromValues
	}
	j.tree.Skipped = append(j.tree.Skipped, Skipped{c.Entry, skip.reason, skip.unread})
	return false
}

func namesTimes(value string) bool {
	return timeInWords().MatchString(value) || hasExpression([]byte(`"`+value+`"`))
}

func (c candidate) job(f *file, times *cronexpr.Expr) Job {
	job := Job{
		Entry: c.Entry, Times: times, Offset: c.offset, Group: c.group, Busy: c.busy, Pinned: c.pinned,
		AvoidsHour: c.scheduler.avoidsHour, file: f, scheduler: c.scheduler, jitter: c.jitter,
	}
	job.guard(c.deadline)
	return job
}

var skipFromValues = skip{reason: "it is a template, and takes its schedule from the chart's values"}

func (j *judge) wanted(c candidate) bool {
	return j.Only == nil || j.Only.MatchString(c.File) || slices.ContainsFunc(
		[]string{c.Name, path.Join(c.Namespace, c.Name), c.place, fmt.Sprintf("%s:%d", c.File, c.Line)}, j.Only.MatchString)
}

func (j *judge) parse(e expression) parsed {
	s, dialect := e.scheduler, e.scheduler.dialect
	if e.dates != "" {
		dialect = cronexpr.TimeOfDay(e.dates)
	}
	invalid := func(err any) parsed {
		switch {
		case !s.guessed() && !s.readsMore:
			return parsed{skip: skip{reason: fmt.Sprintf("it is invalid for %s: %v", s.name, err)}}
		case s.readsMore || likeSchedule().MatchString(e.text):
			return parsed{skip: skip{fmt.Sprint(err), otherDialect}}
		}
		return parsed{skip: skip{reason: fmt.Sprint(err)}}
	}
	prefix := zonePrefix().FindStringSubmatch(e.text)
	if prefix != nil {
		e.text, e.zone = e.text[len(prefix[0]):], prefix[1]
	}
	switch {
	case template().MatchString(e.text) || template().MatchString(e.zone):
		return parsed{skip: isTemplate}
	case prefix != nil && s.noZonePrefix:
		return invalid("it takes no zone before the expression")
	case e.text == "@reboot":
		return parsed{skip: isAtBoot}
	case strings.HasPrefix(e.text, "@every"):
		return parsed{skip: isInterval}
	case s == cronDaemon && strings.Contains(e.text, "~"):
		return parsed{skip: skip{reason: "cron picks its time at random"}}
	}
	zone, err := j.zone(e)
	if err != nil {
		return invalid(err)
	}
	switch times, err := dialect(e.text, zone); {
	case errors.Is(err, cronexpr.ErrNeverFires):
		return parsed{skip: skip{reason: err.Error()}}
	case err != nil:
		return invalid(err)
	case times.Hashed():
		return parsed{skip: skip{reason: "its scheduler picks the value of H"}}
	default:
		return parsed{times: times}
	}
}

func (j *judge) zone(e expression) (*time.Location, error) {
	switch {
	case e.zone == "" && e.scheduler.zone == hostZone:
		return j.HostZone()
	case e.zone == "" && e.scheduler.zone == clusterZone:
		return j.ClusterZone, nil
	case j.zones[e.zone] == nil:
		zone, err := time.LoadLocation(e.zone) // UTC, if there is no name
		if err != nil || zone == time.Local {
			return nil, fmt.Errorf("%q is not a time zone; write it like Europe/Berlin", e.zone)
		}
		j.zones[e.zone] = zone
	}
	return j.zones[e.zone], nil
}

// spreadJitter gives the jobs that draw a random delay a fixed one. Those with the
// same times lie evenly over the range, as they do on average.
func spreadJitter(jobs []Job) {
	type draw struct {
		times  *cronexpr.Expr
		jitter time.Duration
	}
	draws := map[draw][]*Job{}
	for i := range jobs {
		if job := &jobs[i]; job.jitter > 0 {
			draws[draw{job.Times, job.jitter}] = append(draws[draw{job.Times, job.jitter}], job)
		}
	}
	for d, jobs := range draws {
		for i, job := range jobs {
			job.Lag = d.jitter / time.Duration(2*len(jobs)) * time.Duration(2*i+1)
		}
	}
}
