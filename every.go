package stagger

import (
	"context"
	"sync"
	"time"

	"github.com/stagger/stagger/internal/pace"
)

// Every runs job once each period, in this member's own slot, until ctx ends
// or stop is called. It returns at once, and the first run comes within one
// period. Between runs it holds no goroutine.
//
// Runs never overlap. A slot that passes during a run, or while the process is
// paused, is skipped (see [OnSkip]). The context given to job ends when that run
// returns, when ctx ends and when stop is called.
//
// Stop does not wait for a run to return, so job may call it, and it may be
// called more than once. Every panics if period is not positive.
func Every(ctx context.Context, period time.Duration, job func(context.Context), opts ...Option) (stop func()) {
	if job == nil {
		panic("stagger: nil job for Every")
	}
	now := time.Now()
	r := &repeater{ctx: ctx, job: job, pacer: newPacer(now, period, newOptions(opts))}
	stop = r.stop
	r.mu.Lock()
	defer r.mu.Unlock()
	r.timer = pace.AfterNap(r.pacer.nap(now), r.wake)
	r.unwatch = context.AfterFunc(ctx, stop)
	return stop
}

type repeater struct {
	ctx context.Context
	job func(context.Context)

	mu        sync.Mutex
	pacer     pacer
	timer     *pace.Timer // nil once stopped
	unwatch   func() bool
	cancelRun context.CancelFunc // nil between runs
}

// wake sets the timer again only after the job has returned, which is what
// keeps runs from overlapping.
func (r *repeater) wake() {
	r.mu.Lock()
	if r.timer == nil || r.ctx.Err() != nil {
		r.mu.Unlock()
		return
	}
	start := time.Now()
	if run, skipped := r.pacer.wake(start); !run {
		r.timer.Reset(r.pacer.nap(start))
		r.mu.Unlock()
		r.pacer.report(skipped)
		return
	}
	ctx, cancel := context.WithCancel(r.ctx)
	r.cancelRun = cancel
	r.mu.Unlock()

	defer func() { r.pacer.report(r.finish(start)) }() // deferred, so that runtime.Goexit ends one run and not all
	r.job(ctx)
}

func (r *repeater) finish(start time.Time) (skipped int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cancelRun()
	r.cancelRun = nil
	if r.timer != nil {
		now := time.Now()
		skipped = r.pacer.ran(now, now.Sub(start))
		r.timer.Reset(r.pacer.nap(now))
	}
	return skipped
}

func (r *repeater) stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.timer == nil {
		return
	}
	r.timer.Stop()
	r.timer = nil
	r.unwatch()
	if r.cancelRun != nil {
		r.cancelRun()
	}
}
