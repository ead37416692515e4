package series

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/traffic"
)

// Spacing returns the usual step between the times of each list, in
// milliseconds, and whether enough of the gaps are that long to call them
// evenly spaced. Requests at random times make under half of theirs so, at any
// rate and precision.
func Spacing(lists [][]int64) (step int64, even bool) {
	var gaps []int64
	for _, times := range lists {
		slices.Sort(times)
		for i := 1; i < len(times); i++ {
			gaps = append(gaps, times[i]-times[i-1])
		}
	}
	slices.Sort(gaps)
	repeats, _ := slices.BinarySearch(gaps, 1)
	if repeats == len(gaps) {
		return 0, false
	}
	// Missing samples lengthen gaps, so the step is in their lower half.
	usual := gaps[repeats+(len(gaps)-repeats)*2/5]
	from, _ := slices.BinarySearch(gaps, usual-usual/5)
	to, _ := slices.BinarySearch(gaps, usual+usual/5+1)
	var sum int64
	for _, gap := range gaps[from:to] {
		sum += gap
	}
	step = sum / int64(to-from)
	// Scrapes come a little early or late, on a step of whole seconds.
	if whole := (step + 500) / 1000 * 1000; max(whole-step, step-whole) < step/50 {
		step = whole
	}
	return step, to-from >= 3 && 5*(to-from) >= 3*len(gaps)
}

// stepOf returns the series' step in milliseconds, going by about twenty of them.
func stepOf(all []*Samples) (int64, error) {
	var lists [][]int64
	for i, s := range all {
		if i%(len(all)/20+1) == 0 || len(lists) < 3 {
			lists = append(lists, s.times())
		}
	}
	step, _ := Spacing(lists)
	if step == 0 {
		return 0, errors.New("the series have one sample each; export a range of time")
	}
	return step, nil
}

func span(all []*Samples) (first, last int64) {
	first, last = math.MaxInt64, math.MinInt64
	for _, s := range all {
		first, last = min(first, s.points[0].milli), max(last, s.points[len(s.points)-1].milli)
	}
	return first, last
}

// stretches cuts series at each gap that is ten times as long as all their samples
// together. A gap costs as much memory as a sample and misleads the search, so
// each stretch is a graph of its own. It also counts the strays, which are the times
// of stretches too short to show anything.
func stretches(all []*Samples, step int64) (parts [][]*Samples, strays int) {
	const (
		freeSteps   = 10_000 // as many as Prometheus gives in one answer
		fewestTimes = 8      // four cycles of two samples
	)
	isFar := func(gap int64, samples int) bool { return gap/step > max(10*int64(samples), freeSteps) }
	if first, last := span(all); !isFar(last-first, len(all[0].points)) { // as in nearly every export
		return [][]*Samples{all}, 0
	}
	var times []int64
	for _, s := range all {
		times = append(times, s.times()...)
	}
	slices.Sort(times)
	times = slices.Compact(times)
	from := 0
	for to := 1; to <= len(times); to++ {
		if to < len(times) && !isFar(times[to]-times[to-1], len(times)) {
			continue
		}
		if to-from < min(fewestTimes, len(times)/2) {
			strays += to - from
		} else {
			parts = append(parts, between(all, times[from], times[to-1]))
		}
		from = to
	}
	return parts, strays
}

// between returns the part of each series from one time to another, if it has one.
func between(all []*Samples, first, last int64) (parts []*Samples) {
	byTime := func(p point, milli int64) int { return cmp.Compare(p.milli, milli) }
	for _, s := range all {
		from, _ := slices.BinarySearchFunc(s.points, first, byTime)
		to, _ := slices.BinarySearchFunc(s.points, last+1, byTime)
		if from < to {
			parts = append(parts, &Samples{metric: s.metric, labels: s.labels, points: s.points[from:to]})
		}
	}
	return parts
}

func dateTime(milli int64) string { return time.UnixMilli(milli).UTC().Format(time.DateTime) }

// onGrid puts each sample at the nearest of evenly spaced times, and takes the
// mean of those that meet there. The series are left without names.
func onGrid(all []*Samples, step int64) (*traffic.SeriesSet, error) {
	first, last := span(all)
	set := &traffic.SeriesSet{Start: time.UnixMilli(first).UTC(), Step: time.Duration(step) * time.Millisecond}
	place := func(milli int64) int64 { return (milli - first + step/2) / step }
	if length := place(last) + 1; length > 2*maxSamples/int64(len(all)) {
		return nil, fmt.Errorf("%d series from %s to %s in steps of %v are over %d million samples and gaps, the limit; export fewer series or a shorter time",
			len(all), dateTime(first), dateTime(last), set.Step, 2*maxSamples/1_000_000)
	}
	for _, s := range all {
		values := slices.Repeat([]float64{math.NaN()}, int(place(last)+1))
		met := 0.0
		for _, p := range s.points {
			if v := &values[place(p.milli)]; math.IsNaN(*v) {
				*v, met = p.value, 1
			} else if !math.IsNaN(p.value) {
				met++
				*v += (p.value - *v) / met
			}
		}
		set.Series, s.points = append(set.Series, traffic.Series{Values: values}), nil
	}
	return set, nil
}

func (s *Samples) times() []int64 {
	times := make([]int64, len(s.points))
	for i, p := range s.points {
		times[i] = p.milli
	}
	return times
}
