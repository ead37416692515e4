// Package admit lets a reconnecting fleet in at the pace that the server can
// take, with no change to the clients.
//
// A rate limiter tells a whole herd the same Retry-After, and gets it back
// whole. A [Limiter] books each caller that it refuses a moment of its own:
//
//	mux.Handle("/connect", admit.Auto().Handler(connect))
//
// [Auto] finds the server's pace by itself, and [New] keeps to a rate that you
// give. [Limiter.Listener] paces clients that read no header, and [Limiter.Begin]
// serves any other protocol. [Drain] keeps a server that stops from making a herd.
// A [Queue] is the booking alone, for a server that decides by other means whom
// to refuse.
package admit
