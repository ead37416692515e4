package disk

import (
	"context"
	"time"

	"github.com/gofrs/flock"
)

const (
	// lockPatience is far longer than any holder needs, unless it is frozen.
	lockPatience = 2 * time.Second
	lockPoll     = 2 * time.Millisecond
)

// A lock is held by one goroutine of one process at a time.
type lock struct {
	turn chan struct{}
	file *flock.Flock
}

func newLock(path string) *lock { return &lock{make(chan struct{}, 1), flock.New(path)} }

// acquire gives up on another process after lockPatience, of which the wait for
// other goroutines is a part.
func (l *lock) acquire() error {
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	l.turn <- struct{}{}
	locked, err := l.file.TryLock()
	if !locked && err == nil {
		_, err = l.file.TryLockContext(ctx, lockPoll)
	}
	if err != nil {
		<-l.turn
	}
	return err
}

func (l *lock) release() {
	_ = l.file.Unlock()
	<-l.turn
}
