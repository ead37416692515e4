//go:build go1.26

package pace_test

import (
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagger/stagger/internal/pace"
)

func TestTimerWakesOnceForItsLatestNap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var wakes atomic.Int64
		expect := func(after time.Duration, want int64) {
			t.Helper()
			time.Sleep(after)
			synctest.Wait()
			if got := wakes.Swap(0); got != want {
				t.Errorf("%d wakes after %v, want %d", got, after, want)
			}
		}
		timer := pace.AfterNap(time.Second, func() { wakes.Add(1) })
		timer.Reset(0)
		expect(0, 1)
		expect(time.Hour, 0)
		timer.Reset(time.Minute)
		expect(time.Minute-1, 0)
		expect(1, 1)
		timer.Reset(time.Minute)
		timer.Stop()
		expect(time.Hour, 0)
	})
}

// With the runtime's timers, this crashes under -race.
func TestManyTimersThatAreDueAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const owners, each = 4, 5000
		var wakes atomic.Int64
		var wg sync.WaitGroup
		for range owners {
			wg.Go(func() {
				for range each {
					pace.AfterNap(0, func() { wakes.Add(1) })
				}
			})
		}
		wg.Wait()
		synctest.Wait()
		if got := wakes.Load(); got != owners*each {
			t.Errorf("%d wakes, want %d", got, owners*each)
		}
	})
}
