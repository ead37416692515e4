package schedule

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/retry"
)

// A loop is one call of Run. Tests give it a clock and work of their own.
type loop struct {
	Job
	now   func() time.Time // the wall clock alone
	work  func(context.Context) error
	state *stateFile // nil without a StateFile
}

func (l *loop) run(ctx context.Context) (err error) {
	var last record
	if l.StateFile != "" {
		if l.state, err = openState(l.StateFile); err != nil {
			return err
		}
		defer l.state.close()
		last = l.state.last
	}
	if last.Unfinished > 0 {
		l.Warn(fmt.Errorf("the last run of %s was cut short", l.Name))
	}
	if l.Times == nil {
		return l.once(ctx)
	}
	now := l.now()
	if l.state != nil && last.LastSlot.IsZero() {
		// A host that is never up in its slot must still learn that it missed one.
		if err := l.state.save(now.Add(-l.Phase.Offset(l.Window)), 0); err != nil {
			return err
		}
	}
	return l.repeat(ctx, newPacer(l.Job, now, last))
}

// once waits by the monotonic clock, so neither a clock step nor a suspend
// brings a fleet's offsets together.
func (l *loop) once(ctx context.Context) error {
	slot := l.now()
	if err := sleep(ctx, l.Phase.Offset(l.Window)); err != nil {
		return err
	}
	return l.runSlot(ctx, slot)
}

func (l *loop) repeat(ctx context.Context, p *pacer) error {
	for {
		if err := sleep(ctx, p.nap(l.now())); err != nil {
			return err
		}
		start, began := l.now(), time.Now()
		run, skipped := p.wake(start)
		if skipped {
			l.Warn(fmt.Errorf("a slot of %s was skipped: this machine was suspended, or its clock jumped", l.Name))
		}
		if !run {
			continue
		}
		err := l.runSlot(ctx, p.slot(start))
		if ctx.Err() != nil {
			return err
		}
		if err != nil {
			l.Warn(err)
		}
		if took := time.Since(began); p.ran(start, l.now(), took) {
			l.Warn(fmt.Errorf("%s ran for %s; the slots in that time were skipped", l.Name, roughly(took)))
		}
	}
}

// runSlot records the run before it starts, so that no crash makes it run twice
// unless Retries allows that.
func (l *loop) runSlot(ctx context.Context, slot time.Time) error {
	if l.state == nil {
		return l.try(ctx)
	}
	// A failed save stops nothing: the command may be the one that frees a full disk.
	if err := l.state.save(slot, l.state.last.Unfinished+1); err != nil {
		l.Warn(err)
	}
	outcome := l.try(ctx)
	if outcome != nil && ctx.Err() != nil {
		return outcome // a signal cut it short
	}
	if err := l.state.save(slot, 0); err != nil {
		l.Warn(err)
	}
	return outcome
}

// try does the work until it succeeds or has no retries left.
func (l *loop) try(ctx context.Context) error {
	var last error
	signalled := false // if a signal came while the command ran, the outcome is still the command's
	err := l.backoff().Do(ctx, func(ctx context.Context) error {
		last = l.work(ctx)
		signalled = ctx.Err() != nil
		return last
	})
	if errors.Is(err, context.Canceled) && !signalled {
		return context.Cause(ctx)
	}
	return last
}

// backoff waits longer than the library's default, as nobody is waiting for
// the answer and a command costs more than a request.
func (l *loop) backoff() retry.Policy {
	return retry.Policy{
		Attempts: min(l.Retries, math.MaxInt-1) + 1,
		Base:     time.Second,
		Cap:      time.Minute,
		OnFailure: func(f retry.Failure) {
			if f.Stop == nil {
				l.Warn(fmt.Errorf("%w; retry %d of %d in %s", f.Err, f.Attempt, l.Retries, roughly(f.Wait)))
			}
		},
	}
}

func roughly(d time.Duration) string { return units.FormatDuration(d.Round(time.Millisecond)) }

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return context.Cause(ctx)
}
