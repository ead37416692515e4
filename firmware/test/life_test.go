// Package test checks that stagger.h decides as package sleep does. It has a
// folder of its own so that firmware builds leave it out.
package test

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"time"
	_ "time/tzdata" // the tests must not depend on the machine's zone files

	"github.com/stagger/stagger/sleep"
)

const day = 24 * time.Hour

// A zone is known to Go by its name, and to C by its rule.
type zone struct {
	location *time.Location
	rule     string
}

func newZone(name, rule string) zone {
	location, err := time.LoadLocation(name)
	if err != nil {
		panic(err)
	}
	return zone{location, rule}
}

var (
	berlin = newZone("Europe/Berlin", "CET-1CEST,M3.5.0,M10.5.0/3")
	zones  = []zone{
		berlin,
		newZone("America/New_York", "EST5EDT,M3.2.0,M11.1.0"),
		newZone("America/Santiago", "<-04>4<-03>,M9.1.6/24,M4.1.6/24"),
		newZone("Australia/Lord_Howe", "<+1030>-10:30<+11>-11,M10.1.0,M4.1.0"),
		newZone("Asia/Kolkata", "IST-5:30"),
	}
)

// An input is what firmware tells the planner during one wake. Times are in
// milliseconds.
type input struct {
	PowerCut, Damage      int64 // damage is the bits to flip in the state's nap
	Awake, Wall           int64
	Failed                int64 // a bit for each task from -1 on
	Fetched               int64 // likewise
	Told, RetryAfter      int64 // the task that the server told to wait, and for how many seconds
	WakeIn                int64 // negative for none
	AwakeAtEnd, WallAtEnd int64
}

// A decision is what the planner makes of an input.
type decision struct {
	Faults                                                    int64 // a bit for the settings as a whole, then one for each task
	ColdBoot, Requested, Due, Open, NextWake, Sleep, Checksum int64
}

// A life is one device's settings, and its wakes as package sleep planned them.
type life struct {
	config    sleep.Config
	zone      zone
	stored    sleep.State // before the first wake
	inputs    []input
	decisions []decision
}

func flag(on bool) int64 {
	if on {
		return 1
	}
	return 0
}

func clock(awake, wall int64) sleep.Clock {
	return sleep.Clock{Awake: time.Duration(awake) * time.Millisecond, Wall: time.UnixMilli(wall)}
}

func (l *life) faults() int64 {
	if len(l.decisions) > 0 {
		return l.decisions[0].Faults
	}
	faults := flag(l.config.Check() != nil)
	for task := range sleep.MaxTasks {
		faults |= flag(l.config.CheckTask(task) != nil) << (task + 1)
	}
	return faults
}

func (l *life) wake(planner *sleep.Planner, state *sleep.State, in input) decision {
	if in.PowerCut != 0 {
		*state = sleep.State{}
	}
	state[24] ^= byte(in.Damage)
	wake := planner.Wake(state, clock(in.Awake, in.Wall))
	d := decision{Faults: l.faults(), ColdBoot: flag(wake.ColdBoot()), Requested: flag(wake.Requested())}
	for task := range sleep.MaxTasks {
		d.Due |= flag(wake.Due(task)) << task
		d.Open |= flag(wake.Open(task, clock(in.AwakeAtEnd, in.WallAtEnd))) << task
		if in.Fetched>>(task+1)&1 != 0 {
			wake.Fetched(task)
		}
		if in.Failed>>(task+1)&1 != 0 {
			wake.Failed(task)
		}
	}
	wake.RetryAfter(int(in.Told), time.Duration(in.RetryAfter)*time.Second)
	d.NextWake = wake.NextWake(clock(in.Awake, in.Wall)).Milliseconds()
	if in.WakeIn >= 0 {
		wake.WakeIn(time.Duration(in.WakeIn) * time.Millisecond)
	}
	d.Sleep = wake.Sleep(clock(in.AwakeAtEnd, in.WallAtEnd)).Milliseconds()
	d.Checksum = int64(binary.LittleEndian.Uint64(state[:]))
	l.inputs, l.decisions = append(l.inputs, in), append(l.decisions, d)
	return d
}

// dice make the draws of one life.
type dice struct{ *rand.Rand }

func (r dice) oneIn(n int) bool { return r.IntN(n) == 0 }

// span returns whole seconds, as often a few as a great many.
func (r dice) span(least, most time.Duration) time.Duration {
	return time.Duration(float64(least) * math.Pow(float64(most/least), r.Float64())).Truncate(time.Second)
}

// sometimes returns a span once in n times, and otherwise 0.
func (r dice) sometimes(n int, least, most time.Duration) time.Duration {
	return time.Duration(flag(r.oneIn(n))) * r.span(least, most)
}

func (r dice) timeOfDay() time.Duration {
	if r.oneIn(3) { // when clocks change
		return time.Duration(r.IntN(15)) * 15 * time.Minute
	}
	return time.Duration(r.IntN(49)+r.IntN(100)/99) * 30 * time.Minute
}

func (r dice) week() (usual sleep.Hours, on []sleep.DayHours) {
	if r.oneIn(2) {
		usual = sleep.Hours{From: r.timeOfDay(), To: r.timeOfDay()}
	}
	for len(on) < sleep.MaxDayHours && r.oneIn(3) {
		choices := []sleep.DayHours{{}, {To: day}, {From: r.timeOfDay(), To: r.timeOfDay()}}
		hours := choices[min(r.IntN(6), 2)]
		hours.Days = sleep.Days(int64(1+r.IntN(128)) * flag(!r.oneIn(10)))
		on = append(on, hours)
	}
	return usual, on
}

// config returns settings, some of them wrong.
func (r dice) config() sleep.Config {
	c := sleep.Config{
		MAC: r.Uint64() >> 16 * uint64(flag(!r.oneIn(500))), FetchAtBoot: r.oneIn(5),
		Window: r.sometimes(2, time.Second, 4*time.Hour), Backoff: r.sometimes(3, time.Second, 400*day),
		Together: r.sometimes(4, time.Second, 10*time.Minute),
		MinSleep: r.sometimes(4, time.Second, time.Minute), MaxSleep: r.sometimes(4, 30*time.Second, day),
	}
	c.Quiet, c.QuietOn = r.week()
	for range 1 + r.IntN(1+r.IntN(sleep.MaxTasks)) {
		task := sleep.Task{Window: r.sometimes(4, time.Second, 2*day), AtBoot: r.oneIn(4)}
		if task.Daily = r.oneIn(4); task.Daily {
			task.At = r.timeOfDay()
		} else {
			task.Interval = r.span(20*time.Second, 2*day) + r.sometimes(20, day, 400*day)
			task.Active, task.ActiveOn = r.week()
		}
		switch r.IntN(40) {
		case 0, 1, 2:
			task = sleep.Task{}
		case 3:
			task.Interval = 0
		case 4:
			task.Daily = !task.Daily
		}
		c.Tasks = append(c.Tasks, task)
	}
	return c
}

// live plays wakes from start until enough says so. The device meets power
// cuts, damage, outages, buttons, servers that say to wait, steps of its wall clock, and a sleep clock
// that is up to 10 % off.
func (l *life) live(r dice, start time.Time, enough func(elapsed time.Duration) bool) {
	l.config.Zone = l.zone.location
	planner, _ := sleep.New(l.config)
	var (
		state             sleep.State
		now               = start.UnixMilli()
		wallError         = -now // the clock starts at 1970
		slowBy            = []float64{0, 0.01, 0.1}[r.IntN(3)] * (2*r.Float64() - 1)
		wallOnSleepClock  = r.oneIn(2)
		answersNTP, fails = []int{1, 2, 3, 15}[r.IntN(4)], int64(0)
	)
	for !enough(time.UnixMilli(now).Sub(start)) {
		in := input{PowerCut: flag(r.oneIn(150)), Damage: flag(r.oneIn(500)), Awake: r.Int64N(300), Told: -1, WakeIn: -1}
		if in.PowerCut != 0 {
			wallError = -now
		}
		if r.oneIn(15) {
			fails = r.Int64N(1<<10) * flag(r.oneIn(2))
		}
		if r.oneIn(40) {
			in.WakeIn = r.span(time.Second/2, 45*day).Milliseconds()
		}
		if r.oneIn(20) {
			in.Fetched = r.Int64N(1 << 10)
		}
		if r.oneIn(30) {
			in.Told, in.RetryAfter = r.Int64N(sleep.MaxTasks+1), int64(r.span(time.Second, 45*day).Seconds())-3
		}
		in.Wall, in.Failed, in.AwakeAtEnd = now+in.Awake+wallError, fails, in.Awake+r.Int64N(8000)
		if r.oneIn(answersNTP) {
			wallError = 0
		}
		wallError += r.sometimes(100, time.Second, 100*day).Milliseconds() * (2*r.Int64N(2) - 1)
		in.WallAtEnd = (now + in.AwakeAtEnd + wallError) * flag(!r.oneIn(100))

		nap := l.wake(&planner, &state, in).Sleep
		if r.oneIn(40) { // a button
			nap = r.Int64N(nap)
		}
		late := int64(float64(nap) * slowBy)
		now += in.AwakeAtEnd + nap + late
		wallError -= late * flag(wallOnSleepClock)
	}
}

// randomLife returns a life that begins shortly before the clocks change.
func randomLife(seed uint64, wakes int, zones ...zone) *life {
	r := dice{rand.New(rand.NewPCG(seed, 1))}
	l := &life{config: r.config(), zone: zones[r.IntN(len(zones))]}
	start := time.Date(2026, time.Month(1+r.IntN(12)), 1+r.IntN(28), 0, 0, 0, 0, l.zone.location)
	if _, change := start.ZoneBounds(); !change.IsZero() {
		start = change
	}
	l.live(r, start.Add(-r.span(time.Minute, 9*day)), func(elapsed time.Duration) bool {
		return len(l.inputs) == wakes || elapsed > 3*365*day
	})
	return l
}

// encode writes lives as testdata/replay.h reads them.
func encode(lives []*life) []byte {
	var file []byte
	put := func(numbers ...int64) {
		for _, n := range numbers {
			file = binary.AppendVarint(file, n)
		}
	}
	putSeconds := func(spans ...time.Duration) {
		for _, d := range spans {
			put(int64(d / time.Second))
		}
	}
	putWeek := func(usual sleep.Hours, on []sleep.DayHours) {
		putSeconds(usual.From, usual.To)
		put(int64(len(on)))
		for _, hours := range on {
			put(int64(hours.Days))
			putSeconds(hours.From, hours.To)
		}
	}
	put(int64(len(lives)))
	for _, l := range lives {
		c := l.config
		put(int64(len(l.zone.rule)))
		for _, letter := range l.zone.rule {
			put(int64(letter))
		}
		for shift := 40; shift >= 0; shift -= 8 {
			put(int64(byte(c.MAC >> shift)))
		}
		putSeconds(c.Window, c.Backoff, c.Together, c.MinSleep, c.MaxSleep)
		put(flag(c.FetchAtBoot))
		putWeek(c.Quiet, c.QuietOn)
		put(int64(len(c.Tasks)))
		for _, task := range c.Tasks {
			putSeconds(task.Interval, task.At, task.Window)
			put(flag(task.Daily), flag(task.AtBoot))
			putWeek(task.Active, task.ActiveOn)
		}
		file = append(file, l.stored[:]...)
		put(int64(len(l.inputs)))
		for _, in := range l.inputs {
			put(in.PowerCut, in.Damage, in.Awake, in.Wall, in.Failed, in.Fetched, in.Told, in.RetryAfter, in.WakeIn, in.AwakeAtEnd, in.WallAtEnd)
		}
	}
	return file
}
