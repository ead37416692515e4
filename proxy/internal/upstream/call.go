package upstream

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/stagger/stagger/proxy/internal/pause"
)

// A Call is what this package must know of a request, beyond what is sent.
type Call struct {
	Route  string  // its name, for logs
	Weight float64 // how much of the limits it uses
	HasTTL bool    // its route has, which says that its GETs are no commands

	// Caller tells apart those who share the quota: a credential, a device or
	// an address.
	Caller string
	// Group is the credential that the caller shares with other devices, if any.
	Group string
	// Address is where the request came from.
	Address string
	// Account is what the upstream knows the request by. A pause starts with the
	// calls that have the same.
	Account []string

	Secret      string   // masked in every answer
	Credentials []string // masked in errors; a success is for their owner alone
	Signal      *Signal

	Need Need
	Copy CopyID        // that the call would replace
	Age  time.Duration // of the newest copy that could stand in
	Rush Rush          // that the call must leave quota for

	// Needless, if set, is asked when the call's turn has come. If it reports
	// true, the call ends with [ErrNeedless] and uses no quota.
	Needless func() bool
	// Outdated reports whether the settings that the request was made from have been
	// replaced. It is then not repeated as a probe, as it may hold a key that was removed.
	Outdated func() bool
}

// A CopyID stays the same when a copy is replaced.
type CopyID [8]byte

// A Rush is a number of calls that will be needed at one moment, when as many
// copies end together. The zero value is none.
type Rush struct {
	At    time.Time
	Calls int // each as heavy as the call that tells of them
}

// A Signal is an upstream's own way of saying 429.
type Signal struct {
	Status   int
	Contains string // in the body
}

// A Need says how much depends on a call.
type Need int

// The needs, from the most urgent.
const (
	Miss       Need = iota // the caller has nothing else
	Refresh                // the caller waits, but a copy can stand in
	Background             // nobody waits
)

// ErrNeedless is the error of a call that was overtaken while it queued.
var ErrNeedless = errors.New("the call is no longer needed")

// An exchange is a call under way. It travels in the request's context.
type exchange struct {
	*Call
	deadline time.Time // for its turn to come
	turn     *pause.Turn
	sent     time.Time
	reached  bool     // the latest attempt may have reached the upstream
	onStream []func() // what Stream has to tell
}

// stillWanted returns what speaks against a call whose turn has come, or nil.
func (x *exchange) stillWanted(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if x.Needless != nil && x.Needless() {
		return ErrNeedless
	}
	return x.turn.Check()
}

type exchangeKey struct{}

// WithCall returns the context for one request to an [Upstream].
func WithCall(ctx context.Context, call *Call) context.Context {
	return context.WithValue(ctx, exchangeKey{}, &exchange{Call: call})
}

func exchangeOf(req *http.Request) *exchange { return req.Context().Value(exchangeKey{}).(*exchange) }

// Sent returns when a response's request left, after any time in the queue.
func Sent(resp *http.Response) time.Time { return exchangeOf(resp.Request).sent }

// Stream says that a body will be read at a caller's pace. It may then take any
// time, as long as it does not fall silent, and soon stops counting as running.
func Stream(resp *http.Response) {
	for _, tell := range exchangeOf(resp.Request).onStream {
		tell()
	}
}

// A Reason names the rule that has refused a call.
type Reason string

// The reasons, as metrics name them.
const (
	Paused Reason = "paused" // a breaker is open: the upstream has said to wait, or keeps failing
	Busy   Reason = "busy"   // its turn did not come in time
	Spent  Reason = "spent"  // a limit has no room
	Unfair Reason = "unfair" // what is left of a limit is for other callers
	Paced  Reason = "paced"  // refreshes are held back so that a limit lasts
)

var reasonTexts = map[Reason]string{
	Paused: "the upstream has asked for a pause",
	Busy:   "too many requests are waiting for the upstream",
	Spent:  "the upstream's quota is used up for now",
	Unfair: "this caller has used its part of the upstream's quota",
	Paced:  "the upstream's quota is being saved for later",
}

// A Refusal is the error of a call that may not go, or that the upstream has
// told to wait. It says nothing about the URL. Its text is fit for callers.
type Refusal struct {
	Reason Reason
	Text   string        // if there is more to say than the reason does
	Wait   time.Duration // asking again any sooner is pointless
	Never  bool          // no wait would help: the request is at fault
	Status int           // the upstream's, if it refused this very call
}

func (r *Refusal) Error() string { return cmp.Or(r.Text, reasonTexts[r.Reason]) }

// Quota reports whether a limit is the cause.
func (r *Refusal) Quota() bool { return r.Reason != Paused && r.Reason != Busy }

// A Failure is the error of a call that got no whole answer. Its text is fit
// for callers: it holds nothing that a caller or the upstream wrote.
type Failure struct {
	Status int // 502 or 504
	Text   string
	Detail string // for the operator: it may name the upstream's address

	hungUp bool
}

func (f *Failure) Error() string { return f.Text }
