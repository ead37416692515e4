// Package crontab finds schedules in the files where people keep them, and edits
// them in place: crontabs, systemd timers, and YAML, JSON or TOML such as CronJobs,
// workflows and Helm values. Of other files it only notices that they hold some.
//
// What it knows about each scheduler is in one table, in scheduler.go.
package crontab

import (
	"cmp"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/cronexpr"
)

// A Tree is what was found in some files and folders.
type Tree struct {
	Jobs     []Job
	Skipped  []Skipped
	Files    int      // that hold any of these
	Others   []Job    // those that [Reader.Only] leaves out
	TestData []string // the folders that were passed over
}

// An Entry is a schedule as it is written.
type Entry struct {
	File      string // as the user would write it, or "-" for standard input
	Line      int
	Name      string
	Namespace string // of a Kubernetes object
	Schedule  string
}

// A Job is a schedule that runs.
type Job struct {
	Entry
	Times  *cronexpr.Expr
	Offset int           // of Schedule in the file. Jobs that share a YAML alias have the same.
	Group  string        // its value of [Reader.By]
	Busy   time.Duration // from a stagger:busy comment, or 0
	Lag    time.Duration // stands in for a delay that the scheduler draws at random
	Delay  int           // in minutes, for [Move]. It is negative for an earlier time.

	Pinned  string // why it may not be edited, if so
	Mistake bool   // it is pinned because it is unlikely to mean what it says
	// CatchesUp says why a move to a later time would cause an extra run, if it would.
	CatchesUp    string
	MovesEarlier bool // it may move to an earlier time instead
	AvoidsHour   bool // its scheduler serves minute 0 badly

	file      *file
	scheduler *scheduler
	deadline  edit // goes with a move to a later time, if it has any text
	jitter    time.Duration
}

// Skipped is a schedule that is not counted.
type Skipped struct {
	Entry
	Reason string
	Unread Kind // empty if the schedule does not run, or cannot pile up
}

// Suspended is the Reason of a schedule that is switched off.
const Suspended = "suspended"

// A Kind says why the times of a schedule, which may well run, are not known.
type Kind string

const (
	inCode       Kind = "code"
	inTemplate   Kind = "template"
	inText       Kind = "embedded"
	inBrokenFile Kind = "invalid file"
	interval     Kind = "interval"
	otherDialect Kind = "unknown dialect"
	unreadable   Kind = "unreadable"
)

// Find returns the jobs in files and folders. The zone is that of schedules that
// name none; if it is nil, that is local time for a host's and UTC for the rest.
func Find(zone *time.Location, paths ...string) ([]Job, error) {
	r := Reader{HostZone: func() (*time.Location, error) { return cmp.Or(zone, time.Local), nil }, ClusterZone: cmp.Or(zone, time.UTC)}
	tree, err := r.Read(paths...)
	return tree.Jobs, err
}

// Zone returns the zone whose clock the job follows.
func (j Job) Zone() *time.Location { return j.Times.Zone() }

// Starts returns the times at which the job is due, from from up to but not including to.
func (j Job) Starts(from, to time.Time) (starts []time.Time) {
	second := j.Times.Second()
	for t := j.Times.After(from.Add(-second - 1)); !t.IsZero() && t.Add(second).Before(to); t = j.Times.After(t) {
		starts = append(starts, t.Add(second))
	}
	return starts
}

// Delayed returns the job's schedule with its times some minutes later, or earlier
// if minutes is negative.
func (j Job) Delayed(minutes int) string {
	if minutes == 0 {
		return j.Schedule
	}
	return zonePrefix().FindString(j.Schedule) + j.Times.Delayed(minutes).String()
}

// GetsDeadline reports whether its move also gives the job a startingDeadlineSeconds of [Deadline].
func (j Job) GetsDeadline() bool { return j.Delay > 0 && j.deadline.New != "" }
