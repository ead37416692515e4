// Package stagger keeps a fleet from doing the same thing at the same moment.
//
// Each member of a fleet has a [Phase]: its place in a cycle. A timer keeps its
// phase and its exact period, so the spread is made once and nothing drifts.
//
// Most callers want [Every]:
//
//	stop := stagger.Every(ctx, 5*time.Minute, reload, stagger.WithID(name, "reload"))
//	defer stop()
//
// [NewTicker] stands in for [time.NewTicker] in a select loop, and [Schedule]
// is the arithmetic under both, for callers who do their own waiting.
// [RequeueAfter] gives each object of a controller a slot.
//
// Without an ID a timer takes a random phase, and the fleet peaks at about
// twice the lowest possible rate. Numbered IDs (web-0, web-1, or consecutive
// IP or MAC addresses) come close to that floor, and keep their slots across
// restarts.
package stagger
