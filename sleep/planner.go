package sleep

import (
	"cmp"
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
	// adds the offset to the first interval instead. It is for devices that
	// must show something at once: after a power cut, that one fetch is a herd.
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
}

// A Planner plans the wakes of one device. It never changes once made, so
// goroutines may share it.
type Planner struct {
	tasks              [MaxTasks]schedule
	count              int
	quiet              week
	offset             time.Duration
	backoff, together  time.Duration
	minSleep, maxSleep time.Duration // 0 if the chip has none
	fetchAtBoot        bool
	digest             uint64 // of the settings that give a State its meaning
}

// A schedule is when one task runs.
type schedule struct {
	interval, window, offset time.Duration
	active                   week
	zone                     *time.Location
	daily                    bool
}

// New checks the settings and returns their planner. It is cheap enough to
// call on every wake.
func New(c Config) (Planner, error) {
	c.Window = cmp.Or(c.Window, DefaultWindow)
	c.Backoff = cmp.Or(c.Backoff, defaultBackoff)
	c.Together = cmp.Or(c.Together, onTime)
	if c.Formula == nil {
		c.Formula = Offset
	}
	if err := c.check(); err != nil {
		return Planner{}, fmt.Errorf("sleep: %w", err)
	}
	p := Planner{
		count: len(c.Tasks), quiet: newWeek(c.Quiet, c.QuietOn), offset: c.Formula(c.MAC, c.Window),
		backoff: c.Backoff, together: c.Together, minSleep: c.MinSleep, maxSleep: c.MaxSleep, fetchAtBoot: c.FetchAtBoot,
	}
	p.digest = p.quiet.stirInto(stir(c.MAC, uint64(p.offset)))
	for i := range c.Tasks {
		task := &c.Tasks[i]
		p.tasks[i] = c.schedule(task)
		p.digest = p.tasks[i].active.stirInto(stir(p.digest, uint64(task.Interval)))
		if task.Window != 0 {
			p.digest = stir(p.digest, uint64(task.Window))
		}
	}
	return p, nil
}

func (c *Config) schedule(task *Task) schedule {
	s := schedule{interval: task.Interval, window: cmp.Or(task.Window, c.Window), active: newWeek(task.Active, task.ActiveOn), zone: c.Zone}
	if task.Daily {
		s.daily, s.interval, s.active.usual = true, day, Hours{task.At, (task.At + dailySpan) % day}
	}
	// Dropping whole intervals shortens the wait for the first slot, and moves
	// no later one.
	s.offset = c.Formula(c.MAC, s.window) % s.interval
	return s
}

// Offset returns the device's offset in the window of its [Config].
func (p *Planner) Offset() time.Duration { return p.offset }
