package cli

import (
	"github.com/spf13/cobra"

	"github.com/stagger/stagger/cmd/stagger/internal/herd"
)

type analyzeCommand struct {
	in  inputFlags
	job string
	out output
}

func newAnalyze() *cobra.Command {
	var c analyzeCommand
	cmd := &cobra.Command{
		Use:   "analyze FILE...",
		Short: "Find the herd in a graph or a log, and say what fixes it",
		Long: `Find load that comes back on a period and in step, say who causes it, and
give the fix.

It reads the data of a graph (a Grafana CSV export, Prometheus JSON, or any table
of evenly spaced times and values) and the logs of common servers, proxies and
load balancers, as text, JSON or a table, compressed or not.
A FILE of - is standard input.`,
		Example: `  stagger analyze grafana-export.csv
  stagger analyze /var/log/nginx/access.log*
  stagger analyze events.jsonl --client device.serial --by firmware --report herd.html
  kubectl logs deploy/api | stagger analyze - --json
  stagger analyze app.log --pattern '^(?P<time>\S+ \S+) .* from (?P<client>\S+)'`,
		RunE: c.run,
	}
	c.in.register(cmd)
	cmd.Flags().StringVar(&c.job, "job", "poll", "`NAME` of the job, for the phases of the replay")
	c.out.jsonFlag(cmd)
	c.out.csvFlag(cmd)
	c.out.fileFlags(cmd)
	return cmd
}

func (c *analyzeCommand) run(cmd *cobra.Command, files []string) error {
	if c.job == "" {
		return usagef("--job is empty; give the job a name")
	}
	input, err := c.in.read(cmd, files)
	if err != nil {
		return err
	}
	found := analysis{input: input, job: c.job, by: c.in.options.By}
	stop := newProgress("looking for herds").elapsed()
	if input.Series != nil {
		found.Analysis = herd.AnalyzeSeries(input.Series)
	} else {
		found.Analysis = herd.AnalyzeLog(input.Log, c.job)
	}
	stop()
	return emit(cmd, &c.out, findings[analysisJSON]{document: found.document, json: found.object, csv: found.members})
}
