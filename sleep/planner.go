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

	// MinSleep is the shortest sleep that a planner asks for. Some chips take a
	// sleep of zero to mean for ever.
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

	// Quiet is when no task runs.
	Quiet Hours

	// Zone is the time zone of Quiet and of each task's Active hours.
	Zone *time.Location

	// Backoff is the least wait after a failed fetch. It doubles with each
	// failure in a row. Zero means a minute.
	Backoff time.Duration
}

// A Task is one thing that a device fetches.
type Task struct {
	Interval time.Duration
	// Active is when the task runs. The zero value means all day.
	Active Hours
}

// A Planner plans the wakes of one device. It never changes once made, so
// goroutines may share it.
type Planner struct {
	tasks       [MaxTasks]schedule
	count       int
	window      time.Duration
	offset      time.Duration
	backoff     time.Duration
	fetchAtBoot bool
	digest      uint64 // of the settings that give a State its meaning
}

// A schedule is when one task runs.
type schedule struct {
	interval time.Duration
	hours    timetable
}

// New checks the settings and returns their planner. It is cheap enough to
// call on every wake.
func New(c Config) (Planner, error) {
	c.Window = cmp.Or(c.Window, DefaultWindow)
	c.Backoff = cmp.Or(c.Backoff, defaultBackoff)
	if err := c.check(); err != nil {
		return Planner{}, fmt.Errorf("sleep: %w", err)
	}
	if c.Formula == nil {
		c.Formula = Offset
	}
	offset := c.Formula(c.MAC, c.Window)
	if offset < 0 || offset >= c.Window {
		return Planner{}, fmt.Errorf("sleep: the formula gave the offset %v; it must lie in [0, %v)", offset, c.Window)
	}
	p := Planner{
		count: len(c.Tasks), window: c.Window, offset: offset, backoff: c.Backoff, fetchAtBoot: c.FetchAtBoot,
		digest: c.Quiet.stirInto(stir(c.MAC, uint64(offset))),
	}
	for i, task := range c.Tasks {
		p.tasks[i] = schedule{task.Interval, timetable{c.Quiet, task.Active, c.Zone}}
		p.digest = task.Active.stirInto(stir(p.digest, uint64(task.Interval)))
	}
	return p, nil
}

// Offset returns the device's offset.
func (p *Planner) Offset() time.Duration { return p.offset }

func (c *Config) check() error {
	switch {
	case c.MAC == 0:
		return errors.New("the MAC is 0, which would give every device one offset; set the device's own address")
	case c.MAC >= 1<<48:
		return fmt.Errorf("the MAC %#x has more than 48 bits; set the address's six bytes", c.MAC)
	case len(c.Tasks) == 0 || len(c.Tasks) > MaxTasks:
		return fmt.Errorf("there are %d tasks; set 1 to %d", len(c.Tasks), MaxTasks)
	}
	if err := cmp.Or(checkSpan("window", c.Window), checkSpan("backoff", c.Backoff), c.Quiet.check()); err != nil {
		return err
	}
	for i, task := range c.Tasks {
		if err := cmp.Or(checkSpan("interval", task.Interval), task.Active.check(), c.checkRoom(task)); err != nil {
			return fmt.Errorf("task %d: %w", i, err)
		}
	}
	return nil
}

func checkSpan(name string, d time.Duration) error {
	if d < MinInterval || d > MaxInterval {
		return fmt.Errorf("the %s is %v; set one from %v to %d days", name, d, MinInterval, MaxInterval/day)
	}
	return nil
}

// checkRoom makes sure that the task gets to run on every device, whatever
// that device's offset.
func (c *Config) checkRoom(task Task) error {
	hours := timetable{quiet: c.Quiet, active: task.Active}
	switch {
	case hours.alwaysOpen():
		return nil
	case c.Zone == nil:
		return errors.New("quiet and active hours are in local time; set a Zone")
	case hours.longestOpening() < c.Window:
		return fmt.Errorf("quiet and active hours leave %v at a stretch, less than the window of %v; widen the hours or narrow the window",
			hours.longestOpening(), c.Window)
	}
	return nil
}
