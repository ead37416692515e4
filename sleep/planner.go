package sleep

import (
	"cmp"
	"errors"
	"fmt"
	"time"
)

const (
	// MaxTasks is how many tasks a [State] has room for.
	MaxTasks = 8

	// MaxDayHours is the longest that a list of [DayHours] may be.
	MaxDayHours = 7

	// MinSleep is the shortest sleep that any planner asks for. Some chips take
	// a sleep of zero to mean for ever.
	MinSleep = time.Millisecond

	// MinInterval is the shortest interval, window or backoff.
	MinInterval = time.Second

	// MaxInterval is the longest.
	MaxInterval = 366 * day

	// DefaultWindow is the window of a [Config] that sets none.
	DefaultWindow = time.Minute

	// defaultBackoff holds the first retries back until the default window has
	// passed, so that they do not pile on top of the fleet's first tries.
	defaultBackoff = DefaultWindow

	// onTime is how far ahead a moment may lie and still count as reached.
	onTime = time.Second

	// idleSleep is the sleep of a device with no task that can run. It spares
	// the battery, and fits a timer that counts microseconds in 32 bits.
	idleSleep = 70 * time.Minute

	day = 24 * time.Hour
)

// A Config describes one device. MAC and Tasks are required.
type Config struct {
	// MAC is the device's address, first byte highest: 24:0a:c4:00:01:10 is
	// 0x240AC4000110.
	MAC uint64

	// Tasks are what the device wakes for. A [Wake] knows each by its index.
	Tasks []Task

	// Window is the span over which the fleet is spread. Zero means a minute.
	Window time.Duration

	// Formula finds the device's offset in the window. Nil means [Offset];
	// [Modulo] predicts existing firmware.
	Formula func(mac uint64, window time.Duration) time.Duration

	// FetchAtBoot makes every task due at a cold boot, whatever the hour, and
	// adds the offset to the first interval instead. After a power cut that one
	// fetch is a herd, so prefer [Task.AtBoot].
	FetchAtBoot bool

	// Quiet is when only daily tasks run.
	Quiet Hours

	// QuietOn replaces Quiet on the days that it names.
	QuietOn []DayHours

	// Zone is the time zone of all hours and of daily tasks.
	Zone *time.Location

	// Backoff is the least wait after a failed fetch. It doubles with each
	// failure in a row. Zero means a minute.
	Backoff time.Duration

	// Together lets a task run early by up to this much, to share another's
	// wake. Its later slots stay where they were. Zero means a second.
	Together time.Duration

	// MinSleep is the shortest sleep that the chip allows. A task that is due
	// sooner runs late. Zero means the constant [MinSleep].
	MinSleep time.Duration

	// MaxSleep is the longest. A longer wait is broken by wakes at which nothing
	// is due. Zero means no limit.
	MaxSleep time.Duration
}

// A Task is one thing that a device fetches, either at an interval or daily.
// The zero Task is off, and keeps its index.
type Task struct {
	Interval time.Duration

	// Active is when the task runs, and ActiveOn replaces it on the days that
	// it names. A task with neither runs all day. One with only ActiveOn does
	// not run on the other days.
	Active   Hours
	ActiveOn []DayHours

	// Daily makes the task run once a day, quiet or not, when the local clock
	// reads At plus the offset. A daily task has no Interval or active hours.
	Daily bool
	At    time.Duration

	// Window replaces that of the Config for this task. Whatever the window,
	// a task's offset is less than its interval.
	Window time.Duration

	// AtBoot makes the task run after a cold boot, whatever the hour, once its
	// offset has passed. A daily task still runs at its time as well.
	AtBoot bool
}

func (t *Task) isZero() bool {
	active := newWeek(t.Active, t.ActiveOn)
	return t.Interval == 0 && !t.Daily && t.At == 0 && t.Window == 0 && !t.AtBoot && !active.isSet()
}

// A Planner plans the wakes of one device. It never changes once made, so
// goroutines may share it.
type Planner struct {
	tasks              [MaxTasks]schedule // of the tasks that can run
	count              int
	quiet              week
	offset             time.Duration
	backoff, together  time.Duration
	minSleep, maxSleep time.Duration // 0 if the chip has none
	fetchAtBoot        bool
	digest             uint64 // of the settings that give a State its meaning
}

// A schedule is when one task runs. That of a task that is off has no interval.
type schedule struct {
	index                    int // in Config.Tasks
	interval, window, offset time.Duration
	active                   week
	zone                     *time.Location
	daily, atBoot            bool
}

// New returns the planner for the settings. It is cheap enough to call on
// every wake.
//
// The planner is usable even with an error, which names all that is wrong. A
// task that cannot run is off, and the others go on. If none can run, the
// device sleeps for 70 minutes at a time.
func New(c Config) (p Planner, err error) {
	if err := p.configure(c.withDefaults()); err != nil {
		return p, fmt.Errorf("sleep: %w", err)
	}
	return p, nil
}

func (c Config) withDefaults() Config {
	c.Window = cmp.Or(c.Window, DefaultWindow)
	c.Backoff = cmp.Or(c.Backoff, defaultBackoff)
	c.Together = cmp.Or(c.Together, onTime)
	if c.Formula == nil {
		c.Formula = Offset
	}
	return c
}

func (p *Planner) configure(c Config) error {
	if err := c.checkSleepLimits(); err != nil {
		return err
	}
	p.minSleep, p.maxSleep = c.MinSleep, c.MaxSleep
	if err := c.checkDevice(); err != nil {
		return err
	}
	p.quiet, p.offset = newWeek(c.Quiet, c.QuietOn), c.Formula(c.MAC, c.Window)
	p.backoff, p.together, p.fetchAtBoot = c.Backoff, c.Together, c.FetchAtBoot
	p.digest = p.quiet.hashInto(mix(c.MAC, uint64(p.offset)))

	var faults []error
	for i := range c.Tasks {
		s, err := c.schedule(i)
		if err != nil {
			faults = append(faults, fmt.Errorf("task %d: %w", i, err))
		}
		if s.interval != 0 {
			p.add(&s, &c.Tasks[i])
		}
	}
	if p.count == 0 && faults == nil {
		return errors.New("no task is set; give one an Interval, or make it Daily")
	}
	return errors.Join(faults...)
}

func (p *Planner) add(s *schedule, task *Task) {
	if s.index != p.count { // an earlier task is off
		p.digest = mix(p.digest, uint64(s.index))
	}
	p.digest = s.active.hashInto(mix(p.digest, uint64(task.Interval)))
	if task.Window != 0 {
		p.digest = mix(p.digest, uint64(task.Window))
	}
	p.tasks[p.count] = *s
	p.count++
}

// schedule returns when a task runs, and what is wrong with it.
func (c *Config) schedule(index int) (schedule, error) {
	task := &c.Tasks[index]
	if task.isZero() {
		return schedule{}, nil
	}
	if index >= MaxTasks {
		return schedule{}, fmt.Errorf("a device has room for %d tasks; set no more", MaxTasks)
	}
	if err := c.checkTask(task); err != nil {
		return schedule{}, err
	}
	s := schedule{
		index: index, interval: task.Interval, window: cmp.Or(task.Window, c.Window),
		active: newWeek(task.Active, task.ActiveOn), zone: c.Zone, atBoot: task.AtBoot,
	}
	if task.Daily {
		s.daily, s.interval, s.active.usual = true, day, Hours{task.At, (task.At + dailySpan) % day}
	}

	var fault error
	quiet := newWeek(c.Quiet, c.QuietOn)
	hours := s.timetable(&quiet)
	if !hours.alwaysOpen() && c.Zone == nil {
		return schedule{}, errors.New("hours and daily tasks are in local time; set a Zone")
	}
	if !hours.alwaysOpen() && !s.daily {
		// The task must get to run on every device, whatever that device's offset.
		switch longest := hours.longestOpening(); {
		case longest < MinInterval:
			return schedule{}, errors.New("quiet and active hours leave it no time; widen its hours or shorten the quiet ones")
		case longest < min(s.window, s.interval):
			fault = fmt.Errorf("quiet and active hours leave %v at a stretch, less than the window of %v; widen the hours or narrow the window", longest, s.window)
			s.window = longest
		}
	}
	if err := c.checkWindow(s.window); err != nil {
		return schedule{}, err
	}
	// Dropping whole intervals shortens the wait for the first slot, and moves
	// no later one.
	s.offset = c.Formula(c.MAC, s.window) % s.interval
	return s, fault
}

// Offset returns the device's offset in the window of its [Config].
func (p *Planner) Offset() time.Duration { return p.offset }
