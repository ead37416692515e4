// Package sleep plans the wakes of a device that fetches and deep-sleeps, so
// that a fleet of them does not reach its upstream at the same moment.
//
// After a cold boot a device first sleeps for its offset, which comes from its
// MAC address. From then on each task keeps its exact interval. Every wake
// goes the same way:
//
//	wake := planner.Wake(&state, clock())
//	if wake.Due(weather) && fetchWeather() != nil {
//		wake.Failed(weather)
//	}
//	deepSleep(wake.Sleep(clock()))
//
// The planner is pure. It reads no clock, starts no goroutine and allocates
// nothing, and all that it remembers is in a [State].
//
// firmware/stagger.h is the same planner in C. A change to one needs the same
// change to the other, which the tests in firmware/test check.
package sleep
