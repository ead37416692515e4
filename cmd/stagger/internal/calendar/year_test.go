package calendar_test

import (
	"slices"
	"testing"
	"time"
)

// runs returns the minutes in which a job starts, by reading its zone's clock.
// The year begins at minute 0, and the list has a day more at each end.
func runs(t *testing.T, j job) (minutes []int) {
	times := j.times(t)
	dates := map[int64]bool{}
	for date := range times.Dates(yearStart.AddDate(0, 0, -3)) {
		if dates[date.Unix()/86400] = true; date.After(yearStart.AddDate(1, 0, 5)) {
			break
		}
	}
	var fires [minutesADay]bool
	for _, m := range times.Times() {
		fires[m] = true
	}
	const grain = 30 // minutes in which no clock changes
	for from := -minutesADay; from < yearMinutes+minutesADay; from += grain {
		_, offset := yearStart.Add(time.Duration(from) * time.Minute).In(times.Zone()).Zone()
		face := (yearStart.Unix()+int64(offset))/60 + int64(from)
		if !dates[face/minutesADay] {
			continue
		}
		for i, fire := range fires[face%minutesADay:][:grain] {
			if fire {
				minutes = append(minutes, from+i)
			}
		}
	}
	return minutes
}

// inYear returns the runs that fall in the year once they are delayed.
func inYear(runs []int, delay int) (delayed []int) {
	for _, run := range runs {
		if run += delay; 0 <= run && run < yearMinutes {
			delayed = append(delayed, run)
		}
	}
	return delayed
}

// A year is the jobs that run in each minute, counted one run at a time.
type year struct {
	running []int16
	busy    int
}

func (y year) each(runs []int, delay int, do func(running *int16)) {
	for _, run := range runs {
		for m := max(run+delay, 0); m < min(run+delay+y.busy, yearMinutes); m++ {
			do(&y.running[m])
		}
	}
}

func (y year) add(runs []int, delay int, n int16) {
	y.each(runs, delay, func(running *int16) { *running += n })
}

func (y year) highest(runs []int, delay int) (n int) {
	y.each(runs, delay, func(running *int16) { n = max(n, int(*running)) })
	return n
}

func (y year) highestIfMoved(runs []int, from, to int) int {
	y.add(runs, from, -1)
	y.add(runs, to, 1)
	defer y.add(runs, from, 1)
	defer y.add(runs, to, -1)
	return y.highest(runs, to)
}

// brokenRule checks one move against the rules that need no other job.
func brokenRule(t *testing.T, s settings, before, after job, old []int, delay int) string {
	switch was, is := before.times(t), after.times(t); {
	case before.pinned || delay < 0 || time.Duration(delay)*time.Minute >= s.within:
		return "it is pinned, or outside the window"
	case !slices.Equal(inYear(runs(t, after), 0), inYear(old, delay)): // also if a run enters or leaves a clock change
		return "its runs are not the old ones, delayed"
	case was.DatesKey() != is.DatesKey() || len(was.Times()) == 1 && is.Times()[0] != was.Times()[0]+delay:
		return "it left its days"
	}
	return ""
}

func TestRulesHoldForAYear(t *testing.T) {
	total, alone := 0, 0
	for seed := range uint64(30) {
		_, s, jobs := randomCase(seed)
		after, delays, spreadPeak := s.spread(t, jobs)
		total += moved(delays)
		busy := max(int(s.busy/time.Minute), 1)
		written, spread := year{make([]int16, yearMinutes), busy}, year{make([]int16, yearMinutes), busy}
		old := make([][]int, len(jobs))
		for i := range jobs {
			old[i] = runs(t, jobs[i])
			written.add(old[i], 0, 1)
			spread.add(old[i], delays[i], 1)
		}
		c := s.calendar(t, jobs)
		peak, at := c.Peak()
		if want := slices.Max(written.running); peak != int(want) || int(at.Sub(yearStart)/time.Minute) != slices.Index(written.running, want) {
			t.Errorf("seed %d: peak %d at %v, want %d", seed, peak, at, want)
		}
		if want := int(slices.Max(spread.running)); spreadPeak != want || c.Floor() > want || moved(delays) > 0 && want >= peak {
			t.Errorf("seed %d: from %d to %d, and counted %d; floor %d", seed, peak, spreadPeak, want, c.Floor())
		}
		for i, delay := range delays {
			if delay == 0 {
				continue
			}
			fail := func(why string) { t.Errorf("seed %d: %v became %q: %s", seed, jobs[i], after[i].schedule, why) }
			if why := brokenRule(t, s, jobs[i], after[i], old[i], delay); why != "" {
				fail(why)
			}
			if written.highest(old[i], 0) < 2 {
				alone++ // it must have made way: the check of a delay of 0 below shows that
			}
			if passes(t, jobs, delays, i, delay) {
				fail("it is out of order")
			}
			if slices.ContainsFunc([]int{0, delay / 2, delay - 1}, func(shorter int) bool {
				return s.busy > 0 && spread.highestIfMoved(old[i], delay, shorter) <= spreadPeak && !passes(t, jobs, delays, i, shorter)
			}) {
				fail("a shorter delay would do")
			}
		}
	}
	if total < 100 || alone > total/20 {
		t.Errorf("of %d jobs that moved, %d were in no pile-up", total, alone)
	}
}

// passes reports whether job i, at a delay, is level with or on the other side of
// a daily job of its file. It compares times of day in summer and in winter.
func passes(t *testing.T, jobs []job, delays []int, i, delay int) bool {
	a := jobs[i].times(t)
	for k, other := range jobs {
		b := other.times(t)
		if k == i || other.file == "" || other.file != jobs[i].file || len(a.Times()) > 1 || len(b.Times()) > 1 {
			continue
		}
		for day := range 366 {
			_, offsetA := yearStart.AddDate(0, 0, day).In(a.Zone()).Zone()
			_, offsetB := yearStart.AddDate(0, 0, day).In(b.Zone()).Zone()
			ahead := (b.Times()[0] - a.Times()[0] + (offsetA-offsetB)/60 + 3*minutesADay) % minutesADay
			if now := ahead + delays[k] - delay; ahead > 0 && (now <= 0 || now >= minutesADay) {
				return true
			}
		}
	}
	return false
}
