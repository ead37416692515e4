//go:build go1.26

package stagger_test

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagger/stagger"
	"github.com/stagger/stagger/internal/load"
)

// atTen puts a timer ten seconds into each minute. Bubbles start on the minute.
var atTen = stagger.WithPhase(stagger.Nth(10, 60))

// A diary notes when runs happen.
type diary struct {
	start time.Time
	mu    sync.Mutex
	runs  []time.Duration
}

func newDiary() *diary { return &diary{start: time.Now()} }

func (d *diary) note(context.Context) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.runs = append(d.runs, time.Since(d.start))
}

// after lets time pass, and returns all runs so far.
func (d *diary) after(wait time.Duration) []time.Duration {
	time.Sleep(wait)
	synctest.Wait()
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.runs)
}

func wantSeconds(t *testing.T, got []time.Duration, seconds ...time.Duration) {
	t.Helper()
	if !slices.EqualFunc(got, seconds, func(run, s time.Duration) bool { return run == s*time.Second }) {
		t.Errorf("runs at %v, want at seconds %d", got, seconds)
	}
}

func peakOf(runs []time.Duration) int {
	series := load.NewSeries(slices.Max(runs) + 1)
	for _, run := range runs {
		series.Add(run)
	}
	count, _ := series.Peak()
	return count
}

func TestEveryDoesNotDrift(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDiary()
		stagger.Every(t.Context(), time.Minute, func(ctx context.Context) {
			d.note(ctx)
			time.Sleep(41 * time.Second)
		}, atTen)
		runs := d.after(10_000 * time.Minute)
		if len(runs) != 10_000 || runs[9999] != 9999*time.Minute+10*time.Second {
			t.Errorf("%d runs, the last at %v", len(runs), runs[len(runs)-1])
		}
	})
}

func TestEveryKeepsItsSlotAcrossRestarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDiary()
		for range 5 {
			stop := stagger.Every(t.Context(), time.Minute, d.note, stagger.WithID("web-0", ""))
			time.Sleep(37 * time.Second)
			stop()
		}
		const offset = 21392456207
		if got, want := d.after(0), []time.Duration{offset, time.Minute + offset, 2*time.Minute + offset}; !slices.Equal(got, want) {
			t.Errorf("runs at %v, want %v", got, want)
		}
	})
}

func TestEverySkipsSlotsDuringARun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDiary()
		stagger.Every(t.Context(), time.Minute, func(ctx context.Context) {
			d.note(ctx)
			select {
			case <-time.After(150 * time.Second):
			case <-ctx.Done():
			}
		}, atTen)
		wantSeconds(t, d.after(7*time.Minute), 10, 190, 370)
	})
}

func TestUnsetIDStillSpreads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDiary()
		for i := range 2000 {
			stagger.Every(t.Context(), 5*time.Minute, d.note, stagger.WithID(" "[:i%2], "reload"))
		}
		if runs := d.after(5 * time.Minute); len(runs) != 2000 || peakOf(runs) > 35 {
			t.Errorf("%d runs, peak %d", len(runs), peakOf(runs))
		}
	})
}

func TestFirstWithin(t *testing.T) {
	for name, c := range map[string]struct {
		start, within time.Duration
		want          []time.Duration
	}{
		"a slot within half a period is skipped": {0, 6 * time.Second, []time.Duration{1, 70, 130}},
		"a later slot is kept":                   {20 * time.Second, 6 * time.Second, []time.Duration{21, 70, 130}},
		"slots before it are skipped":            {0, 9 * time.Minute, []time.Duration{90, 130}},
		"zero means at once":                     {0, 0, []time.Duration{0, 70, 130}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d := newDiary()
				time.Sleep(c.start)
				stagger.Every(t.Context(), time.Minute, d.note, stagger.FirstWithin(c.within), atTen)
				wantSeconds(t, d.after(3*time.Minute-c.start), c.want...)
			})
		})
	}
}

// The bubble fails if a job is still waiting on its context at the end.
func TestStoppingEndsTheRunAndTheTimer(t *testing.T) {
	for _, byContext := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			d := newDiary()
			stop := stagger.Every(ctx, time.Minute, func(ctx context.Context) {
				<-ctx.Done()
				d.note(ctx)
			}, atTen)
			if byContext {
				stop = cancel
			}
			time.Sleep(15 * time.Second)
			stop()
			stop()
			wantSeconds(t, d.after(time.Hour), 15)
		})
	}
}

func TestJobMayStopItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, stop := newDiary(), make(chan func(), 1)
		stop <- stagger.Every(t.Context(), time.Minute, func(ctx context.Context) {
			(<-stop)()
			d.note(ctx)
		}, atTen)
		wantSeconds(t, d.after(time.Hour), 10)
	})
}

func TestEndedContextRunsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		d := newDiary()
		stagger.Every(ctx, time.Minute, d.note, stagger.FirstWithin(0))
		wantSeconds(t, d.after(time.Hour))
	})
}

func TestGoexitEndsOneRunOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDiary()
		stagger.Every(t.Context(), time.Minute, func(ctx context.Context) {
			d.note(ctx)
			runtime.Goexit()
		}, atTen)
		wantSeconds(t, d.after(2*time.Minute), 10, 70)
	})
}

func TestIdleTimersHoldNoGoroutineAndStoppedOnesNoMemory(t *testing.T) {
	const timers = 10_000
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	goroutines, before := runtime.NumGoroutine(), heap()
	for range timers {
		stop := stagger.Every(t.Context(), time.Hour, func(context.Context) {})
		if n := runtime.NumGoroutine(); n > goroutines+5 {
			t.Fatalf("%d goroutines, up from %d", n, goroutines)
		}
		stop()
	}
	if kept := (heap() - before) / timers; kept > 32 {
		t.Errorf("each stopped timer keeps %d bytes", kept)
	}
}

func (d *diary) noteEach(slots int) {
	for range slots {
		d.note(context.Background())
	}
}

func TestHookHearsOfSlotsThatARunOutlasted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, lengths := newDiary(), make(chan time.Duration, 3)
		for _, seconds := range []time.Duration{1, 59, 130} { // at 0, 70 and 130 s
			lengths <- seconds * time.Second
		}
		close(lengths)
		stagger.Every(t.Context(), time.Minute, func(context.Context) { time.Sleep(<-lengths) },
			atTen, stagger.FirstWithin(0), stagger.OnSkip(d.noteEach))
		wantSeconds(t, d.after(time.Hour), 260, 260)
	})
}
