package finding

import (
	"cmp"
	"math"
	"slices"
	"sort"
)

// maxHerds bounds the passes of a search, each of which takes out one herd.
const maxHerds = 12

// A train is a track that has passed both tests, and its bursts.
type train struct {
	track
	bursts []burst // in order of time
}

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

// strongest returns the herd with the most evidence, among peaks of at least so
// many times the noise.
//
// There is one rule for harmonics: a faster herd goes first if it has clearly more
// bursts of the same size. A multiple of the true period has only some of them,
// and a fraction has no more.
func (l load) strongest(noises float64) (best train, found bool) {
	const clearly = 1.5 // lies between the same period and half of it
	var tracks, tested []track
	for s := range l.scales() {
		tracks = append(tracks, s.tracks(noises*s.noise())...)
	}
	slices.SortStableFunc(tracks, func(a, b track) int { return cmp.Compare(b.evidence, a.evidence) })
	for _, t := range tracks {
		if found && (clearly*t.period > best.period || 3*t.evidence < best.evidence) || slices.ContainsFunc(tested, t.repeats) {
			continue
		}
		tested = append(tested, t)
		f := l.fold(t)
		if !f.isHerd() {
			continue
		}
		bursts, least := l.bursts(t.windows(f.extent())), best.size()/2
		alike := slices.DeleteFunc(slices.Clone(bursts), func(b burst) bool { return b.size < least })
		if len(alike) >= minBeats && float64(len(alike)) >= clearly*float64(len(best.bursts)) {
			best, found = train{t, bursts}, true
		}
	}
	return best, found
}

// repeats reports whether a track is another one over again. To test it again
// would be one more try for chance.
func (t track) repeats(other track) bool {
	apart := math.Remainder(t.runs[0][0].at-other.runs[0][0].at, t.period)
	return max(t.width, other.width) <= 2*min(t.width, other.width) && nearly(t.period, other.period) && math.Abs(apart) <= t.gate
}

// times returns when a track's bursts came or were due. It adds the clear peaks
// of the usual height that the tracker missed, because they came too early or too
// late, or a gap cut them off from the others.
func (t track) times(width int) []float64 {
	beats := slices.Concat(t.runs...)
	hits := slices.DeleteFunc(slices.Clone(beats), func(b beat) bool { return b.height == 0 })
	usual, times := median(each(hits, func(b beat) float64 { return b.height })), each(beats, func(b beat) float64 { return b.at })
	for _, p := range t.clear {
		next := sort.Search(len(hits)-1, func(i int) bool { return hits[i+1].at-p.at > p.at-hits[i].at })
		apart := math.Abs(p.at - hits[next].at)
		due := apart > t.period/2 && apart < filterMemory*t.period && math.Abs(math.Remainder(apart, t.period)) < min(max(2*t.gate, float64(width)), t.period/3)
		// Next to a run it may be higher, as the restart that began it is.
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
	// This is about four standard deviations.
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
	body := stretchAbove(values, slices.Index(values, top), b.baseline+b.rise/5, 2*b.rise)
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

// apart returns how far the bursts of a train typically are from the nearest
// burst of another.
func (t train) apart(other train) float64 {
	return median(each(some(t.bursts, foldedBeats), func(b burst) float64 {
		next := sort.Search(len(other.bursts), func(i int) bool { return other.bursts[i].start >= b.start })
		near := other.bursts[max(next-1, 0):min(next+1, len(other.bursts))]
		return slices.Min(each(near, func(o burst) float64 { return math.Abs(o.start - b.start) }))
	}))
}

// touches reports whether a train's bursts come with those of another.
func (t train) touches(other train) bool {
	return t.apart(other) <= float64(t.bursts[0].window.len()+other.bursts[0].window.len())/2
}

// absorb reports whether a train is more of a herd. A smaller one that comes with
// the herd's bursts is what their removal left. One of the same period at another
// stretch of time is the herd before or after a restart, and is added to it.
func (t *train) absorb(other train) bool {
	same := nearly(other.period, t.period)
	if other.touches(*t) && (same || other.period > t.period && other.size() < t.size()) {
		return true
	}
	if !same || other.apart(*t) <= t.period {
		return false
	}
	t.runs, t.bursts = append(t.runs, other.runs...), append(t.bursts, other.bursts...)
	slices.SortFunc(t.bursts, func(a, b burst) int { return a.window.from - b.window.from })
	return true
}

// describe says when a herd comes and how high. Rest is the load without any
// herd, and own returns that with this herd, in bins.
func (t train) describe(rest load, usualPeak float64, own func(from, width, n int) []float64) Herd {
	h := Herd{Fleet: rest.newFleet(fitPeriod(t.runs))}
	for i, b := range t.bursts {
		h.Starts = append(h.Starts, rest.time(b.start))
		if i > 0 && b.start-t.bursts[i-1].start > 4.5*t.period { // the four misses that end a run
			h.Pauses++
		}
	}
	h.Last = h.Starts[len(h.Starts)-1]
	h.placeOnClock()
	h.Width = rest.duration(median(each(t.bursts, func(b burst) float64 { return b.width })))
	h.Rise = median(each(t.bursts, func(b burst) float64 { return b.share * b.rise }))
	h.Baseline = median(each(t.bursts, func(b burst) float64 { return b.baseline }))
	// The bursts that ride on the busy hours are those that make the peak.
	h.Top = quantile(each(t.bursts, func(b burst) float64 { return b.baseline + b.share*b.rise }), 0.95)
	h.Without = usualPeak + t.size()/t.period

	// The burst stands a quarter into the cycle, so that both its sides show.
	width := int(t.period)/curvePoints + 1
	h.Cycle = Curve{Step: rest.duration(float64(width)), Values: make([]float64, int(math.Round(t.period))/width)}
	var cycles [][]float64
	for _, b := range some(slices.DeleteFunc(slices.Clone(t.bursts), func(b burst) bool { return b.share < 1 }), foldedBeats) {
		cycles = append(cycles, own(int(b.start)-int(t.period/4), width, len(h.Cycle.Values)))
	}
	for i := range h.Cycle.Values {
		h.Cycle.Values[i] = mean(slices.DeleteFunc(each(cycles, func(cycle []float64) float64 { return cycle[i] }), math.IsNaN))
	}
	return h
}

// everyNth returns the train of a train's first beat and every nth after it.
func (t train) everyNth(n int) train {
	if n == 1 {
		return t
	}
	longest := slices.MaxFunc(t.runs, func(a, b []beat) int { return len(a) - len(b) })
	var run []beat
	for i := 0; i < len(longest); i += n {
		run = append(run, longest[i])
	}
	t.bursts = slices.DeleteFunc(t.bursts, func(b burst) bool {
		return !slices.ContainsFunc(run, func(own beat) bool { return math.Abs(own.at-b.start) < t.period/2 })
	})
	t.runs, t.period = [][]beat{run}, t.period*float64(n)
	return t
}

// size returns the load of a typical burst.
func (t train) size() float64 {
	return median(each(t.bursts, func(b burst) float64 { return b.share * b.size }))
}

func sortHerds(herds []Herd) {
	slices.SortStableFunc(herds, func(a, b Herd) int { return cmp.Compare(b.Rise, a.Rise) })
}

// overview measures the load as a whole.
func (l load) overview() Result {
	tick, peak := l.top(span{0, l.ticks})
	return Result{
		From: l.start, To: l.time(float64(l.ticks)), Step: l.step, Load: l.curve(),
		Mean: l.bins(0, l.ticks, 1)[0], Peak: peak, PeakAt: l.time(float64(tick)),
		// Any stretch of four periods holds four bursts, which most herds need.
		Periods: Periods{2 * l.step, min(l.duration(float64(l.ticks/4)), maxPeriod)},
	}
}
