// Package incident plays one herd from its cause to its fix. A controller polls
// 500 objects for an hour, and stagger analyze reads the server's log. Then the
// same happens with the fix that it advised.
//
// It is played by a test, since only tests have virtual time:
//
//	go test -v ./examples/incident
package incident

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/stagger/stagger"
)

const (
	objects = 500
	period  = 5 * time.Minute
)

// A requeue returns the wait until an object's next visit.
type requeue func(object string) time.Duration

func onePeriod(string) time.Duration { return period }

func ownSlot(object string) time.Duration { return stagger.RequeueAfter(object, period) }

// control visits each object whenever its wait ends, until ctx does. It begins
// just after a controller's first pass, which visits all objects whatever the wait.
func control(ctx context.Context, wait requeue, visit func(object string)) {
	var all sync.WaitGroup
	for i := range objects {
		object := fmt.Sprint("/databases/db-", i)
		all.Go(func() {
			for {
				select {
				case <-ctx.Done():
					return
				case <-time.After(wait(object)):
					visit(object)
				}
			}
		})
	}
	all.Wait()
}
