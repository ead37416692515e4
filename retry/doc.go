// Package retry repeats failed calls without turning a fleet into a herd.
//
// The zero [Policy] is the one most callers want:
//
//	err := retry.Policy{}.Do(ctx, save)
//
// [Get] does the same for a call that returns a value, and [Transport] for
// every request of an HTTP client:
//
//	client := &http.Client{Transport: &retry.Transport{}}
//
// [Keep] is the loop of a client that stays connected.
//
// Waits are drawn at random, so clients that failed together come back apart.
// That lowers the peak but not the total, which is the job of a [Budget].
package retry
