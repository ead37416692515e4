package test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stagger/stagger/internal/load"
	"github.com/stagger/stagger/internal/realweek"
	"github.com/stagger/stagger/sleep"
)

const weather, departures, update = 0, 1, 2

// A board is a device like an ESP32, whose wall time runs on its sleep clock.
// It records its life, for stagger.h to live again.
type board struct {
	life
	planner sleep.Planner
	state   sleep.State

	now, synced time.Time
	wallError   time.Duration
	slowBy      float64
	asksNTP     func(due *sleep.Wake) bool // at a wake that fetches

	fetches [sleep.MaxTasks][]time.Time
}

// reset returns a board that boots with its clock still set.
func reset(config sleep.Config, at time.Time) *board {
	config.Zone = berlin.location
	b := &board{life: life{config: config, zone: berlin}, now: at, asksNTP: func(*sleep.Wake) bool { return false }}
	b.planner, _ = sleep.New(config)
	return b
}

func (b *board) cutPower() { b.wallError = -time.Duration(b.now.UnixNano()) }

// cycle wakes once, and sleeps until the alarm or until a button is pressed.
func (b *board) cycle(button time.Time) {
	const startUp, fetchTime = 200 * time.Millisecond, 3 * time.Second
	b.now = b.now.Add(startUp) // which Awake does not count
	in := input{Wall: b.now.Add(b.wallError).UnixMilli(), Told: -1, WakeIn: -1}
	wake := b.planner.Wake(&b.state, clock(0, in.Wall))
	for task := range sleep.MaxTasks {
		if wake.Due(task) {
			b.fetches[task] = append(b.fetches[task], b.now)
			in.AwakeAtEnd = fetchTime.Milliseconds()
		}
	}
	if in.AwakeAtEnd > 0 {
		if b.wallError < -365*day || b.asksNTP(&wake) {
			b.wallError, b.synced = 0, b.now
		}
		b.now = b.now.Add(fetchTime)
	}
	in.WallAtEnd = b.now.Add(b.wallError).UnixMilli()

	slept := time.Duration(float64(b.wake(&b.planner, &b.state, in).Sleep) * (1 + b.slowBy) * float64(time.Millisecond))
	if button.After(b.now) {
		slept = min(slept, button.Sub(b.now))
	}
	b.now = b.now.Add(slept)
	b.wallError -= slept - time.Duration(float64(slept)/(1+b.slowBy))
}

func (b *board) runUntil(end time.Time) {
	for b.now.Before(end) {
		b.cycle(time.Time{})
	}
}

func replayOnHost(t *testing.T, lives []*life) {
	t.Helper()
	replay(t, lives, compile(t, "gcc", "replay.c", nil))
}

var monday = time.Date(2026, 6, 8, 0, 0, 0, 0, berlin.location)

// formSettings returns what the settings form of a departure board can give:
// any two times for each pair of fields, a box for weekends, and tasks that
// are switched off or have no interval.
func (r dice) formSettings() sleep.Config {
	hours := func() sleep.Hours {
		from := time.Duration(r.IntN(24*60)) * time.Minute
		return []sleep.Hours{
			{From: from, To: from}, {To: day}, {From: from, To: (from + time.Minute) % day},
			{From: r.timeOfDay() % day, To: r.timeOfDay() % day}, {From: from, To: time.Duration(r.IntN(24*60)) * time.Minute},
		}[min(r.IntN(7), 4)]
	}
	days := sleep.Weekend * sleep.Days(r.IntN(2))
	weekend := func() []sleep.DayHours {
		h := hours()
		return []sleep.DayHours{{Days: days, From: h.From, To: h.To}}
	}
	c := sleep.Config{
		MAC: 1 + r.Uint64N(1<<48-1), Window: r.sometimes(3, time.Minute, time.Hour).Truncate(time.Minute), Quiet: hours(), QuietOn: weekend(),
		Tasks: []sleep.Task{
			weather:    {Interval: time.Duration(r.IntN(25)) * time.Hour},
			departures: {Interval: time.Duration(r.IntN(61)) * time.Minute, Active: hours(), ActiveOn: weekend()},
			update:     {Daily: true, At: time.Duration(r.IntN(25)) * time.Hour},
		},
	}
	for task := range c.Tasks {
		if r.oneIn(5) {
			c.Tasks[task] = sleep.Task{}
		}
	}
	c.MAC *= uint64(flag(!r.oneIn(50)))
	return c
}

// openAt reads the settings as an owner would, without the planner's help.
func openAt(c *sleep.Config, task int, at time.Time) bool {
	hour, minute, _ := at.Clock()
	timeOfDay := time.Duration(hour*60+minute) * time.Minute
	within := func(h sleep.Hours, on []sleep.DayHours) bool {
		if len(on) > 0 && on[0].Days&(1<<at.Weekday()) != 0 {
			h = sleep.Hours{From: on[0].From, To: on[0].To}
		}
		if h.From > h.To {
			return timeOfDay >= h.From || timeOfDay < h.To
		}
		return timeOfDay >= h.From && timeOfDay < h.To
	}
	t := &c.Tasks[task]
	allDay := t.Active == sleep.Hours{} && (len(t.ActiveOn) == 0 || t.ActiveOn[0].Days == 0)
	return !within(c.Quiet, c.QuietOn) && (allDay || within(t.Active, t.ActiveOn))
}

// need returns the most fetches that a task's settings ask for in some days.
func need(c *sleep.Config, task, days int) (fetches int) {
	switch t := c.Tasks[task]; {
	case c.MAC == 0 || t.Interval == 0 && !t.Daily:
		return 0
	case t.Daily:
		return days
	}
	var openFor time.Duration
	for at := monday; at.Before(monday.Add(time.Duration(days) * day)); at = at.Add(time.Minute) {
		if !openAt(c, task, at) {
			openFor = 0
			continue
		}
		if openFor%c.Tasks[task].Interval == 0 {
			fetches++
		}
		openFor += time.Minute
	}
	return fetches
}

func TestNoSettingOfAFormStrandsADevice(t *testing.T) {
	const forms, days = 1000, 8 // a week, and room for the longest offset
	var lives []*life
	var faulty, mostExtra int
	for seed := range uint64(forms) {
		config := dice{rand.New(rand.NewPCG(seed, 3))}.formSettings()
		b := reset(config, monday)
		b.runUntil(monday.Add(days * day))
		extra := len(b.inputs)
		for task := range config.Tasks {
			needed, fetches := need(&config, task, days), b.fetches[task]
			extra -= needed
			if (needed == 0) != (len(fetches) == 0) || len(fetches) > needed {
				t.Fatalf("task %d ran %d times, and needs up to %d: %+v", task, len(fetches), needed, config)
			}
			for _, at := range fetches {
				// A slot in the last second of the hours may be reached just after them.
				if task != update && !openAt(&config, task, at.Add(time.Second)) && !openAt(&config, task, at.Add(-5*time.Second)) {
					t.Fatalf("task %d ran outside its hours, at %v: %+v", task, at, config)
				}
			}
		}
		if extra > 24*days {
			t.Fatalf("%d wakes more than the tasks need: %+v", extra, config)
		}
		mostExtra, faulty = max(mostExtra, extra), faulty+int(b.decisions[0].Faults&1)
		if seed%10 == 0 {
			lives = append(lives, &b.life)
		}
	}
	t.Logf("%d forms, %d with a fault: at most %.1f wakes a day more than the tasks need", forms, faulty, float64(mostExtra)/days)
	replayOnHost(t, lives)
}

func TestClockThatIsCorrectedDailyIsLearned(t *testing.T) {
	config := realweek.Config(0x240AC4000110, berlin.location)
	config.Tasks[departures].ActiveOn, config.QuietOn = nil, nil
	offset := sleep.Offset(config.MAC, sleep.DefaultWindow)
	var lives []*life
	for _, slowBy := range []float64{-0.05, -0.02, -0.01, 0.01, 0.02, 0.05} {
		var worst time.Duration
		for variant := range 24 * 4 {
			bootHour, withUpdate, button := variant/4, variant&1 != 0, variant&2 != 0
			b := reset(config, monday.Add(time.Duration(bootHour)*time.Hour+7*time.Minute))
			b.cutPower()
			b.slowBy = slowBy
			b.asksNTP = func(wake *sleep.Wake) bool {
				if withUpdate {
					return wake.Due(update)
				}
				return b.now.Sub(b.synced) >= day
			}
			for b.now.Before(monday.Add(10 * day)) {
				var press time.Time
				if button { // at 19:00 each day
					press = monday.Add(b.now.Sub(monday).Truncate(day) + 19*time.Hour)
				}
				b.cycle(press)
			}
			for days := 2; days < 10; days++ {
				midnight := monday.AddDate(0, 0, days)
				first, _ := slices.BinarySearchFunc(b.fetches[departures], midnight, time.Time.Compare)
				off := b.fetches[departures][first].Sub(midnight.Add(6*time.Hour + offset))
				if worst = max(worst, off.Abs()); off.Abs() > 3*time.Minute {
					t.Errorf("clock off by %v, boot at %d:07, NTP with the update %v, button %v: off by %v on day %d", slowBy, bootHour, withUpdate, button, off, days+1)
				}
			}
			if bootHour%12 == 0 {
				lives = append(lives, &b.life)
			}
		}
		t.Logf("clock off by %v %%: from the third day, the 06:00 task is at most %v off its slot", 100*slowBy, worst.Round(time.Second))
	}
	replayOnHost(t, lives)
}

func TestFleetThatIsResetAtNightFetchesWithinTheWindow(t *testing.T) {
	const devices, startUp = 1000, time.Second
	night := monday.Add(23 * time.Hour)
	fetches := load.NewSeries(2 * time.Minute)
	var lives []*life
	for i := range uint64(devices) {
		config := realweek.Config(0x240AC4000000+4*i, berlin.location)
		config.Tasks[weather].AtBoot = true
		b := reset(config, night)
		b.runUntil(night.Add(6 * time.Hour))
		if got := b.fetches[weather]; len(got) != 1 || got[0].Sub(night) > sleep.DefaultWindow+startUp || len(b.fetches[update]) != 1 {
			t.Fatalf("device %d fetched at %v", i, b.fetches)
		}
		fetches.Add(b.fetches[weather][0].Sub(night))
		lives = append(lives, &b.life)
	}
	peak, _ := fetches.Peak()
	if t.Logf("a peak of %d a second", peak); peak > 20 {
		t.Error("want at most 20")
	}
	replayOnHost(t, lives)
}
