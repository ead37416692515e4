package calendar_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/calendar"
)

// peakOfDay counts the runs of jobs that start every day, minute by minute.
func peakOfDay(t *testing.T, jobs []job) int {
	running := make([]int, minutesADay)
	for _, j := range jobs {
		for _, start := range j.times(t).Times() {
			for m := range int(j.busy / time.Minute) {
				running[(start+m)%minutesADay]++
			}
		}
	}
	return slices.Max(running)
}

// Whole days are cut into jobs, so the best peak is the number of days, and leaves
// not a minute to spare.
func TestJobsOfMixedLengthFitExactly(t *testing.T) {
	missed := 0
	for seed := range uint64(20) {
		r := rand.New(rand.NewPCG(seed, 3))
		var jobs []job
		best := 2 + r.IntN(5)
		for range best {
			cuts := slices.Concat(r.Perm(minutesADay)[:2+r.IntN(6)], []int{minutesADay})
			slices.Sort(cuts)
			last := 0
			for _, cut := range cuts {
				if cut > last {
					jobs = append(jobs, job{schedule: "0 0 * * *", busy: time.Duration(cut-last) * time.Minute})
				}
				last = cut
			}
		}
		r.Shuffle(len(jobs), func(i, j int) { jobs[i], jobs[j] = jobs[j], jobs[i] })
		after, _, peak := settings{within: calendar.Longest}.spread(t, jobs)
		if peak != peakOfDay(t, after) || peak > best+1 {
			t.Errorf("seed %d: a peak of %d, counted as %d; the best is %d", seed, peak, peakOfDay(t, after), best)
		}
		missed += peak - best
	}
	if missed > 1 {
		t.Errorf("%d of 20 missed the best peak", missed)
	}
}

func TestLongJobsSeveralTimesADay(t *testing.T) {
	var jobs []job
	for i, minutes := range []time.Duration{330, 330, 240, 240, 150, 150, 150, 150, 60} { // five times six hours
		jobs = append(jobs, job{schedule: fmt.Sprint(5*i, " 5,11,17,23 * * *"), busy: minutes * time.Minute, file: "periodics"})
	}
	s := settings{within: 6 * time.Hour}
	after, _, _ := s.spread(t, jobs)
	if before, floor, peak := peakOfDay(t, jobs), s.calendar(t, jobs).Floor(), peakOfDay(t, after); before != 9 || floor != 5 || peak != 5 {
		t.Errorf("from %d to %d; floor %d", before, peak, floor)
	}
}

func TestANightOfBackups(t *testing.T) {
	var jobs []job
	for i := range 26 {
		jobs = append(jobs, job{schedule: fmt.Sprint(2*i, " 23 * * *"), zone: "Europe/London", busy: 30 * time.Minute, file: "backups"})
	}
	s := settings{within: time.Hour, between: calendar.Span{From: 21 * 60, Length: 8 * 60}}
	after, _, peak := s.spread(t, jobs)
	if floor := s.calendar(t, jobs).Floor(); floor != 2 || peak != 2 || peakOfDay(t, after) != 2 {
		t.Errorf("a peak of %d; floor %d", peak, floor)
	}
	for _, j := range after {
		if hour := j.times(t).Hours()[0]; hour == 1 || 5 <= hour && hour < 21 {
			t.Errorf("%q is outside the night, or in the hour that summer time skips", j.schedule)
		}
	}
	if _, delays, _ := s.spread(t, after); moved(delays) > 0 {
		t.Errorf("a second spread moved %d", moved(delays))
	}
}
