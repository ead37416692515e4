package cli

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/spf13/cobra"

	"github.com/stagger/stagger/cmd/stagger/internal/calendar"
	"github.com/stagger/stagger/cmd/stagger/internal/crontab"
	"github.com/stagger/stagger/cmd/stagger/internal/report"
)

type cronOptions struct {
	busy              time.Duration // 0 if it is not known
	busyFrom          string
	limits            calendar.Limits
	between, zone, by string
	exclude           []string
	only              string
	max               int
	spread, write     bool
	allowExtraRun     bool
	out               output
}

func newCron() *cobra.Command {
	c := cronOptions{limits: calendar.Limits{Within: time.Hour}}
	cmd := &cobra.Command{
		Use:   "cron PATH...|-",
		Short: "See where cron schedules pile up, and spread them",
		Long: `See where cron schedules pile up, and spread them.

It reads crontabs, systemd timers, CronJobs, GitHub Actions workflows, Helm values,
and other YAML, JSON or TOML with "schedule" or "cron" keys, from files, folders or
standard input. It lists the schedules that it notices but cannot count.

--spread prints a diff that moves the jobs in a pile-up. A job keeps its runs and
the gaps between them. A comment "stagger:keep" pins one, and "stagger:busy 3h"
gives its run time.`,
		Example: `  stagger cron deploy/ .github/workflows
  stagger cron deploy/ --spread | git apply
  stagger cron deploy/ --busy-from jobs.json --between 21:00-05:00 --spread
  stagger cron . --exclude terraform --by cluster --max 5`,
		RunE: c.run,
	}
	flags := cmd.Flags()
	durationFlag(cmd, &c.busy, "busy", "how long a job runs, if nothing else says (default: only starts count)")
	flags.StringVar(&c.busyFrom, "busy-from", "", "read run times from `FILE`: a table of name and duration, or kubectl's Jobs in JSON")
	flags.StringVar(&c.by, "by", "", "give each value of `KEY` beside or above the schedules its own peak, or each \"file\"")
	flags.StringArrayVar(&c.exclude, "exclude", nil, "pass over the files and folders that match `GLOB`; may be repeated")
	flags.StringVar(&c.only, "only", "", "count and move only the jobs whose file, place in it or name matches `REGEXP`")
	flags.StringVar(&c.zone, "tz", "", "the `ZONE` of schedules that name none (default: local for crontabs and timers, UTC for others)")
	flags.IntVar(&c.max, "max", 0, "fail if more than `N` jobs run at once, or if schedules were not counted")
	flags.BoolVar(&c.spread, "spread", false, "print a diff that lowers the peak")
	durationFlag(cmd, &c.limits.Within, "within", "with --spread, move a job by less than this")
	flags.StringVar(&c.between, "between", "", "with --spread, a daily job that starts in a `SPAN` such as 21:00-05:00 may start anywhere in it")
	flags.BoolVar(&c.allowExtraRun, "allow-extra-run", false, "with --spread, also move the jobs that may then run once more")
	flags.BoolVar(&c.write, "write", false, "with --spread, change the files instead")
	c.out.jsonFlag(cmd)
	c.out.csvFlag(cmd)
	c.out.fileFlags(cmd)
	return cmd
}

func (c *cronOptions) check(cmd *cobra.Command, paths []string) error {
	switch {
	case len(paths) == 0:
		return usagef(`name the files or folders with the schedules, like "stagger cron .", or - for standard input`)
	case c.busy == 0 && cmd.Flags().Changed("busy") || c.busy > calendar.Longest:
		return usagef("--busy must be more than 0 and at most 1d")
	case c.limits.Within <= time.Minute || c.limits.Within > calendar.Longest:
		return usagef("--within must be more than 1m and at most 1d, since cron counts in minutes")
	case c.max < 0:
		return usagef("--max must not be negative")
	case c.write && !c.spread:
		return usagef("--write applies what --spread finds; give both")
	case c.write && slices.Contains(paths, "-"):
		return usagef("--write cannot change standard input; save it to a file first")
	case c.busyFrom == "-" && slices.Contains(paths, "-"):
		return usagef("standard input cannot hold both the schedules and --busy-from; save one to a file")
	}
	if c.between != "" {
		hours, err := parseHours("between", c.between)
		if err != nil {
			return err
		}
		from, to := int(hours.From.Minutes()), int(hours.To.Minutes())
		// A span that ends when it begins is the whole day.
		c.limits.Between = calendar.Span{From: from, Length: minutesADay - (minutesADay+from-to)%minutesADay}
	}
	if _, err := regexp.Compile(c.only); err != nil {
		return usagef("--only: %v", err)
	}
	for _, pattern := range c.exclude {
		if !doublestar.ValidatePathPattern(pattern) {
			return usagef("--exclude %q is not a pattern; write it like '*.tf' or 'charts/**/templates'", pattern)
		}
	}
	for _, flag := range []string{"within", "between", "allow-extra-run"} {
		if cmd.Flags().Changed(flag) && !c.spread {
			notef(cmd, "without --spread, --%s changes only the floor", flag)
		}
	}
	return nil
}

func (c *cronOptions) run(cmd *cobra.Command, paths []string) error {
	if err := c.check(cmd, paths); err != nil {
		return err
	}
	s, err := c.survey(cmd, paths)
	if err != nil {
		return err
	}
	if c.write {
		if err := applyChanges(s.changes); err != nil {
			return err
		}
	}
	forms := findings[cronJSON]{document: s.document, json: s.object, csv: s.table}
	if c.spread && !c.out.json && !c.out.csv {
		err = c.emitSpread(cmd, s, forms)
	} else {
		err = emit(cmd, &c.out, forms)
	}
	if err != nil {
		return err
	}
	if c.out.csv {
		for _, skipped := range s.tree.Skipped {
			notef(cmd, "%s is not counted: %s", placeOf(skipped.Entry), skipped.Reason)
		}
	}
	if cmd.Flags().Changed("max") {
		return s.checkMax()
	}
	return nil
}

// checkMax judges the files as they stand when the command ends.
func (s *cronSurvey) checkMax() error {
	standing := asWritten
	if s.write {
		standing = asSpread
	}
	g := s.worst(standing)
	switch peak, at := standing(g).Peak(); {
	case peak > s.max:
		return fmt.Errorf("the peak of %s on %s%s is above --max %d", report.Counted(peak, "job"), s.clockTime(at), s.in(g), s.max)
	case len(s.jobs) == 0 && s.suspended() == 0:
		return errors.New("no schedule could be counted, so --max checks nothing")
	case len(s.unread()) > 0:
		return fmt.Errorf("%s, the first at %s, so the peak may be above --max; leave such files out with --exclude", s.notCounted(), placeOf(s.unread()[0].Entry))
	}
	return nil
}

// emitSpread keeps standard output for the diff, so that it can be piped or saved.
func (c *cronOptions) emitSpread(cmd *cobra.Command, s *cronSurvey, forms findings[cronJSON]) error {
	stdout := cmd.OutOrStdout()
	if c.out.plot != "" || c.out.page != "" {
		cmd.SetOut(io.Discard)
		if err := emit(cmd, &c.out, forms); err != nil {
			return err
		}
	}
	summary := s.spreadSummary()
	if c.write {
		return summary.WriteText(stdout, terminalWidth())
	}
	here, err := crontab.RealPath(".")
	if err != nil {
		return err
	}
	diff, base, err := crontab.Diff(s.changes, here)
	if err != nil {
		return err
	}
	if _, err := io.WriteString(stdout, diff); err != nil {
		return err
	}
	if base != here {
		summary.Add(report.Text(fmt.Sprintf("Apply the diff in %s.", base)))
	}
	return summary.WriteText(cmd.ErrOrStderr(), terminalWidth())
}

const minutesADay = 24 * 60
