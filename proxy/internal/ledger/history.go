package ledger

import (
	"slices"
	"time"

	"github.com/stagger/stagger/internal/units"
)

const (
	// historyLength is the longest span that a limit may have.
	historyLength = 366 * units.Day
	// A call is dated up to historyStep too late, or once it is older by up to its
	// age over historyPrecision. A busy day then takes about 150 buckets.
	historyStep      = 100 * time.Millisecond
	historyPrecision = 8
)

// A History has all of a replica's calls, whatever the limits were, so that a
// new limit knows them. Its buckets are those of a span of zero: the calls in
// each ended between the time of the bucket before and its own.
type History Buckets

// with returns the history and a call that ended now.
func (h History) with(now Time, weight Weight) History {
	switch n := len(h); {
	case weight == 0:
		return h
	case n > 0 && h[n-1].Expires >= now:
		h[n-1].Weight += weight
		return h
	}
	return append(h.coarsened(now), Bucket{now + historyStep, weight})
}

// coarsened returns a copy with as few buckets as the precision allows.
func (h History) coarsened(now Time) (fewer History) {
	for _, b := range Buckets(h).after(now - countsAtLeast(historyLength)) {
		if n := len(fewer); n >= 2 && b.Expires-fewer[n-2].Expires <= (now-b.Expires)/historyPrecision {
			fewer[n-1] = Bucket{b.Expires, fewer[n-1].Weight + b.Weight}
		} else {
			fewer = append(fewer, b)
		}
	}
	return fewer
}

func (h History) shifted(by time.Duration) History { return History(Buckets(h).shifted(by)) }

// windowFor returns the window of a span. If there is none, as that was not among
// the limits, its calls come from the history.
func windowFor(span time.Duration, windows []Window, h History) Window {
	if i := slices.IndexFunc(windows, func(w Window) bool { return w.Span == span }); i >= 0 {
		return windows[i]
	}
	return Window{Span: span, Ended: Buckets(h.orFrom(windows)).shifted(countsAtLeast(span))}
}

// orFrom stands in for the history that earlier releases did not keep, with the
// calls of their longest window.
func (h History) orFrom(windows []Window) History {
	if len(h) > 0 {
		return h
	}
	var longest Window
	for _, w := range windows {
		if w.Span > longest.Span {
			longest = w
		}
	}
	return History(longest.Ended.shifted(-countsAtLeast(longest.Span)))
}
