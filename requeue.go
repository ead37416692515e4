package stagger

import "time"

// RequeueAfter returns the wait until the next slot of the object called key,
// for a controller that visits each of its objects once a period. Objects that
// were visited together, as after a restart, are spread over the period from
// their next visit on, and each then keeps the exact period.
//
// The wait is from a half to one and a half periods: a slot that is nearer is
// passed over, since the object has just been visited. Keys are spread as the
// IDs of [PhaseOf] are. If period is not positive the wait is 0, which
// controller-runtime takes as "do not requeue".
func RequeueAfter(key string, period time.Duration) time.Duration {
	if period <= 0 {
		return 0
	}
	now := time.Now()
	slots := Schedule{Period: period, Phase: PhaseOf(key, "requeue")}
	return slots.Next(now.Add(period / 2)).Sub(now)
}
