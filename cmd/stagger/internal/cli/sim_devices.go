package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/stagger/stagger/cmd/stagger/internal/report"
	"github.com/stagger/stagger/cmd/stagger/internal/sim/devices"
	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/sleep"
)

type simDevicesCommand struct {
	fleet                         devices.Fleet
	list                          memberList
	intervals                     []sleep.Task // from --interval
	strategies, tasks, quiet      []string
	macs, clockError, start, zone string
	out                           output
}

func newSimDevices() *cobra.Command {
	c := simDevicesCommand{fleet: devices.DefaultFleet()}
	cmd := &cobra.Command{
		Use:   "devices",
		Short: "Cut the power to a fleet of sleeping devices, and compare their offsets",
		Long: `Cut the power to a fleet of sleeping devices, and compare their offsets.
Each device runs the planner of package sleep, on virtual time.

Strategies:
  none     no offset
  modulo   the last four bytes of the MAC modulo the window, as in existing firmware
  stagger  the planner's own offset

A task is "every DURATION" or "at TIME", followed by any of these, each after a semicolon:
  06:00-09:00          its usual hours
  sat-sun 08:00-10:00  its hours on those days; without usual hours, it runs only then
  sun none             a day off from its usual hours
  window 1h            a window of its own`,
		Example: `  stagger sim devices
  stagger sim devices --window 5m --quiet 22:30-05:30 --tz Europe/Berlin --duration 7d
  stagger sim devices --task 'every 3m; mon-fri 06:00-09:00' --task 'at 03:00; window 1h'
  stagger sim devices --from macs.csv --clock-error 1% --outage 20m --report cut.html`,
		Args: cobra.NoArgs,
		RunE: c.run,
	}
	flags := cmd.Flags()
	flags.IntVar(&c.fleet.Devices, "devices", c.fleet.Devices, "size of the fleet")
	flags.StringVar(&c.macs, "macs", "steps", "`KIND` of made-up addresses: steps (of 4, as ESP32 chips have) or scattered")
	c.list.flags(cmd)
	cmd.MarkFlagsMutuallyExclusive("devices", "from")
	cmd.MarkFlagsMutuallyExclusive("macs", "from")
	flags.Func("interval", "`duration` between a device's fetches; repeat it for a device with several tasks (default 5m)", c.addInterval)
	flags.StringArrayVar(&c.tasks, "task", nil, "a `TASK` with hours, a daily time or a window, as above; repeat it for more")
	durationFlag(cmd, &c.fleet.Together, "together", "a task may run this early to share another's wake (default 1s)")
	durationFlag(cmd, &c.fleet.Window, "window", "spread the offsets over this long; 0 means no offset")
	durationFlag(cmd, &c.fleet.Duration, "duration", "time to simulate (default 1h; more for hours, an outage or a long interval)")
	flags.StringSliceVar(&c.strategies, "strategy", nil, "a `STRATEGY` to compare; repeat it for more (default all)")
	flags.BoolVar(&c.fleet.FetchAtBoot, "fetch-at-boot", false, "fetch at once, and add the offset to the first sleep")
	flags.StringVar(&c.clockError, "clock-error", "0", "each sleep clock is fast or slow by up to this `PERCENT`, like 0.5%")
	flags.StringArrayVar(&c.quiet, "quiet", nil, "`HOURS` without fetches, like 22:30-05:30; repeat it for some days' own, like 'sat-sun 23:00-07:00'")
	flags.StringVar(&c.zone, "tz", "UTC", "time `ZONE` of all hours and of --start")
	flags.StringVar(&c.start, "start", c.fleet.Start.Format("2006-01-02T15:04"), "local `TIME` when the power comes back")
	durationFlag(cmd, &c.fleet.Outage, "outage", "the upstream fails every request for this long")
	durationFlag(cmd, &c.fleet.OutageAt, "outage-at", "the outage begins this long after the power comes back")
	simFlags(cmd, &c.fleet.Seed, &c.out)
	return cmd
}

func (c *simDevicesCommand) run(cmd *cobra.Command, _ []string) error {
	strategies, err := parseStrategies(c.strategies, devices.Strategies(), devices.ParseStrategy)
	if err := cmp.Or(err, c.parseMACKind(), c.parseClockError(), c.parseTasks(), c.parseQuiet(), c.parseStart()); err != nil {
		return usagef("%w", err)
	}
	if c.fleet.OutageAt > 0 && !cmd.Flags().Changed("outage") {
		return usagef("--outage-at %s needs --outage, such as --outage 20m", units.FormatDuration(c.fleet.OutageAt))
	}
	if err := c.readMACs(cmd); err != nil {
		return err
	}
	fleet := c.fleet.Complete(givenTo(cmd))
	if err := fleet.Check(strategies); err != nil {
		return usagef("%w", err)
	}

	results, err := simulate(cmd, strategies, fleet.Compare)
	if err != nil {
		return err
	}
	title := fmt.Sprintf("A power cut for %s with a fetch %s and a window of %s, watched for %s",
		report.Counted(fleet.Devices, "device"), devices.DescribeTasks(fleet.Tasks),
		units.FormatDuration(fleet.Window), units.FormatDuration(fleet.Duration))
	return emit(cmd, &c.out, comparison(title, "requests", results))
}

func (c *simDevicesCommand) readMACs(cmd *cobra.Command) error {
	ids, err := c.list.fleet(cmd)
	if err != nil || ids == nil {
		return err
	}
	c.fleet.MACs, err = devices.ParseMACs(ids)
	return err
}

func (c *simDevicesCommand) parseMACKind() error {
	c.fleet.Scattered = strings.EqualFold(c.macs, "scattered")
	if !c.fleet.Scattered && !strings.EqualFold(c.macs, "steps") {
		return fmt.Errorf("unknown --macs %q; use steps or scattered, or list addresses with --from", c.macs)
	}
	return nil
}

// parseClockError insists on the percent sign, as 0.1 could mean 0.1% or 10%.
func (c *simDevicesCommand) parseClockError() error {
	number, marked := strings.CutSuffix(c.clockError, "%")
	percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if valid := percent == 0 || marked && 0 < percent && percent <= 10; err != nil || !valid {
		return fmt.Errorf("--clock-error %s is not a percentage from 0%% to 10%%; write it like 0.5%%", c.clockError)
	}
	c.fleet.ClockError = percent / 100
	return nil
}

func (c *simDevicesCommand) addInterval(text string) error {
	interval, err := units.ParseDuration(text)
	c.intervals = append(c.intervals, sleep.Task{Interval: interval})
	return err
}

// parseTasks leaves the fleet its default task if no flag gives one.
func (c *simDevicesCommand) parseTasks() error {
	if len(c.intervals)+len(c.tasks) > 0 {
		c.fleet.Tasks = c.intervals
	}
	for _, text := range c.tasks {
		task, err := devices.ParseTask(text)
		if err != nil {
			return fmt.Errorf("--task %q: %w", text, err)
		}
		c.fleet.Tasks = append(c.fleet.Tasks, task)
	}
	return nil
}

func (c *simDevicesCommand) parseQuiet() (err error) {
	if c.fleet.Quiet, c.fleet.QuietOn, err = devices.ParseWeek(c.quiet...); err != nil {
		return fmt.Errorf("--quiet %w", err)
	}
	return nil
}

func (c *simDevicesCommand) parseStart() error {
	zone, err := loadZone(c.zone)
	if err != nil {
		return err
	}
	for _, layout := range []string{"2006-01-02T15:04", "2006-01-02T15:04:05", time.RFC3339} {
		if start, err := time.ParseInLocation(layout, strings.Replace(c.start, " ", "T", 1), zone); err == nil {
			c.fleet.Start = start.In(zone)
			return nil
		}
	}
	return fmt.Errorf("--start %s is not a date and time; write it like 2026-03-28T12:00", c.start)
}
