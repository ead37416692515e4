package retry_test

import (
	"errors"
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/stagger/stagger"
	"github.com/stagger/stagger/retry"
)

var errDown = errors.New("down")

func TestWindowDoublesUpToTheCap(t *testing.T) {
	const ms = time.Millisecond
	p := retry.Policy{Base: 100 * ms, Cap: time.Second}
	for failures, want := range map[int]time.Duration{
		math.MinInt: 100 * ms, 0: 100 * ms, 1: 100 * ms, 2: 200 * ms, 4: 800 * ms,
		5: time.Second, 37: time.Second, 64: time.Second, math.MaxInt: time.Second,
	} {
		if got := p.Window(failures); got != want {
			t.Errorf("Window(%d) = %v, want %v", failures, got, want)
		}
		if got := p.Delay(failures); got < 0 || got >= want {
			t.Errorf("Delay(%d) = %v, want it in [0, %v)", failures, got, want)
		}
	}
}

func TestOddSettings(t *testing.T) {
	if got := (retry.Policy{Cap: 1}).Delay(3); got != 0 {
		t.Errorf("with a cap of 1 ns, Delay = %v", got)
	}
	negative := retry.Policy{Base: -1, Cap: -1}
	for failures := range 20 {
		if got, want := negative.Window(failures), (retry.Policy{}).Window(failures); got != want {
			t.Errorf("Window(%d) = %v, want the default %v", failures, got, want)
		}
	}
}

func TestAnySettingsGiveAWaitInItsWindow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		duration := func(name string) time.Duration { return time.Duration(rapid.Int64().Draw(t, name)) }
		p := retry.Policy{Attempts: rapid.IntMin(math.MaxInt-1).Draw(t, "attempts"), Base: duration("base"), Cap: duration("cap"), MaxAfter: duration("maxAfter")}
		failures, asked := rapid.IntMax(math.MaxInt-2).Draw(t, "failures"), duration("asked")
		wait, stop := p.Next(failures, retry.After(errDown, asked), retry.NoDeadline, stagger.Phase(rapid.Uint64().Draw(t, "jitter")))
		switch {
		case asked <= 0:
			if window := p.Window(failures); stop != nil || wait < 0 || wait >= window || p.Cap > 0 && window > p.Cap {
				t.Fatalf("wait %v, stop %v, window %v", wait, stop, window)
			}
		case errors.Is(stop, retry.ErrTooLong) && p.Attempts != math.MaxInt:
		case asked > 24*time.Hour && p.MaxAfter <= 0, asked > min(p.MaxAfter, math.MaxInt64/2) && p.MaxAfter > 0:
			if stop != nil || wait <= 0 {
				t.Fatalf("shortened wait %v, stop %v", wait, stop)
			}
		case stop != nil || wait < asked || wait-asked >= asked:
			t.Fatalf("wait %v, stop %v", wait, stop)
		}
	})
}

func TestJitterIsFullAtTheFirstRetryAndAtTheCap(t *testing.T) {
	p := retry.Policy{Cap: time.Minute}
	for failures, window := range map[int]time.Duration{1: 200 * time.Millisecond, 50: time.Minute} {
		var tenths [10]int
		for range 10_000 {
			tenths[p.Delay(failures)*10/window]++ // out of range for a delay at or above the window
		}
		for i, n := range tenths {
			if n < 800 || n > 1200 { // more than six standard deviations
				t.Errorf("after %d failures, tenth %d of the window has %d of 10,000 delays", failures, i, n)
			}
		}
	}
}

func TestADefaultGivesWayToASetting(t *testing.T) {
	if got := (retry.Policy{Base: 2 * time.Minute}).Window(1); got != 2*time.Minute {
		t.Errorf("a Base of 2 min gives a window of %v", got)
	}
}

func TestForEverOutlastsTheBudgetAndALongWait(t *testing.T) {
	const middle = stagger.Phase(1 << 63)
	p := retry.Policy{Attempts: math.MaxInt, Budget: &retry.Budget{Reserve: 1}}
	for _, c := range []struct {
		err  error
		want time.Duration
	}{
		{errDown, 100 * time.Millisecond},
		{errDown, 15 * time.Second}, // the budget is spent
		{retry.After(errDown, time.Hour), 90 * time.Minute},
	} {
		if wait, stop := p.Next(1, c.err, retry.NoDeadline, middle); wait != c.want || stop != nil {
			t.Errorf("wait %v, stop %v, want %v", wait, stop, c.want)
		}
	}
}
