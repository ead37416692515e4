// Package admit lets a reconnecting fleet in at the pace that the server can
// take, with no change to the clients.
//
// A rate limiter tells a whole herd the same Retry-After, and gets it back
// whole. A [Limiter] books each caller that it refuses a moment of its own:
//
//	mux.Handle("/connect", admit.New(100).Handler(connect))
//
// [Limiter.Listener] paces clients that read no header, and [Limiter.Book]
// serves any other protocol. A [Queue] is the booking alone, for a server that
// decides by other means whom to refuse.
package admit
