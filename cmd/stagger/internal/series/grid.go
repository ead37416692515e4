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

// onGrid puts each sample at the nearest of evenly spaced times, and takes the
// mean of those that meet there. The series are left without names.
func onGrid(all []*Samples) (*traffic.SeriesSet, error) {
	first, last := int64(math.MaxInt64), int64(math.MinInt64)
	var lists [][]int64
	for i, s := range all {
		first, last = min(first, s.points[0].milli), max(last, s.points[len(s.points)-1].milli)
		if i%(len(all)/20+1) == 0 || len(lists) < 3 {
			lists = append(lists, s.times())
		}
	}
	step, _ := Spacing(lists)
	if step == 0 {
		return nil, errors.New("the series have one sample each; export a range of time")
	}
	set := &traffic.SeriesSet{Start: time.UnixMilli(first).UTC(), Step: time.Duration(step) * time.Millisecond}
	place := func(milli int64) int64 { return (milli - first + step/2) / step }
	if length := place(last) + 1; length > 2*maxSamples/int64(len(all)) {
		return nil, fmt.Errorf("%d series from %s to %s in steps of %v are over %d million samples and gaps, the limit; export fewer series or a shorter time",
			len(all), set.Start.Format(time.DateTime), time.UnixMilli(last).UTC().Format(time.DateTime), set.Step, 2*maxSamples/1_000_000)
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
