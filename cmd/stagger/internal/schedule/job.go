// Package schedule decides when a job runs: in this member's own slots, with
// retries, and across restarts.
package schedule

import (
	"context"
	"iter"
	"time"

	"github.com/stagger/stagger"
)

// A Job says when some work is to run.
type Job struct {
	Name   string        // for warnings
	Times  Times         // nil runs the command once, its offset from now
	Window time.Duration // no longer than Times.Gap; zero means no offset
	Phase  stagger.Phase

	StateFile string // optional
	Retries   int    // how often a run that fails, or is cut short, may be repeated

	// Warn is told of trouble that does not end Run.
	Warn func(error)
}

// Run calls work at the job's times. A repeating job goes on until ctx ends.
// The error is that of the last attempt, or the cause of ctx if that ended a wait.
func (j Job) Run(ctx context.Context, work func(context.Context) error) error {
	l := loop{Job: j, work: work, now: func() time.Time { return time.Now().Round(0) }}
	return l.run(ctx)
}

// Starts returns the times at which the job would start if Run were called at
// now. It reads the state file, and neither locks nor changes it.
func (j Job) Starts(now time.Time) (iter.Seq[time.Time], error) {
	var last record
	if j.StateFile != "" {
		var err error
		if last, err = readState(j.StateFile); err != nil {
			return nil, err
		}
	}
	return func(yield func(time.Time) bool) {
		if j.Times == nil {
			yield(now.Add(j.Phase.Offset(j.Window)))
			return
		}
		p := newPacer(j, now, last)
		for t := p.alarm.Due; yield(t); {
			t = p.startAfter(t)
		}
	}, nil
}
