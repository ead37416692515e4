package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/stagger/stagger/cmd/stagger/internal/calendar"
	"github.com/stagger/stagger/cmd/stagger/internal/crontab"
	"github.com/stagger/stagger/cmd/stagger/internal/report"
)

type cronOptions struct {
	busy, within  time.Duration
	zone          string
	max           int
	spread, write bool
	out           output
}

func newCron() *cobra.Command {
	c := cronOptions{busy: time.Minute, within: time.Hour}
	cmd := &cobra.Command{
		Use:   "cron PATH...|-",
		Short: "See where cron schedules pile up, and spread them",
		Long: `See where cron schedules pile up, and spread them.

It reads crontabs, CronJobs, GitHub Actions workflows, Helm values, and any other
YAML or JSON with "schedule" or "cron" keys, from files, folders or standard input.

--spread prints a diff that delays the jobs in a pile-up. A job keeps its days
and the gaps between its runs. A comment "stagger:keep" pins one.`,
		Example: `  stagger cron deploy/ .github/workflows
  kubectl get cronjobs -A -o json | stagger cron - --busy 5m
  stagger cron deploy/ --spread | git apply
  stagger cron deploy/ --max 5`,
		RunE: c.run,
	}
	durationFlag(cmd, &c.busy, "busy", "how long each job runs")
	cmd.Flags().StringVar(&c.zone, "tz", "", "the `ZONE` of schedules that name none (default: local for crontabs, UTC for others)")
	cmd.Flags().IntVar(&c.max, "max", 0, "fail if more than `N` jobs run at once")
	cmd.Flags().BoolVar(&c.spread, "spread", false, "print a diff that lowers the peak")
	durationFlag(cmd, &c.within, "within", "with --spread, delay a job by less than this")
	cmd.Flags().BoolVar(&c.write, "write", false, "with --spread, change the files instead")
	c.out.jsonFlag(cmd)
	c.out.csvFlag(cmd)
	c.out.fileFlags(cmd)
	return cmd
}

func (c *cronOptions) check(cmd *cobra.Command, paths []string) error {
	switch {
	case len(paths) == 0:
		return usagef(`name the files or folders with the schedules, like "stagger cron .", or - for standard input`)
	case c.busy <= 0 || c.busy > calendar.Longest:
		return usagef("--busy must be more than 0 and at most 1d")
	case c.within <= time.Minute || c.within > calendar.Longest:
		return usagef("--within must be more than 1m and at most 1d, since cron counts in minutes")
	case c.max < 0:
		return usagef("--max must not be negative")
	case c.write && !c.spread:
		return usagef("--write applies what --spread finds; give both")
	case c.write && slices.Contains(paths, "-"):
		return usagef("--write cannot change standard input; save it to a file first")
	case cmd.Flags().Changed("within") && !c.spread:
		notef(cmd, "without --spread, --within changes only the floor")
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
	standing := s.written // as the files are when the command ends
	if c.write {
		if err := applyChanges(s.changes()); err != nil {
			return err
		}
		standing = s.spread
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
		s.eachSkipped(func(f *crontab.File, skipped crontab.Skipped) {
			notef(cmd, "%s is not counted: %s", placeOf(f, skipped.Entry), skipped.Reason)
		})
	}
	switch peak, at := standing.Peak(); {
	case !cmd.Flags().Changed("max"):
	case peak > c.max:
		return fmt.Errorf("the peak of %s on %s is above --max %d", report.Counted(peak, "job"), s.clockTime(at), c.max)
	case len(s.jobs) == 0 && s.suspended() == 0:
		return errors.New("no schedule could be counted, so --max checks nothing")
	}
	return nil
}

// survey reads the schedules and lays them on the calendar.
func (c *cronOptions) survey(cmd *cobra.Command, paths []string) (*cronSurvey, error) {
	hostZone := sync.OnceValues(func() (*time.Location, error) { return loadZone(c.zone) })
	reader := crontab.Reader{HostZone: hostZone, ClusterZone: time.UTC, Stdin: cmd.InOrStdin()}
	s := &cronSurvey{cronOptions: c}
	var err error
	if c.zone != "" {
		if s.shownZone, err = hostZone(); err != nil {
			return nil, err
		}
		reader.ClusterZone = s.shownZone
	}
	if s.files, err = reader.Read(paths...); err != nil {
		return nil, err
	}
	if len(s.files) == 0 {
		return nil, errors.New(`found no schedules; it looks for crontabs, and for "schedule" or "cron" keys in YAML and JSON`)
	}
	var jobs []calendar.Job
	for _, f := range s.files {
		for _, job := range f.Jobs {
			s.jobs = append(s.jobs, cronJob{Job: job, file: f})
			jobs = append(jobs, calendar.Job{Times: job.Times, File: f.Name, Place: job.Offset, Pinned: job.Pinned != ""})
		}
	}
	if s.shownZone == nil {
		s.shownZone = commonZone(s.jobs)
	}
	s.written = calendar.New(jobs, time.Now(), c.busy, c.within)
	s.floor = s.written.Floor()
	if c.spread {
		s.spread = s.written.Spread()
		for j, delay := range s.spread.Delays() {
			s.jobs[j].delay = delay
		}
	}
	return s, nil
}

// commonZone returns the zone that all jobs are in, or else UTC.
func commonZone(jobs []cronJob) *time.Location {
	if len(jobs) == 0 || slices.ContainsFunc(jobs, func(j cronJob) bool { return j.Times.Zone().String() != jobs[0].Times.Zone().String() }) {
		return time.UTC
	}
	return jobs[0].Times.Zone()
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
	diff, base, err := crontab.Diff(s.changes(), here)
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

// applyChanges writes nothing unless every file is still as it was read.
func applyChanges(changes []crontab.Change) error {
	for _, c := range changes {
		if c.Path == "" {
			return fmt.Errorf("%s is not a regular file, so nothing was written", c.Name)
		}
		if now, err := os.ReadFile(c.Path); err != nil || string(now) != c.Content {
			return fmt.Errorf("%s changed after it was read, so nothing was written; run the command again", c.Name)
		}
	}
	for done, c := range changes {
		if err := applyChange(c); err != nil {
			return fmt.Errorf("cannot write %s: %w; %d of %s had been changed", c.Name, err, done, report.Counted(len(changes), "file"))
		}
	}
	return nil
}

func applyChange(c crontab.Change) error {
	old, err := os.Stat(c.Path)
	if err != nil {
		return err
	}
	if err := replace(c.Path, []byte(c.Edited)); err != nil {
		return err
	}
	restoreOwner(c.Path, old)
	return nil
}
