package controller

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

const (
	objects = 1200
	period  = 10 * time.Minute
)

// listed stands in for the API server: it queues every object at once, as a
// controller's first list does.
func listed(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	for i := range objects {
		var req reconcile.Request
		req.Namespace, req.Name = "shop", fmt.Sprint("db-", i)
		queue.Add(req)
	}
	return nil
}

// visitsInAnHour runs a real controller, and returns when it visited each object.
func visitsInAnHour(t *testing.T) map[reconcile.Request][]time.Time {
	visits := map[reconcile.Request][]time.Time{} // the controller has one worker
	c, err := controller.NewUnmanaged("example", controller.Options{
		SkipNameValidation: new(true),
		Reconciler: Reconciler{Sync: func(_ context.Context, req reconcile.Request) (bool, error) {
			visits[req] = append(visits[req], time.Now())
			time.Sleep(5 * time.Millisecond)
			return true, nil
		}},
	})
	if err != nil {
		t.Fatal(err)
	}
	if err := c.Watch(source.Func(listed)); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	if err := c.Start(ctx); err != nil {
		t.Fatal(err)
	}
	return visits
}

func TestObjectsAreSpreadFromTheirSecondVisit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		visits := visitsInAnHour(t)
		if len(visits) != objects {
			t.Fatalf("%d objects were visited", len(visits))
		}
		perSecond := map[int64]int{}
		for req, times := range visits {
			if len(times) < 6 {
				t.Fatalf("%v was visited %d times", req, len(times))
			}
			if gap := times[5].Sub(times[1]); (gap - 4*period).Abs() > 10*time.Millisecond {
				t.Errorf("%v: four periods took %v", req, gap)
			}
			for _, at := range times[1:] {
				perSecond[at.Unix()]++
			}
		}
		if peak := slices.Max(slices.Collect(maps.Values(perSecond))); peak > 4 {
			t.Errorf("a peak of %d visits a second, where 2 is the floor", peak)
		}
	})
}

func TestThePageShowsTheFileThatIsRun(t *testing.T) {
	page, err := os.ReadFile("../../docs/controllers.md")
	if err != nil {
		t.Fatal(err)
	}
	file, err := os.ReadFile("reconciler.go")
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(string(page), string(file)) {
		t.Error("docs/controllers.md differs from reconciler.go")
	}
}
