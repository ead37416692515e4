// Package runner runs a command in this member's own slots.
package runner

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/stagger/stagger"
)

// A Job is a command and when to run it.
type Job struct {
	Command []string
	Times   Times         // nil runs the command once, its offset from now
	Window  time.Duration // no longer than Times.Gap; zero means no offset
	Phase   stagger.Phase

	StateFile string        // optional
	Timeout   time.Duration // of one attempt; zero means none
	KillAfter time.Duration // how long the command's processes get to end when asked
	Retries   int

	// Warn is told of trouble that does not end Run.
	Warn func(error)
}

// Run runs the job on this process's standard streams and passes this
// process's signals to it. A repeating job goes on until a signal ends it.
//
// It is the last thing that a process does, as it keeps the signals.
// The error is an [*Exit] if the command failed or a signal ended the wait.
// After Ctrl-C at a terminal, the process ends by that signal instead.
func (j Job) Run(ctx context.Context) error {
	if _, err := findCommand(j.Command[0]); err != nil {
		return err
	}
	ctx, relay := relaySignals(ctx)
	l := loop{
		Job:    j,
		now:    func() time.Time { return time.Now().Round(0) },
		work:   func(ctx context.Context) error { return j.execute(ctx, relay) },
		shrink: unmapCode,
	}
	err := l.run(ctx)
	if exit, ok := errors.AsType[*Exit](err); ok && ctx.Err() != nil && exit.Status == statusInterrupted {
		dieOfCtrlC()
	}
	return err
}

// Starts returns the times at which the job would start if Run were called at
// now. It reads the state file, and neither locks nor changes it.
func (j Job) Starts(now time.Time) (iter.Seq[time.Time], error) {
	var last time.Time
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
