package finding

import (
	"math"
	"slices"
	"sort"
)

// A burst lasts for as long as the load stays bodyLevel of the way up to its top.
const bodyLevel = 0.2

// A burst is the load above the baseline in one window.
type burst struct {
	window       span
	start, width float64 // in ticks
	baseline     float64
	size, rise   float64 // in all, and in its highest tick
	prominence   float64 // its size above the higher of its two sides
	// share is the part of it that is the herd's. The rest is something else
	// that came at the same time, such as a restart.
	share float64
}

// times returns when a track's bursts came or were due. It adds the sharp peaks
// of the usual height that the tracker missed, because they came too early or too
// late, or a gap cut them off from the others.
func (t track) times(width int) []float64 {
	beats, hits := slices.Concat(t.runs...), t.hits()
	usual, times := median(each(hits, func(b beat) float64 { return b.height })), each(beats, func(b beat) float64 { return b.at })
	for _, p := range t.sharp {
		next := sort.Search(len(hits)-1, func(i int) bool { return hits[i+1].at-p.at > p.at-hits[i].at })
		apart := math.Abs(p.at - hits[next].at)
		// It is due if it lies about a whole number of periods from a hit that the filter would still remember.
		slack := min(max(2*t.gate, float64(width)), t.period/3)
		due := apart > t.period/2 && apart < filterMemory*t.period && math.Abs(math.Remainder(apart, t.period)) < slack
		// It is within a factor of two of the usual height. Next to a run it may be higher, as the restart that began it is.
		if due && usual < 2*p.height && (p.height < 2*usual || apart < 1.5*t.period) {
			near := between(times, p.at-t.period/2, p.at+t.period/2)
			times = slices.Replace(times, near.from, near.to, p.at)
		}
	}
	return times
}

// windows returns the ticks of each beat's burst. A margin takes in the
// stragglers, and leaves most of the time between the bursts to compare with.
func (t track) windows(extent span) (windows []span) {
	margin := min(extent.len()/2+1, (int(t.period)-extent.len())/4)
	end := 0
	for _, at := range t.times(extent.len()) {
		w := span{max(int(at)+extent.from-margin, end), int(at) + extent.to + margin}
		if w.len() > 0 {
			windows, end = append(windows, w), w.to
		}
	}
	return windows
}

// bursts measures the windows of a herd, and leaves out those in which it did
// not come.
func (l load) bursts(windows []span) []burst {
	const (
		least    = 0.25 // of the usual size; less is noise
		oversize = 1.5  // times the usual size and rise; a herd's own bursts vary less
	)
	bursts := l.measureAll(windows)
	// Below the median, in case another herd comes on every other beat.
	sizes := each(bursts, func(b burst) float64 { return b.size })
	size := quantile(sizes, 0.4)
	if size <= 0 || size < least*quantile(sizes, 0.75) { // it comes on only some beats, so its period is longer
		return nil
	}
	bursts = slices.DeleteFunc(bursts, func(b burst) bool { return b.size < least*size })
	if median(each(bursts, func(b burst) float64 { return b.prominence })) < least*size { // steps up and down, as at office hours
		return nil
	}
	// A burst that is larger by far more than the bursts vary holds something else too.
	// Between these two quantiles lie 0.8 standard deviations, so this is four.
	noise := 5 * (size - quantile(each(bursts, func(b burst) float64 { return b.size }), 0.15))
	rise := quantile(each(bursts, func(b burst) float64 { return b.rise }), 0.4)
	for i, b := range bursts {
		if b.size > max(oversize*size, size+noise) && b.rise > oversize*rise {
			bursts[i].share = size / b.size
		}
	}
	return bursts
}

func (l load) measureAll(windows []span) []burst {
	bursts := make([]burst, len(windows))
	for i, w := range windows {
		room := math.MaxInt
		if i > 0 {
			room = w.from - windows[i-1].to
		}
		if i+1 < len(windows) {
			room = min(room, windows[i+1].from-w.to)
		}
		bursts[i] = l.measure(w, room)
	}
	return bursts
}

// measure compares a window with its sides, as far as they have room.
func (l load) measure(w span, room int) burst {
	// The median of four blocks is not misled by another burst in one of them.
	block, blocks := max(min(w.len(), room/2), 1), min(max(room, 1), 2)
	sides := append(l.bins(w.from-blocks*block, block, blocks), l.bins(w.to, block, blocks)...)
	w = l.clip(w)
	b := burst{window: w, baseline: median(sides), share: 1, start: float64(w.from)}
	if w.len() == 0 {
		return b
	}
	values := l.bins(w.from, 1, w.len())
	top := slices.Max(values)
	b.size, b.rise = sum(values)-b.baseline*float64(len(values)), top-b.baseline
	b.prominence = b.size - (max(quantile(sides[:blocks], 0), quantile(sides[blocks:], 0))-b.baseline)*float64(len(values))
	body := stretchAbove(values, slices.Index(values, top), b.baseline+bodyLevel*b.rise, 2*b.rise)
	b.start, b.width = float64(w.from+body.from), float64(body.len())
	return b
}

// remove takes a herd's share of its bursts out of the load.
func (l load) remove(bursts []burst) {
	for _, b := range bursts {
		points := l.within(b.window)
		for i, p := range points {
			points[i].value -= float32(b.share * (float64(p.value) - b.baseline))
		}
	}
}

func spansOf(bursts []burst) []span {
	spans := make([]span, len(bursts))
	for i, b := range bursts {
		spans[i] = b.window
	}
	return spans
}
