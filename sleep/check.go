package sleep

import (
	"cmp"
	"errors"
	"fmt"
	"time"
)

// Check returns the error that [New] would, so that a settings form can ask
// before it saves.
func (c Config) Check() error {
	_, err := New(c)
	return err
}

// CheckTask returns what is wrong with the task with this index, so that a form
// can show it beside that task's fields.
func (c Config) CheckTask(task int) error {
	if task < 0 || task >= len(c.Tasks) {
		return nil
	}
	c = c.withDefaults()
	_, err := c.schedule(task)
	return err
}

func (c *Config) checkSleepLimits() error {
	switch {
	case c.MinSleep < 0 || c.MinSleep > MaxInterval:
		return fmt.Errorf("MinSleep is %v; set one of up to %d days, or none", c.MinSleep, MaxInterval/day)
	case c.MaxSleep != 0 && (c.MaxSleep < MinInterval || c.MaxSleep/2 < c.MinSleep):
		return fmt.Errorf("MaxSleep is %v; set at least %v and twice MinSleep, or none", c.MaxSleep, MinInterval)
	}
	return nil
}

func (c *Config) checkDevice() error {
	switch {
	case c.MAC == 0:
		return errors.New("the MAC is 0, which would give every device one offset; set the device's own address")
	case c.MAC >= 1<<48:
		return fmt.Errorf("the MAC %#x has more than 48 bits; set the address's six bytes", c.MAC)
	}
	return cmp.Or(c.checkWindow(c.Window), checkSpan("backoff", c.Backoff), checkSpan("span of Together", c.Together))
}

func (c *Config) checkTask(task *Task) error {
	if task.Daily {
		return cmp.Or(task.checkDaily(), c.checkInterval(day))
	}
	if task.At != 0 {
		return fmt.Errorf("the time At is %v, but the task is not daily; set Daily, or no At", task.At)
	}
	// Bad quiet hours count against the tasks that keep them, so that they do
	// not stop a daily check for updates.
	return cmp.Or(c.checkInterval(task.Interval), checkSpan("window", cmp.Or(task.Window, c.Window)),
		checkHours("active", task.Active, task.ActiveOn), checkHours("quiet", c.Quiet, c.QuietOn))
}

func (t *Task) checkDaily() error {
	active := newWeek(t.Active, t.ActiveOn)
	switch {
	case t.Interval != 0 || active.isSet():
		return errors.New("a daily task has no interval or active hours; set only At and Window")
	case t.At < 0 || t.At > day:
		return fmt.Errorf("the time At is %v; set one from 0 to 24h", t.At)
	}
	return nil
}

func (c *Config) checkInterval(interval time.Duration) error {
	if err := checkSpan("interval", interval); err != nil {
		return err
	}
	if interval < c.MinSleep {
		return fmt.Errorf("the interval of %v is less than MinSleep, %v; set a longer one", interval, c.MinSleep)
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

func checkHours(kind string, usual Hours, on []DayHours) error {
	if len(on) > MaxDayHours {
		return fmt.Errorf("there are %d %s hours for particular days; set at most %d", len(on), kind, MaxDayHours)
	}
	err := usual.check(kind)
	for _, hours := range on {
		if hours.Days > Weekdays|Weekend {
			return fmt.Errorf("the %s hours %v are for the days %#b; set days such as Weekend or Monday|Friday", kind, hours.hours(), hours.Days)
		}
		if hours.Days != 0 {
			err = cmp.Or(err, hours.hours().check(kind))
		}
	}
	return err
}

func (h Hours) check(kind string) error {
	if min(h.From, h.To) < 0 || max(h.From, h.To) > day {
		return fmt.Errorf("the %s hours from %v to %v are not a part of the day; set times from 0 to 24h", kind, h.From, h.To)
	}
	return nil
}
