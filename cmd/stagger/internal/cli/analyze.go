package cli

import (
	"github.com/spf13/cobra"

	"github.com/stagger/stagger/cmd/stagger/internal/herd"
	"github.com/stagger/stagger/cmd/stagger/internal/report"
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
		Short: "Find the herd in a log, and say what fixes it",
		Long: `Find groups of clients that repeat on one period and in step, and replay the
log with them spread.

It reads the Common and Combined Log Formats, JSON lines, CSV and TSV with a
header, W3C extended logs and bare timestamps: plain or gzipped, in any order.
A FILE of - is standard input.`,
		Example: `  stagger analyze /var/log/nginx/access.log*
  stagger analyze events.jsonl --client device.serial --report herd.html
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
	log := input.Events
	stop := newProgress("looking for herds in " + report.Counted(len(log.Events), "request")).elapsed()
	found := analysis{herd.Analyze(log, c.job), log, c.job}
	stop()
	return emit(cmd, &c.out, findings[analysisJSON]{document: found.document, json: found.object, csv: found.members})
}
