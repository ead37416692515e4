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

// A slot is a part of the day, in minutes.
type slot struct{ from, length int }

// cutDays cuts whole days into slots, and returns them in the order of their starts.
func cutDays(r *rand.Rand, days int) (slots []slot) {
	for range days {
		cuts := slices.Concat(r.Perm(minutesADay)[:2+r.IntN(6)], []int{minutesADay})
		slices.Sort(cuts)
		last := 0
		for _, cut := range cuts {
			if cut > last {
				slots = append(slots, slot{last, cut - last})
			}
			last = cut
		}
	}
	slices.SortFunc(slots, func(a, b slot) int { return a.from - b.from })
	return slots
}

// Whole days are cut into jobs, so the best peak is the number of days, and leaves
// not a minute to spare. The jobs of the one file are written before their slots, and
// in the same order, since a spread may not change it.
func TestJobsOfMixedLengthFitExactly(t *testing.T) {
	for _, c := range []struct {
		within time.Duration
		early  func(*rand.Rand) int // by how many minutes a job is written before its slot
	}{
		{calendar.Longest, func(*rand.Rand) int { return minutesADay }},
		{time.Hour, func(r *rand.Rand) int { return r.IntN(60) }},
	} {
		missed := 0
		for seed := range uint64(20) {
			r := rand.New(rand.NewPCG(seed, 3))
			var jobs []job
			best, written, last := 2+r.IntN(5), 0, 0
			for _, s := range cutDays(r, best) {
				if early := c.early(r); s.from > last {
					written, last = max(written, s.from-early), s.from
				}
				jobs = append(jobs, job{schedule: fmt.Sprint(written%60, written/60, " * * *"), busy: time.Duration(s.length) * time.Minute, file: "crontab"})
			}
			r.Shuffle(len(jobs), func(i, j int) { jobs[i], jobs[j] = jobs[j], jobs[i] })
			after, _, peak := settings{within: c.within}.spread(t, jobs)
			if peak != peakOfDay(t, after) || peak > best+1 {
				t.Errorf("within %v, seed %d: a peak of %d, counted as %d; the best is %d", c.within, seed, peak, peakOfDay(t, after), best)
			}
			missed += peak - best
		}
		if missed > 1 {
			t.Errorf("within %v, %d of 20 missed the best peak", c.within, missed)
		}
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
