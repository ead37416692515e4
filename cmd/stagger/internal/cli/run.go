package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/stagger/stagger"
	"github.com/stagger/stagger/cmd/stagger/internal/cronexpr"
	"github.com/stagger/stagger/cmd/stagger/internal/process"
	"github.com/stagger/stagger/cmd/stagger/internal/schedule"
	"github.com/stagger/stagger/internal/logqueue"
	"github.com/stagger/stagger/internal/units"
)

const statusLocked = 75 // EX_TEMPFAIL of sysexits.h

type runCommand struct {
	job        schedule.Job
	command    process.Command
	every      time.Duration
	cron, zone string
	id, name   string
	next       int
	after      string
	given      func(flag string) bool
}

func newRun() *cobra.Command {
	c := runCommand{command: process.Command{KillAfter: 5 * time.Second}}
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND...",
		Short: "Run a command in this machine's own slot",
		Long: `Run a command in this machine's own slot.

With --window alone, run waits for this machine's offset, runs the command once
and exits with its status. With --every or --cron it stays up and runs the
command at each slot. Runs never overlap, and no shell reads the arguments.

Its own exit statuses: 75 another copy holds --state, 124 timed out, 126 the
command cannot be run, 127 it was not found, 128+N ended by signal N.`,
		Example: `  stagger run --window 10m -- ./backup.sh
  stagger run --every 5m --id web-7 --job sync -- ./sync.sh
  stagger run --cron '0 3 * * *' --tz Europe/Berlin --state backup.json -- ./backup.sh
  stagger run --cron @hourly --window 10m --next 3 -- ./report.sh`,
		DisableFlagsInUseLine: true,
		RunE:                  c.run,
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false) // the command's flags are its own
	flags.SortFlags = false
	c.given = flags.Changed
	durationFlag(cmd, &c.job.Window, "window", "spread starts over this long; 0 for no offset (default: the period of --every; the shortest gap of --cron, at most 1h, or 1m with H as the minute)")
	durationFlag(cmd, &c.every, "every", "stay up and run once in each period of this length")
	flags.StringVar(&c.cron, "cron", "", "stay up and run at the times of this crontab `expression`")
	flags.StringVar(&c.zone, "tz", "", "time `zone` of --cron, such as Europe/Berlin (default: local time)")
	flags.StringVar(&c.id, "id", "", "this machine's `ID`, best numbered like web-7 (default: $STAGGER_ID, else a digest of the host)")
	flags.StringVar(&c.name, "job", "", "the job's `name` (default: its command line)")
	flags.StringVar(&c.job.StateFile, "state", "", "remember the last slot in this `file`, and lock it against a second copy")
	durationFlag(cmd, &c.command.Timeout, "timeout", "end the command and all it started after this long")
	durationFlag(cmd, &c.command.KillAfter, "kill-after", "how long they get to end before they are killed")
	flags.IntVar(&c.job.Retries, "retries", 0, "run a failed command again up to `N` times, with backoff")
	flags.IntVar(&c.next, "next", 0, "print the coming `N` start times and run nothing")
	flags.StringVar(&c.after, "after", "", "count --next from this RFC 3339 `time` (default: now)")
	return cmd
}

func (c *runCommand) run(cmd *cobra.Command, args []string) error {
	if err := c.check(args); err != nil {
		return err
	}
	c.command.Argv = args
	c.job.Phase = stagger.PhaseOf(ownID(c.id), cmp.Or(c.name, strings.Join(args, " ")))
	if err := c.setSchedule(); err != nil {
		return err
	}
	if c.given("next") {
		return c.printStarts(cmd.OutOrStdout())
	}
	return c.supervise(cmd)
}

func (c *runCommand) supervise(cmd *cobra.Command) error {
	ctx, supervisor, err := process.Supervise(cmd.Context(), c.command)
	if err != nil {
		return runExit(err)
	}
	// Signals are now caught, so none could end a write to a full pipe. Every
	// message goes through the queue, even the last.
	log := logqueue.New(cmd.ErrOrStderr(), func(dropped uint64) string {
		return fmt.Sprintf("%s: log lines dropped: %d", cmd.CommandPath(), dropped)
	})
	cmd.SetErr(log)
	c.job.Name, c.job.Warn = c.command.Argv[0], func(err error) { notef(cmd, "%v", err) }
	if err = c.job.Run(ctx, supervisor.Run); err == nil {
		log.Flush()
		return nil
	}
	exit := runExit(err)
	if exit.err != nil {
		c.job.Warn(err)
	}
	log.Flush()
	process.DieIfInterrupted(ctx, err)
	return exitError{status: exit.status}
}

func runExit(err error) exitError {
	switch exit, ok := errors.AsType[*process.Exit](err); {
	case ok && exit.Quiet:
		return exitError{status: exit.Status}
	case ok:
		return exitError{exit.Status, err}
	case errors.Is(err, schedule.ErrLocked):
		return exitError{statusLocked, err}
	}
	return exitError{statusFailed, err}
}

func (c *runCommand) check(args []string) error {
	switch {
	case len(args) == 0 && c.given("next") && c.name == "":
		return usagef("--next needs the job, since the offset depends on it; give --job NAME, or the command after --")
	case len(args) == 0 && !c.given("next"):
		return usagef("no command; give it after --, as in: stagger run --window 10m -- ./backup.sh")
	case !c.given("every") && !c.given("cron") && !c.given("window"):
		return usagef("no schedule; give --window 10m to run once, or --every or --cron to repeat")
	case c.given("every") && c.given("cron"):
		return usagef("--every and --cron are two schedules; give one")
	case c.given("every") && c.every == 0:
		return usagef("--every 0 is no period; use one like 5m")
	case c.given("tz") && !c.given("cron"):
		return usagef("--tz %s needs --cron; other schedules are the same in every zone", c.zone)
	case c.given("state") && c.job.StateFile == "":
		return usagef("--state is empty; name a file")
	case c.job.Retries < 0:
		return usagef("--retries %d is negative; use 0 or more", c.job.Retries)
	case c.given("next") && c.next < 1:
		return usagef("--next %d shows nothing; use 1 or more", c.next)
	case c.given("after") && !c.given("next"):
		return usagef("--after %s needs --next", c.after)
	}
	return nil
}

func (c *runCommand) setSchedule() error {
	var window time.Duration
	var limit string
	switch {
	case c.given("every"):
		c.job.Times, window = schedule.Every(c.every), c.every
		limit = "--every " + units.FormatDuration(c.every)
	case c.given("cron"):
		expr, err := c.parseCron()
		if err != nil {
			return err
		}
		c.job.Times, c.job.Phase, window = expr, expr.Phase(), min(expr.Gap(), time.Hour)
		if expr.HashesMinute() {
			window = time.Minute // a longer one would leave the range of H(0-29)
		}
		limit = fmt.Sprintf("the shortest gap of --cron %q", c.cron)
	default:
		return nil
	}
	if !c.given("window") {
		c.job.Window = window
	}
	if gap := c.job.Times.Gap(); c.job.Window > gap {
		return usagef("--window %s is longer than %s; use %s or less",
			units.FormatDuration(c.job.Window), limit, units.FormatDuration(gap))
	}
	return nil
}

func (c *runCommand) parseCron() (*cronexpr.Expr, error) {
	zone, err := loadZone(c.zone)
	if err != nil {
		return nil, err
	}
	expr, err := cronexpr.Parse(c.cron, zone, c.job.Phase)
	if errors.Is(err, cronexpr.ErrZonePrefix) {
		err = fmt.Errorf("%w; give that with --tz", err)
	}
	if err != nil {
		return nil, usagef("--cron %q: %w", c.cron, err)
	}
	return expr, nil
}

func (c *runCommand) printStarts(w io.Writer) error {
	zone, err := loadZone(c.zone)
	if err != nil {
		return err
	}
	after := time.Now().Round(0)
	if c.given("after") {
		if after, err = time.Parse(time.RFC3339, c.after); err != nil {
			return usagef("--after %q is not an RFC 3339 time; write it like 2025-03-09T08:00:00Z", c.after)
		}
	}
	starts, err := c.job.Starts(after)
	if err != nil {
		return err
	}
	out, left := bufio.NewWriter(w), c.next
	for start := range starts {
		if _, err := fmt.Fprintln(out, start.In(zone).Format(time.RFC3339Nano)); err != nil {
			return err
		}
		if left--; left == 0 {
			break
		}
	}
	return out.Flush()
}
