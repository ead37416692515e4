//go:build go1.26

package stagger_test

import (
	"fmt"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagger/stagger"
)

// follow notes the ticker's ticks until the test ends.
func (d *diary) follow(t *testing.T, ticker *stagger.Ticker) {
	t.Cleanup(ticker.Stop)
	go func() {
		for {
			select {
			case <-ticker.C:
				d.note(t.Context())
			case <-t.Context().Done():
				return
			}
		}
	}()
}

func TestFleetOfTickersPeaksNearTheFloor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDiary()
		for i := range 2000 {
			d.follow(t, stagger.NewTicker(5*time.Minute, stagger.WithID(fmt.Sprint("host-", i), "")))
		}
		if time.Since(d.start) != 0 {
			t.Error("starting the tickers took time")
		}
		if runs := d.after(time.Hour); len(runs) != 12*2000 || peakOf(runs) != 8 {
			t.Errorf("%d runs, peak %d; want 24000 and 8", len(runs), peakOf(runs))
		}
	})
}

func TestFrequentResetKeepsTheSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, ticker := newDiary(), stagger.NewTicker(time.Minute, stagger.WithPhase(stagger.Nth(15, 60)))
		d.follow(t, ticker)
		for range 12 {
			time.Sleep(15 * time.Second)
			ticker.Reset(time.Minute)
		}
		wantSeconds(t, d.after(0), 15, 75, 135)
	})
}

func TestResetKeepsThePhaseInANewPeriod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, ticker := newDiary(), stagger.NewTicker(time.Minute, atTen)
		d.follow(t, ticker)
		time.Sleep(time.Minute)
		ticker.Reset(2 * time.Minute)
		wantSeconds(t, d.after(4*time.Minute), 10, 140, 260)
	})
}

func TestStopWithdrawsAWaitingTickAndResetRestarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, ticker := newDiary(), stagger.NewTicker(time.Minute, atTen)
		time.Sleep(time.Minute)
		ticker.Stop()
		d.follow(t, ticker)
		wantSeconds(t, d.after(4*time.Minute))
		ticker.Reset(time.Minute)
		wantSeconds(t, d.after(time.Minute), 310)
	})
}

func TestSlowReceiverGetsNoBurst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, ticker := newDiary(), stagger.NewTicker(time.Minute, atTen)
		time.Sleep(time.Hour)
		d.follow(t, ticker)
		wantSeconds(t, d.after(time.Minute), 3600, 3610)
	})
}

func TestStopAndResetRaceWithTicks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ticker := stagger.NewTicker(time.Millisecond, stagger.WithPhase(0))
		var callers sync.WaitGroup
		for i := range 4 {
			callers.Go(func() {
				for range 500 {
					ticker.Reset(time.Duration(1+i%2) * time.Millisecond)
					time.Sleep(time.Millisecond)
					ticker.Stop()
				}
			})
		}
		callers.Wait()
		d := newDiary()
		d.follow(t, ticker)
		wantSeconds(t, d.after(time.Second))
	})
}

func TestDroppedTickersAreCollected(t *testing.T) {
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	const tickers, allowance = 20_000, 50 // bytes each, for the runtime's own list of timers
	before := heap()
	for range tickers {
		stagger.NewTicker(time.Hour)
	}
	for deadline := time.Now().Add(10 * time.Second); heap()-before > tickers*allowance; runtime.Gosched() {
		if time.Now().After(deadline) {
			t.Fatalf("each still holds %d bytes", (heap()-before)/tickers)
		}
	}
}

func TestChannelAloneKeepsATickerGoing(t *testing.T) {
	ticks := stagger.NewTicker(time.Millisecond).C
	for range 5 {
		runtime.GC()
		select {
		case <-ticks:
		case <-time.After(10 * time.Second):
			t.Fatal("the ticks ended")
		}
	}
}

func TestTickerDroppedInABubbleEndsQuietly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stagger.NewTicker(time.Second, stagger.OnSkip(func(int) { t.Error("it still ticks") }))
		runtime.GC()
		time.Sleep(time.Minute)
	})
}

func TestHookHearsOfDroppedTicks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDiary()
		ticker := stagger.NewTicker(time.Minute, atTen, stagger.OnSkip(d.noteEach))
		defer ticker.Stop()
		wantSeconds(t, d.after(3*time.Minute), 70, 130)
	})
}
