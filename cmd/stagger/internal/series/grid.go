package series

import (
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

// dropFarSamples keeps the fullest stretch of time, if the whole would be
// nearly all gaps. A gap costs as much memory and time as a sample, so one stray
// time could else cost gigabytes. It returns a warning if it drops any.
func dropFarSamples(all []*Samples, step int64) error {
	const (
		stepsPerSample = 10     // a graph of office hours has four
		freeSteps      = 10_000 // as many as Prometheus gives in one answer
	)
	room := func(samples int) int64 { return step * max(stepsPerSample*int64(samples), freeSteps) }
	first, last := span(all)
	if slices.ContainsFunc(all, func(s *Samples) bool { return last-first <= room(len(s.points)) }) {
		return nil
	}
	var times []int64
	for _, s := range all {
		times = append(times, s.times()...)
	}
	slices.Sort(times)
	times = slices.Compact(times)
	var kept []int64
	for from, to := 0, 0; to < len(times); to++ {
		for times[to]-times[from] > room(len(times)) {
			from++
		}
		if to+1-from >= len(kept) {
			kept = times[from : to+1]
		}
	}
	if len(kept) == len(times) {
		return nil
	}
	first, last = kept[0], kept[len(kept)-1]
	for _, s := range all {
		s.points = slices.DeleteFunc(s.points, func(p point) bool { return p.milli < first || p.milli > last })
	}
	return fmt.Errorf("kept the samples from %s to %s, and left out %d of %d times that lie far from them; analyze those apart",
		dateTime(first), dateTime(last), len(times)-len(kept), len(times))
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
