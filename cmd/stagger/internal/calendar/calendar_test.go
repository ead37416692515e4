package calendar_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata" // the tests must not depend on the machine's zone files

	"github.com/stagger/stagger/cmd/stagger/internal/calendar"
	"github.com/stagger/stagger/cmd/stagger/internal/cronexpr"
)

var (
	now       = time.Date(2027, 6, 14, 9, 30, 0, 0, time.UTC)
	yearStart = time.Date(2027, 6, 15, 0, 0, 0, 0, time.UTC)
)

const (
	minutesADay = 24 * 60
	yearMinutes = 366 * minutesADay
)

// A job is a schedule as a user writes it. Without a file it has one of its own.
type job struct {
	schedule, zone, file string
	pinned               bool
	busy                 time.Duration // if not that of the settings
	uncounted            bool
}

var zones = map[string]*time.Location{}

func (j job) times(t testing.TB) *cronexpr.Expr {
	t.Helper()
	if zones[j.zone] == nil {
		zones[j.zone], _ = time.LoadLocation(j.zone)
	}
	times, err := cronexpr.Parse(j.schedule, zones[j.zone], 0)
	if err != nil {
		t.Fatalf("%q: %v", j.schedule, err)
	}
	return times
}

type settings struct {
	busy, within time.Duration
	between      calendar.Span
	freedom      calendar.Freedom
	avoidsHour   bool
}

var usual = settings{busy: time.Minute, within: time.Hour}

func (s settings) calendar(t testing.TB, jobs []job) *calendar.Calendar {
	var all []calendar.Job
	for i, j := range jobs {
		if j.file == "" {
			j.file = fmt.Sprint(i)
		}
		all = append(all, calendar.Job{Times: j.times(t), Busy: cmp.Or(j.busy, s.busy), File: j.file, Place: i, Freedom: s.freedom, AvoidsHour: s.avoidsHour, Uncounted: j.uncounted})
		if j.pinned {
			all[i].Freedom = calendar.Pinned
		}
	}
	return calendar.New(all, now, calendar.Limits{Within: s.within, Between: s.between})
}

// spread returns the jobs as they would be rewritten, their delays and their peak.
func (s settings) spread(t testing.TB, jobs []job) (after []job, delays []int, peak int) {
	spread, delays := s.calendar(t, jobs).Spread()
	after = slices.Clone(jobs)
	for i, delay := range delays {
		if delay != 0 {
			after[i].schedule = jobs[i].times(t).Delayed(delay).String()
		}
	}
	peak, _ = spread.Peak()
	return after, delays, peak
}

func moved(delays []int) (n int) {
	for _, delay := range delays {
		n += min(delay*delay, 1)
	}
	return n
}

func copies(n int, schedule string) []job {
	return slices.Repeat([]job{{schedule: schedule, file: "crontab"}}, n)
}

func TestHerdsReachTheFloor(t *testing.T) {
	for name, c := range map[string]struct {
		settings
		jobs                 []job
		before, after, moved int
	}{
		"hourly":                  {usual, copies(300, "0 * * * *"), 300, 5, 295},
		"hourly, late":            {usual, copies(300, "59 * * * *"), 300, 5, 295},
		"nightly, over the hour":  {usual, copies(300, "30 4 * * *"), 300, 5, 295},
		"just before midnight":    {usual, copies(50, "55 23 * * *"), 50, 10, 40},
		"a short window":          {settings{busy: time.Minute, within: 10 * time.Minute}, copies(300, "@hourly"), 300, 30, 270},
		"long runs":               {settings{busy: 45 * time.Minute, within: time.Hour}, copies(10, "@daily"), 10, 5, 5},
		"days that never meet":    {usual, slices.Concat(copies(1, "0 3 * * mon"), copies(1, "0 3 * * tue")), 1, 1, 0},
		"every minute":            {usual, copies(4, "* * * * *"), 4, 4, 0},
		"a run overlaps the next": {settings{busy: 10 * time.Minute, within: time.Hour}, copies(1, "*/5 * * * *"), 2, 2, 0},
		"a mix": {usual, slices.Concat(copies(120, "0 * * * *"), copies(20, "*/5 * * * *"), copies(40, "*/15 * * * *"),
			copies(80, "0 0 * * *"), copies(40, "0 */6 * * *")), 300, 11, 289},
	} {
		t.Run(name, func(t *testing.T) {
			written := c.calendar(t, c.jobs)
			before, _ := written.Peak()
			after, delays, peak := c.spread(t, c.jobs)
			if before != c.before || peak != c.after || written.Floor() != c.after || moved(delays) != c.moved {
				t.Errorf("peak %d, then %d; floor %d; %d moved", before, peak, written.Floor(), moved(delays))
			}
			if _, delays, _ := c.spread(t, after); moved(delays) > 0 {
				t.Errorf("a second spread moved %d", moved(delays))
			}
		})
	}
}

func TestDelays(t *testing.T) {
	berlin := func(schedule string, pinned bool) job {
		return job{schedule: schedule, zone: "Europe/Berlin", pinned: pinned}
	}
	for name, c := range map[string]struct {
		jobs []job
		want string
	}{
		"a pin":                       {[]job{{schedule: "@daily"}, {schedule: "@daily", pinned: true}}, "[1 0]"},
		"a later job in the file":     {slices.Concat(copies(4, "0 3 * * *"), copies(1, "2 3 * * *")), "[0 1 2 3 2]"},
		"a later job in another file": {append(copies(3, "0 3 * * *"), job{schedule: "2 3 * * *"}), "[0 1 3 0]"},
		"two pile-ups keep in order":  {slices.Concat(copies(2, "1 3 * * *"), copies(3, "0 3 * * *")), "[2 3 0 1 2]"},
		"not into the skipped hour":   {[]job{berlin("59 1 * * *", false), berlin("59 1 * * *", false)}, "[0 0]"},
		"within the skipped hour":     {[]job{berlin("0 2 * * *", false), berlin("0 2 * * *", false)}, "[0 1]"},
		"zones that meet in winter":   {[]job{berlin("0 5 * * *", true), {schedule: "0 4 * * *"}}, "[0 1]"},
		"past jobs that do not count": {append(copies(3, "0 3 * * *"), job{schedule: "1,2 * * * *", uncounted: true}), "[0 3 4 0]"},
		"onto one, if it must":        {append(copies(3, "0 3 * * *"), job{schedule: "* * * * *", uncounted: true}), "[0 1 2 0]"},
		"never above the peak of all": {slices.Concat(copies(2, "58 23 * * *"), slices.Repeat([]job{{schedule: "59 23 * * *", uncounted: true}}, 2)), "[0 0 0 0]"},
		"nor past one in its file":    {append(copies(3, "0 3 * * *"), job{schedule: "2 3 * * *", file: "crontab", uncounted: true}), "[0 0 1 0]"},
		"a rare job makes way": {slices.Concat(copies(3, "*/5 * * * *"), copies(1, "1 1 * * *"), copies(1, "2 2 * * *"),
			copies(1, "2 3 * * *"), copies(1, "4 4 * * *"), copies(1, "4 5 * * *")), "[0 1 3 1 0 0 0 0]"},
	} {
		_, delays, _ := usual.spread(t, c.jobs)
		for first, i := 0, 1; i <= len(delays); i++ { // which of several equal jobs gets which does not matter
			if i == len(delays) || c.jobs[i] != c.jobs[first] {
				slices.Sort(delays[first:i])
				first = i
			}
		}
		if fmt.Sprint(delays) != c.want {
			t.Errorf("%s: delays %v, want %s", name, delays, c.want)
		}
	}
}

func TestFloorSeesAFullHourAwayFromThePeak(t *testing.T) {
	jobs := slices.Concat(copies(5, "0 3 * * *"), copies(3, "* 12 * * 1-5"), copies(1, "*/2 12 * * 1-5"))
	if floor := usual.calendar(t, jobs).Floor(); floor != 4 {
		t.Errorf("floor %d, want 4", floor)
	}
}

func TestPileUpsAreListedOnce(t *testing.T) {
	c := usual.calendar(t, slices.Concat(copies(3, "0 * * * *"), copies(1, "0 9 1 * *"), copies(2, "30 4 * * sun"), copies(1, "7 7 * * *")))
	var got []string
	for _, pile := range c.PileUps(5) {
		got = append(got, fmt.Sprint(pile.At.Format("Jan 2 15:04 "), pile.Running, pile.Jobs))
	}
	if want := "Jul 1 09:00 4 [0 1 2 3]; Jun 20 04:30 2 [4 5]"; strings.Join(got, "; ") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func randomJob(r *rand.Rand, zones []string) job {
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	minute := pick("0", "0", "0", "0", "30", "15", "59", fmt.Sprint(r.IntN(60)))
	hour := pick("0", "1", "2", "3", "4", "23", fmt.Sprint(r.IntN(24)))
	switch r.IntN(10) {
	case 0:
		minute, hour = pick("*/5", "*/15", "*/20", "0,30", "*/7", "10-40/10", "0,5,45"), pick("*", "*", "9-17", hour)
	case 1, 2:
		hour = "*"
	case 3:
		hour = pick("*/6", "*/2", "4,16", "8-18")
	}
	days := pick("* * *", "* * *", "* * *", "* * *", "* * 1-5", "* * 0", "1 * *", "L * *", "1,15 * mon", "1 1,7 *")
	return job{minute + " " + hour + " " + days, pick(zones...), pick("a", "b", "c", ""), r.IntN(15) == 0, 0, false}
}

func randomCase(seed uint64) (*rand.Rand, settings, []job) {
	r := rand.New(rand.NewPCG(seed, 17))
	s := settings{
		busy:   []time.Duration{0, 0, 1, 5, 12}[r.IntN(5)] * time.Minute,
		within: []time.Duration{60, 60, 60, 10, 180}[r.IntN(5)] * time.Minute,
	}
	zones := [][]string{{"UTC"}, {"Europe/Berlin"}, {"UTC", "Europe/London", "America/New_York"}, {"Australia/Lord_Howe", "Asia/Kolkata", "America/Havana"}}[r.IntN(4)]
	jobs := make([]job, 2+r.IntN(40))
	for i := range jobs {
		jobs[i] = randomJob(r, zones)
	}
	return r, s, jobs
}

// Daily jobs that share a file can hardly move, so the others must leave them room.
func TestOneFileSpreadsNearlyAsWellAsMany(t *testing.T) {
	r, s := rand.New(rand.NewPCG(1, 17)), settings{busy: 10 * time.Minute, within: time.Hour}
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	together, apart := make([]job, 2000), make([]job, 2000)
	for i := range together {
		minute := pick("0", "0", "0", "15", "30", fmt.Sprint(r.IntN(60)))
		daily := fmt.Sprint(minute, " ", r.IntN(6), " * * ", pick("*", "0", "1", "2"))
		apart[i].schedule = pick("*/10 * * * *", minute+" * * * *", minute+" */4 * * *", daily, daily)
		together[i] = job{schedule: apart[i].schedule, file: "crontab"}
	}
	_, _, best := s.spread(t, apart)
	if _, _, peak := s.spread(t, together); peak > best+best/50 {
		t.Errorf("a peak of %d in one file, and of %d in many", peak, best)
	}
}

func TestSpreadSettles(t *testing.T) {
	reshuffles := 0
	for seed := range uint64(60) {
		r, s, jobs := randomCase(seed)
		after, _, settled := s.spread(t, jobs)
		if _, delays, _ := s.spread(t, after); moved(delays) > 0 {
			t.Errorf("seed %d: a second spread moved %d", seed, moved(delays))
		}
		added := randomJob(r, []string{jobs[0].zone})
		added.pinned = false
		// The new job can land on one that was in the way of others and had no
		// reason to move. Then many move, to a lower peak than before it came.
		switch _, delays, peak := s.spread(t, slices.Insert(after, r.IntN(len(after)+1), added)); {
		case moved(delays) > 5 && peak >= settled:
			t.Errorf("seed %d: adding %v moved %d", seed, added, moved(delays))
		case moved(delays) > 1:
			reshuffles++
		}
	}
	if reshuffles > 6 {
		t.Errorf("%d of 60 added jobs moved several", reshuffles)
	}
}

func TestUncountedJobsStayAndThePeakOfAllDoesNotRise(t *testing.T) {
	for seed := range uint64(20) {
		r, s, jobs := randomCase(seed)
		before, _ := s.calendar(t, jobs).Peak()
		for i := range jobs {
			jobs[i].uncounted = r.IntN(2) == 0
		}
		after, delays, _ := s.spread(t, jobs)
		if _, delays, _ := s.spread(t, after); moved(delays) > 0 {
			t.Errorf("seed %d: a second spread moved %d", seed, moved(delays))
		}
		for i := range after {
			if after[i].uncounted && delays[i] != 0 {
				t.Errorf("seed %d: %v moved", seed, jobs[i])
			}
			after[i].uncounted = false
		}
		if peak, _ := s.calendar(t, after).Peak(); peak > before {
			t.Errorf("seed %d: the peak of all rose from %d to %d", seed, before, peak)
		}
	}
}

// To spread a pile-up, the jobs at each of the next minutes of its file must give way.
func TestLaterJobsOfAFileGiveWay(t *testing.T) {
	jobs := copies(120, "0 2 * * *")
	for minute := 1; minute < 60; minute++ {
		jobs = append(jobs, copies(3, fmt.Sprint(minute, " 2 * * *"))...)
	}
	_, delays, peak := usual.spread(t, jobs)
	if peak != 3 || passes(t, jobs, delays, 0, delays[0]) {
		t.Errorf("a peak of %d; want 3, and the order kept", peak)
	}
}

func TestFreedoms(t *testing.T) {
	night := calendar.Span{From: 21 * 60, Length: 8 * 60}
	for name, c := range map[string]struct {
		settings
		jobs []job
		want string
	}{
		"room for jobs of unknown length": {settings{within: time.Hour}, copies(4, "0 2 * * *"), "[0 13 26 39]"},
		"less room for many":              {settings{within: 20 * time.Minute}, copies(3, "0 2 * * *"), "[0 9 19]"},
		"off the hour":                    {settings{within: time.Hour, avoidsHour: true}, slices.Concat(copies(1, "0 2 * * *"), copies(1, "30 3 * * *")), "[0 13]"},
		"earlier":                         {settings{busy: time.Minute, within: time.Hour, freedom: calendar.Earlier}, copies(3, "@daily"), "[-2 -1 0]"},
		"earlier, but on its day":         {settings{busy: time.Minute, within: time.Hour, freedom: calendar.Earlier}, copies(2, "@weekly"), "[0 0]"},
		"past midnight":                   {settings{busy: 3 * time.Hour, within: time.Hour, between: night}, copies(3, "0 22 * * *"), "[0 180 360]"},
		"a weekly job keeps its day":      {settings{busy: 3 * time.Hour, within: time.Hour, between: night}, copies(2, "0 22 * * mon"), "[0 0]"},
		"never later":                     {settings{busy: time.Hour, within: time.Hour, between: night, freedom: calendar.EarlierInSpan}, copies(2, "0 23 * * *"), "[-60 0]"},
		"over the hour of summer time": {settings{busy: time.Hour, within: time.Hour, between: calendar.Span{From: 60, Length: 240}},
			slices.Repeat([]job{{schedule: "0 1 * * *", zone: "Europe/Berlin"}}, 2), "[0 120]"},
	} {
		_, delays, _ := c.spread(t, c.jobs)
		if slices.Sort(delays); fmt.Sprint(delays) != c.want {
			t.Errorf("%s: delays %v, want %s", name, delays, c.want)
		}
	}
}
