package retry

import (
	"context"
	"errors"
	"time"
)

// A session is healthy once it has lasted longer than a failure could have.
// How long that is depends on how it ended.
const (
	// It returned nil, so it was up. It must outlast a server that accepts
	// connections and drops them.
	healthyAfterNil = 10 * time.Second
	// The error may be a dial's, which libraries give up after 20 to 45 s.
	healthyAfterError = time.Minute
	// A dial with no timeout of its own is given up by Linux after about 130 s.
	healthyAfterTimeout = 3 * time.Minute
)

var errEnded = errors.New("the session ended")

// Keep is the loop of a client that stays connected. It runs session, which
// dials and then uses the connection, at once and again whenever it returns.
// The context of each session ends when it returns.
//
// Before every dial but the first, Keep waits as a [Backoff] does. It keeps a
// wait marked with [Booked] exactly, and one marked with [After] at least. The
// backoff starts again after a healthy session: one that returned nil after
// 10 s, an error after a minute, or a timeout after three minutes.
//
// Keep returns only when ctx ends, with ctx.Err(), or when session returns a
// [Permanent] error, with an [*Error]. So p.Attempts and p.Budget do not apply.
func Keep(ctx context.Context, p Policy, session func(context.Context) error) error {
	p.Attempts = forever
	backoff := p.Backoff()
	for attempt := 1; ctx.Err() == nil; attempt++ {
		start := time.Now()
		err := runSession(ctx, session)
		end := time.Now()
		if ctx.Err() != nil {
			break
		}
		if healthy(end.Sub(start), err) {
			backoff.Reset()
			attempt = 1
		}
		if err == nil {
			err = errEnded
		}
		if isPermanent(err) {
			p.report(Failure{Attempt: attempt, Err: err, Stop: ErrPermanent})
			return &Error{Attempts: attempt, Reason: ErrPermanent, Last: err}
		}
		mark := markOf(err)
		wait := p.obey(mark, randomPhase())
		if !mark.booked {
			wait = max(wait, backoff.NextBackOff())
		}
		p.report(Failure{Attempt: attempt, Err: err, Wait: wait})
		_ = sleepUntil(ctx, end.Add(wait)) // the loop's condition sees the same error
	}
	return ctx.Err()
}

func runSession(ctx context.Context, session func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return session(ctx)
}

func healthy(lasted time.Duration, err error) bool {
	switch {
	case err == nil:
		return lasted >= healthyAfterNil
	case isTimeout(err):
		return lasted >= healthyAfterTimeout
	default:
		return lasted >= healthyAfterError
	}
}
