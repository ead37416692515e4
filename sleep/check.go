package sleep

import (
	"cmp"
	"errors"
	"fmt"
	"time"
)

func (c *Config) check() error {
	switch {
	case c.MAC == 0:
		return errors.New("the MAC is 0, which would give every device one offset; set the device's own address")
	case c.MAC >= 1<<48:
		return fmt.Errorf("the MAC %#x has more than 48 bits; set the address's six bytes", c.MAC)
	case len(c.Tasks) == 0 || len(c.Tasks) > MaxTasks:
		return fmt.Errorf("there are %d tasks; set 1 to %d", len(c.Tasks), MaxTasks)
	case c.MinSleep < 0:
		return fmt.Errorf("MinSleep is %v; set a positive one, or none", c.MinSleep)
	case c.MaxSleep != 0 && (c.MaxSleep < MinInterval || c.MaxSleep/2 < c.MinSleep):
		return fmt.Errorf("MaxSleep is %v; set at least %v and twice MinSleep, or none", c.MaxSleep, MinInterval)
	}
	err := cmp.Or(c.checkWindow(c.Window), checkSpan("backoff", c.Backoff), checkSpan("span of Together", c.Together), checkHours(c.Quiet, c.QuietOn))
	if err != nil {
		return err
	}
	for i := range c.Tasks {
		if err := c.checkTask(&c.Tasks[i]); err != nil {
			return fmt.Errorf("task %d: %w", i, err)
		}
	}
	return nil
}

func (c *Config) checkTask(task *Task) error {
	if err := cmp.Or(task.checkRhythm(), checkHours(task.Active, task.ActiveOn), c.checkWindow(cmp.Or(task.Window, c.Window))); err != nil {
		return err
	}
	s, quiet := c.schedule(task), newWeek(c.Quiet, c.QuietOn)
	hours := s.timetable(&quiet)
	switch {
	case s.interval < c.MinSleep:
		return fmt.Errorf("the interval of %v is less than MinSleep, %v; set a longer one", s.interval, c.MinSleep)
	case hours.alwaysOpen():
		return nil
	case c.Zone == nil:
		return errors.New("hours and daily tasks are in local time; set a Zone")
	case s.daily:
		return nil
	}
	// The task must get to run on every device, whatever that device's offset.
	if longest, window := hours.longestOpening(), min(s.window, s.interval); longest < window {
		return fmt.Errorf("quiet and active hours leave %v at a stretch, less than the window of %v; widen the hours or narrow the window", longest, window)
	}
	return nil
}

func (t *Task) checkRhythm() error {
	switch {
	case !t.Daily && t.At != 0:
		return fmt.Errorf("the time At is %v, but the task is not daily; set Daily, or no At", t.At)
	case !t.Daily:
		return checkSpan("interval", t.Interval)
	case t.Interval != 0 || t.Active.isSet() || len(t.ActiveOn) > 0:
		return errors.New("a daily task has no interval or active hours; set only At and Window")
	case t.At < 0 || t.At >= day:
		return fmt.Errorf("the time At is %v; set one from 0 to under 24h", t.At)
	}
	return nil
}

func (c *Config) checkWindow(window time.Duration) error {
	if err := checkSpan("window", window); err != nil {
		return err
	}
	if offset := c.Formula(c.MAC, window); offset < 0 || offset >= window {
		return fmt.Errorf("the formula gave the offset %v; it must lie in [0, %v)", offset, window)
	}
	return nil
}

func checkSpan(name string, d time.Duration) error {
	if d < MinInterval || d > MaxInterval {
		return fmt.Errorf("the %s is %v; set one from %v to %d days", name, d, MinInterval, MaxInterval/day)
	}
	return nil
}

func checkHours(usual Hours, on []DayHours) error {
	if len(on) > MaxDayHours {
		return fmt.Errorf("there are %d hours for particular days; set at most %d", len(on), MaxDayHours)
	}
	for _, hours := range on {
		if err := hours.check(); err != nil {
			return err
		}
	}
	return usual.check()
}
