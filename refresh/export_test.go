//go:build go1.26

package refresh

import (
	"context"
	"time"
)

// NewWithClock is New with a wall clock that a test can step, which synctest's
// cannot.
func NewWithClock[T any](ctx context.Context, clock func() time.Time, load func(context.Context) (T, time.Time, error)) *Value[T] {
	return newValue(ctx, clock, load, newOptions(nil))
}
