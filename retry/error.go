package retry

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"
)

// The reasons to stop, besides the end of the context. Test for them with
// [errors.Is].
var (
	ErrAttempts  = errors.New("no attempts left")
	ErrPermanent = errors.New("the failure is permanent")
	ErrBudget    = errors.New("the retry budget is spent")
	ErrTooLong   = errors.New("the server asks for too long a wait")
	// ErrDeadline also matches [context.DeadlineExceeded], which is what the
	// caller would have got by waiting.
	ErrDeadline error = deadlineError{}
)

type deadlineError struct{}

func (deadlineError) Error() string { return "the next attempt would miss the deadline" }
func (deadlineError) Unwrap() error { return context.DeadlineExceeded }

// An Error tells why a call was given up. [errors.Is] and [errors.As] see both
// the reason and the last failure.
type Error struct {
	Attempts int   // how many were made
	Reason   error // one of this package's Err values, or the context's error
	Last     error // what the last attempt returned
}

func (e *Error) Error() string {
	return fmt.Sprintf("gave up after attempt %d (%v): %v", e.Attempts, e.Reason, e.Last)
}

func (e *Error) Unwrap() []error { return []error{e.Reason, e.Last} }

// Timeout reports whether the call, or its last attempt, ran out of time. The
// errors of an HTTP client ask their cause this without unwrapping it.
func (e *Error) Timeout() bool {
	return isTimeout(e.Last) || errors.Is(e.Reason, context.DeadlineExceeded)
}

func isTimeout(err error) bool {
	var failure net.Error
	return errors.As(err, &failure) && failure.Timeout()
}

// Permanent marks err as one that another attempt cannot cure. The mark
// survives wrapping. Permanent(nil) is nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanentError{err}
}

func isPermanent(err error) bool { return errors.As(err, new(permanentError)) }

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// After marks err with a server's "not before": the next attempt comes at a
// random time in [d, 2d) from now. The mark survives wrapping. If err is nil or
// d is not positive, After returns err, and the usual backoff applies.
func After(err error, d time.Duration) error {
	if err == nil || d <= 0 {
		return err
	}
	return afterError{error: err, wait: d}
}

// Booked marks err with a wait that the server chose for this caller alone, as
// package admit does. The next attempt comes exactly d from now, and costs the
// [Budget] nothing, since the server has planned for it. Otherwise it is as [After].
func Booked(err error, d time.Duration) error {
	if err == nil || d <= 0 {
		return err
	}
	return afterError{error: err, wait: d, booked: true}
}

// Asked returns the wait with which [After] or [Booked] marked err, or 0.
func Asked(err error) time.Duration { return markOf(err).wait }

func markOf(err error) (mark afterError) {
	errors.As(err, &mark)
	return mark
}

type afterError struct {
	error
	wait   time.Duration
	booked bool
}

func (e afterError) Unwrap() error { return e.error }
