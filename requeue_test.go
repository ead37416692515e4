//go:build go1.26

package stagger_test

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagger/stagger"
)

func TestRequeueAfterSpreadsObjectsThatWereVisitedTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var perSecond [60]int
		for i := range 6000 {
			wait := stagger.RequeueAfter(fmt.Sprint("shop/db-", i), time.Minute)
			if wait <= 30*time.Second || wait > 90*time.Second {
				t.Fatalf("object %d waits %v", i, wait)
			}
			perSecond[wait/time.Second%60]++
		}
		if peak := slices.Max(perSecond[:]); peak > 105 {
			t.Errorf("peak %d, where 100 is the floor", peak)
		}
	})
}

func TestRequeueAfterDoesNotDrift(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(stagger.RequeueAfter("shop/db", time.Minute))
		for _, work := range []time.Duration{0, time.Second, 29 * time.Second} {
			time.Sleep(work)
			wait := stagger.RequeueAfter("shop/db", time.Minute)
			if work+wait != time.Minute {
				t.Errorf("after %v of work it waits %v", work, wait)
			}
			time.Sleep(wait)
		}
	})
}

func TestRequeueAfterWithoutAPeriod(t *testing.T) {
	if wait := stagger.RequeueAfter("shop/db", 0); wait != 0 {
		t.Errorf("waits %v", wait)
	}
}
