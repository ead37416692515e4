// Package runner runs a command in this member's own slots.
package runner

import (
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/stagger/stagger"
	"github.com/stagger/stagger/internal/units"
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
// The error is an [*Exit] if the command failed or a signal ended the wait.
func (j Job) Run(ctx context.Context) error {
	if _, err := findCommand(j.Command[0]); err != nil {
		return err
	}
	ctx, relay := relaySignals(ctx)
	defer relay.close()
	s := session{
		Job:  j,
		now:  func() time.Time { return time.Now().Round(0) },
		work: func(ctx context.Context) error { return j.execute(ctx, relay) },
	}
	return s.run(ctx)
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
		for t := p.due; yield(t); {
			t = p.startAfter(t)
		}
	}, nil
}

// A session is one call of Run. Tests give it a clock and work of their own.
type session struct {
	Job
	now   func() time.Time // the wall clock alone
	work  func(context.Context) error
	state *stateFile // nil without a StateFile
}

func (s *session) run(ctx context.Context) (err error) {
	var last time.Time
	if s.StateFile != "" {
		if s.state, err = openState(s.StateFile); err != nil {
			return err
		}
		defer s.state.close()
		last = s.state.last
	}
	if s.Times == nil {
		return s.once(ctx)
	}
	now := s.now()
	if s.state != nil && last.IsZero() {
		// A host that is never up in its slot must still learn that it missed one.
		if err := s.state.save(now.Add(-s.Phase.Offset(s.Window))); err != nil {
			return err
		}
	}
	return s.repeat(ctx, newPacer(s.Job, now, last))
}

// once waits by the monotonic clock, so neither a clock step nor a suspend
// brings a fleet's offsets together.
func (s *session) once(ctx context.Context) error {
	slot := s.now()
	if err := sleep(ctx, s.Phase.Offset(s.Window)); err != nil {
		return err
	}
	return s.runSlot(ctx, slot)
}

func (s *session) repeat(ctx context.Context, p *pacer) error {
	for {
		if err := sleep(ctx, p.nap(s.now())); err != nil {
			return err
		}
		start, began := s.now(), time.Now()
		if !p.wake(start) {
			continue
		}
		err := s.runSlot(ctx, p.slot(start))
		if ctx.Err() != nil {
			return err
		}
		if err != nil {
			s.Warn(err)
		}
		if took := time.Since(began); p.ran(start, s.now(), took) {
			s.Warn(fmt.Errorf("%s ran for %s; the slots in that time were skipped",
				s.Command[0], units.FormatDuration(took.Round(time.Millisecond))))
		}
	}
}

// runSlot records the slot before it runs, so that no crash makes it run twice.
func (s *session) runSlot(ctx context.Context, slot time.Time) error {
	if s.state != nil {
		if err := s.state.save(slot); err != nil {
			s.Warn(err) // the command may be the very one that frees a full disk
		}
	}
	return s.work(ctx)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return context.Cause(ctx)
}
