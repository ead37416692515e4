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
	"github.com/stagger/stagger/internal/runner"
	"github.com/stagger/stagger/internal/units"
)

const statusLocked = 75 // EX_TEMPFAIL of sysexits.h

type runFlags struct {
	job        runner.Job
	every      time.Duration
	cron, zone string
	id, name   string
	next       int
	after      string
	given      func(flag string) bool
}

func newRun() *cobra.Command {
	f := runFlags{job: runner.Job{KillAfter: 5 * time.Second}}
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
		RunE:                  f.run,
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false) // the command's flags are its own
	flags.SortFlags = false
	f.given = flags.Changed
	durationFlag(cmd, &f.job.Window, "window", "spread starts over this long; 0 for no offset (default: the period of --every; the shortest gap of --cron, at most 1h)")
	durationFlag(cmd, &f.every, "every", "stay up and run once in each period of this length")
	flags.StringVar(&f.cron, "cron", "", "stay up and run at the times of this crontab `expression`")
	flags.StringVar(&f.zone, "tz", "", "time `zone` of --cron, such as Europe/Berlin (default: local time)")
	flags.StringVar(&f.id, "id", "", "this machine's `ID`, best numbered like web-7 (default: $STAGGER_ID, else a digest of the host)")
	flags.StringVar(&f.name, "job", "", "the job's `name` (default: its command line)")
	flags.StringVar(&f.job.StateFile, "state", "", "remember the last slot in this `file`, and lock it against a second copy")
	durationFlag(cmd, &f.job.Timeout, "timeout", "end the command and all it started after this long")
	durationFlag(cmd, &f.job.KillAfter, "kill-after", "how long they get to end before they are killed")
	flags.IntVar(&f.job.Retries, "retries", 0, "run a failed command again up to `N` times, with backoff")
	flags.IntVar(&f.next, "next", 0, "print the coming `N` start times and run nothing")
	flags.StringVar(&f.after, "after", "", "count --next from this RFC 3339 `time` (default: now)")
	return cmd
}

func (f *runFlags) run(cmd *cobra.Command, args []string) error {
	if err := f.check(args); err != nil {
		return err
	}
	zone, err := time.LoadLocation(cmp.Or(f.zone, "Local"))
	if err != nil {
		return usagef("--tz %q is not a time zone; write it like Europe/Berlin or UTC", f.zone)
	}
	if err := f.setSchedule(zone); err != nil {
		return err
	}
	f.job.Command = args
	f.job.Phase = stagger.PhaseOf(ownID(f.id), cmp.Or(f.name, strings.Join(args, " ")))
	if f.given("next") {
		return f.printStarts(cmd.OutOrStdout(), zone)
	}

	f.job.Warn = func(err error) { cmd.PrintErrf("%s: %v\n", cmd.CommandPath(), err) }
	err = f.job.Run(cmd.Context())
	switch exit, ok := errors.AsType[*runner.Exit](err); {
	case ok && exit.Quiet:
		return exitError{status: exit.Status}
	case ok:
		return exitError{exit.Status, err}
	case errors.Is(err, runner.ErrLocked):
		return exitError{statusLocked, err}
	}
	return err
}

func (f *runFlags) check(args []string) error {
	switch {
	case len(args) == 0 && (!f.given("next") || f.name == ""):
		return usagef("no command; give it after --, as in: stagger run --window 10m -- ./backup.sh")
	case !f.given("every") && !f.given("cron") && !f.given("window"):
		return usagef("no schedule; give --window 10m to run once, or --every or --cron to repeat")
	case f.given("every") && f.given("cron"):
		return usagef("--every and --cron are two schedules; give one")
	case f.given("every") && f.every == 0:
		return usagef("--every 0 is no period; use one like 5m")
	case f.given("tz") && !f.given("cron"):
		return usagef("--tz %s needs --cron; other schedules are the same in every zone", f.zone)
	case f.given("state") && f.job.StateFile == "":
		return usagef("--state is empty; name a file")
	case f.job.Retries < 0:
		return usagef("--retries %d is negative; use 0 or more", f.job.Retries)
	case f.given("next") && f.next < 1:
		return usagef("--next %d shows nothing; use 1 or more", f.next)
	case f.given("after") && !f.given("next"):
		return usagef("--after %s needs --next", f.after)
	}
	return nil
}

func (f *runFlags) setSchedule(zone *time.Location) error {
	var window time.Duration
	var schedule string
	switch {
	case f.given("every"):
		f.job.Times, window = runner.Every(f.every), f.every
		schedule = "--every " + units.FormatDuration(f.every)
	case f.given("cron"):
		times, err := runner.ParseCron(f.cron, zone)
		if err != nil {
			return usagef("--cron %q: %w", f.cron, err)
		}
		f.job.Times, window = times, min(times.Gap(), time.Hour)
		schedule = fmt.Sprintf("the shortest gap of --cron %q", f.cron)
	default:
		return nil
	}
	if !f.given("window") {
		f.job.Window = window
	}
	if gap := f.job.Times.Gap(); f.job.Window > gap {
		return usagef("--window %s is longer than %s; use %s or less",
			units.FormatDuration(f.job.Window), schedule, units.FormatDuration(gap))
	}
	return nil
}

func (f *runFlags) printStarts(w io.Writer, zone *time.Location) (err error) {
	after := time.Now().Round(0)
	if f.given("after") {
		if after, err = time.Parse(time.RFC3339, f.after); err != nil {
			return usagef("--after %q is not an RFC 3339 time; write it like 2025-03-09T08:00:00Z", f.after)
		}
	}
	starts, err := f.job.Starts(after)
	if err != nil {
		return err
	}
	out, left := bufio.NewWriter(w), f.next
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
