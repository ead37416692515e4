package cli

import (
	"runtime"

	"github.com/spf13/cobra"

	"github.com/stagger/stagger/cmd/stagger/internal/cause"
	"github.com/stagger/stagger/cmd/stagger/internal/crontab"
	"github.com/stagger/stagger/cmd/stagger/internal/finding"
	"github.com/stagger/stagger/cmd/stagger/internal/logs"
	"github.com/stagger/stagger/cmd/stagger/internal/telling"
	"github.com/stagger/stagger/cmd/stagger/internal/traffic"
)

type analyzeCommand struct {
	in        inputFlags
	job       string
	schedules []string
	out       output
}

func newAnalyze() *cobra.Command {
	var c analyzeCommand
	cmd := &cobra.Command{
		Use:   "analyze FILE...",
		Short: "Find the herd in a graph or a log, and say what fixes it",
		Long: `Find load that comes back on a period and in step, name its cause, and
give the fix that follows.

It reads the data of a graph (a Grafana CSV export, Prometheus JSON, or any table
of evenly spaced times and values) and the logs of common servers, proxies and
load balancers, as text, JSON or a table, compressed or not.
A FILE of - is standard input.`,
		Example: `  stagger analyze grafana-export.csv
  stagger analyze grafana-export.csv --schedules deploy/
  stagger analyze /var/log/nginx/access.log*
  stagger analyze events.jsonl --client device.serial --by firmware --report herd.html
  kubectl logs deploy/api | stagger analyze - --json
  stagger analyze app.log --pattern '^(?P<time>\S+ \S+) .* from (?P<client>\S+)'`,
		RunE: c.run,
	}
	c.in.register(cmd)
	cmd.Flags().StringVar(&c.job, "job", "poll", "`NAME` of the job, for the phases of the replay")
	cmd.Flags().StringArrayVar(&c.schedules, "schedules", nil, "name the jobs in this `PATH`, as cron reads it, whose starts are the bursts")
	c.out.jsonFlag(cmd)
	c.out.csvFlag(cmd)
	c.out.fileFlags(cmd)
	return cmd
}

func (c *analyzeCommand) run(cmd *cobra.Command, files []string) error {
	if c.job == "" {
		return usagef("--job is empty; give the job a name")
	}
	var jobs []crontab.Job
	if c.schedules != nil { // first, so that a mistyped path does not cost the wait for a long log
		var err error
		if jobs, err = crontab.Find(nil, c.schedules...); err != nil {
			return err
		}
		if len(jobs) == 0 {
			notef(cmd, "--schedules holds no schedule that stagger cron reads")
		}
	}
	input, err := c.in.read(cmd, files)
	if err != nil {
		return err
	}

	// What reading used is garbage now. Collected, it is room for the search, which
	// would otherwise take new memory until the heap had doubled.
	runtime.GC()
	stop := newProgress("looking for herds").elapsed()
	a := telling.Analysis{Input: input, Job: c.job, By: c.in.options.By, Schedules: c.schedules}
	if input.Series != nil {
		a.Case, input.Series = worstStretch(input.Stretches)
	} else {
		a.Case = cause.Diagnose(finding.InLog(input.Log, c.job))
	}
	if len(a.Herds) > 0 {
		nameJobs(&a.Case, jobs, input)
	}
	stop()
	for _, warning := range input.Warnings {
		a.Warnings = append(a.Warnings, withFlagNames(warning))
	}
	return emit(cmd, &c.out, findings[telling.Object]{document: a.Document, json: a.Object, csv: a.Members})
}

// worstStretch searches each stretch of time, and returns the one that matters most.
func worstStretch(stretches []*traffic.SeriesSet) (worst cause.Case, its *traffic.SeriesSet) {
	for _, set := range stretches {
		if c := cause.Diagnose(finding.InSeries(set)); its == nil || c.IsWorseThan(worst) {
			worst, its = c, set
		}
	}
	return worst, its
}

func nameJobs(c *cause.Case, scheduled []crontab.Job, input *logs.Input) {
	var jobs []cause.Job
	for _, job := range scheduled {
		starts := job.Starts(c.From.Add(-cause.MaxShift), c.To.Add(cause.MaxShift))
		jobs = append(jobs, cause.Job{File: job.File, Line: job.Line, Name: job.Name, Starts: starts})
	}
	c.NameJobs(jobs, input.Zoneless())
}
