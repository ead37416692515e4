package kubernetes

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagger/stagger"
)

func TestJobRunsTwelveTimesAnHour(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var runs atomic.Int32
		stagger.Every(t.Context(), 5*time.Minute, func(context.Context) { runs.Add(1) }, stagger.WithID("web-7", "reload"))

		time.Sleep(time.Hour) // takes no real time
		synctest.Wait()
		if runs.Load() != 12 {
			t.Errorf("%d runs", runs.Load())
		}
	})
}
