//go:build go1.26

package refresh_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagger/stagger"
	"github.com/stagger/stagger/refresh"
)

func TestTokensIssuedTogetherRenewApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		p := &provider{lifetime: time.Hour}
		for range 2000 {
			refresh.New(t.Context(), p.load)
		}
		time.Sleep(time.Hour - 1)
		renewals := p.loads()[2000:]
		if len(renewals) != 2000 {
			t.Fatalf("%d renewals before expiry, want 2000", len(renewals))
		}
		if first, last := renewals[0].Sub(start), renewals[1999].Sub(start); first < 30*time.Minute || last >= 48*time.Minute {
			t.Errorf("renewals run from %v to %v, want 30m to 48m", first, last)
		}
		// Chance passes 12 once in 10,000 runs; the usual peak is 8.
		if peak := peakPerSecond(renewals); peak > 12 {
			t.Errorf("peak of %d a second", peak)
		}
	})
}

// The provider repeats one expiry until it has passed, as a metadata service
// with a cache does.
func TestValuesWithOneExpiryRenewApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		expiry := time.Now().Add(time.Hour)
		providers := make([]provider, 1000)
		for i := range providers {
			refresh.New(t.Context(), func(ctx context.Context) (int, time.Time, error) {
				n, _, err := providers[i].load(ctx)
				return n, expiry, err
			}, quiet)
		}
		time.Sleep(time.Until(expiry) - 1)
		var first, all []time.Time
		for i := range providers {
			loads := providers[i].loads()
			if len(loads) < 2 {
				t.Fatalf("value %d was not renewed before its expiry", i)
			}
			first, all = append(first, loads[1]), append(all, loads[1:]...)
		}
		if peak := peakPerSecond(first); peak > 12 {
			t.Errorf("first renewals peak at %d a second", peak)
		}
		if peak := peakPerSecond(all); peak > 80 {
			t.Errorf("as the expiry nears, renewals peak at %d a second", peak)
		}
	})
}

func TestValuesWithoutExpiryKeepAStaggeredPeriod(t *testing.T) {
	for name, c := range map[string]struct {
		id   func(int) string
		peak int
	}{
		"numbered IDs": {func(i int) string { return fmt.Sprint("web-", i) }, 5},
		"empty IDs":    {func(int) string { return "" }, 20},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				providers := make([]provider, 1000)
				for i := range providers {
					refresh.New(t.Context(), providers[i].load, refresh.WithID(c.id(i), "flags"))
				}
				time.Sleep(13 * time.Minute)
				var renewals []time.Time
				for i := range providers {
					loads := providers[i].loads()
					if gap := loads[2].Sub(loads[1]); gap != 5*time.Minute {
						t.Fatalf("renewals %v apart", gap)
					}
					renewals = append(renewals, loads[1:]...)
				}
				if peak := peakPerSecond(renewals); peak > c.peak {
					t.Errorf("peak of %d a second, want at most %d", peak, c.peak)
				}
			})
		})
	}
}

func TestFirstWithinSpreadsTheFirstLoadDespiteReaders(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &provider{lifetime: time.Hour}
		for i := range 600 {
			v := refresh.New(t.Context(), p.load, refresh.FirstWithin(time.Minute), refresh.WithID(fmt.Sprint("web-", i), ""))
			go func() {
				if _, err := v.Get(t.Context()); err != nil {
					t.Error(err)
				}
			}()
		}
		time.Sleep(time.Minute)
		if loads := p.loads(); len(loads) != 600 || peakPerSecond(loads) > 12 {
			t.Errorf("%d loads, with a peak of %d a second", len(loads), peakPerSecond(loads))
		}
	})
}

func TestRankedMembersLoadAtTheFloor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &provider{lifetime: time.Hour}
		for i := range 600 {
			refresh.New(t.Context(), p.load, refresh.FirstWithin(time.Minute), refresh.WithPhase(stagger.Nth(i, 600)))
		}
		time.Sleep(time.Minute)
		if loads := p.loads(); len(loads) != 600 || peakPerSecond(loads) != 10 {
			t.Errorf("%d loads, with a peak of %d a second", len(loads), peakPerSecond(loads))
		}
	})
}

func TestNegativeFirstWithinPanics(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("the whole fleet would load at once")
		}
	}()
	refresh.FirstWithin(-time.Minute)
}

func TestFleetResumedFromSuspendRenewsApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &provider{lifetime: time.Hour}
		for range 600 {
			refresh.NewWithClock(t.Context(), p.clock, p.load)
		}
		synctest.Wait()
		p.stepClock(2 * time.Hour)
		time.Sleep(time.Minute)
		if renewals := p.loads()[600:]; len(renewals) != 600 || peakPerSecond(renewals) > 40 {
			t.Errorf("%d renewals, with a peak of %d a second", len(renewals), peakPerSecond(renewals))
		}
	})
}
