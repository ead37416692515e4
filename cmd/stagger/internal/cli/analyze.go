package cli

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/stagger/stagger/cmd/stagger/internal/herd"
	"github.com/stagger/stagger/cmd/stagger/internal/logs"
	"github.com/stagger/stagger/cmd/stagger/internal/report"
)

type analyzeCommand struct {
	time, client, pattern, dateOrder, job string
	out                                   output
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
	flags := cmd.Flags()
	flags.StringVar(&c.time, "time", "", "`FIELD` that holds the time, such as ts or request.start")
	flags.StringVar(&c.client, "client", "", "`FIELD` that names the client, or none; in Combined logs: address, user, agent or forwarded")
	flags.StringVar(&c.pattern, "pattern", "", "read lines by this `REGEXP`, with groups named time and, if known, client and path")
	flags.StringVar(&c.dateOrder, "date-order", "", "`ORDER` of a date like 01/02/2024: dmy or mdy")
	flags.StringVar(&c.job, "job", "poll", "`NAME` of the job, for the phases of the replay")
	c.out.jsonFlag(cmd)
	c.out.csvFlag(cmd)
	c.out.fileFlags(cmd)
	return cmd
}

func (c *analyzeCommand) run(cmd *cobra.Command, files []string) error {
	options, err := c.options()
	if err != nil {
		return err
	}
	if len(files) == 0 {
		return usagef("no log; name one or more files, or - for standard input")
	}
	log, err := readLogs(cmd, files, options)
	if err != nil {
		return err
	}
	if first := log.FirstSkipped; log.Skipped > 0 {
		notef(cmd, "skipped %s that could not be read; the first is line %d of %s: %s",
			report.Counted(log.Skipped, "line"), first.Number, first.File, first.Text)
	}
	if log.NoSeconds {
		notef(cmd, noSeconds)
	}
	stop := newProgress("looking for herds in " + report.Counted(len(log.Events), "request")).elapsed()
	found := analysis{herd.Analyze(log, c.job), log, c.job}
	stop()
	return emit(cmd, &c.out, findings[analysisJSON]{document: found.document, json: found.object, csv: found.members})
}

func (c *analyzeCommand) options() (logs.Options, error) {
	options := logs.Options{Time: c.time, Client: c.client, DateOrder: logs.DateOrder(strings.ToLower(c.dateOrder))}
	if !slices.Contains([]logs.DateOrder{"", logs.DayFirst, logs.MonthFirst}, options.DateOrder) {
		return options, usagef("--date-order %q is no order; use dmy or mdy", c.dateOrder)
	}
	if c.job == "" {
		return options, usagef("--job is empty; give the job a name")
	}
	if c.pattern == "" {
		return options, nil
	}
	var err error
	if options.Pattern, err = regexp.Compile(c.pattern); err != nil {
		return options, usagef("--pattern: %w", err)
	}
	if strings.Join(options.Pattern.SubexpNames(), "") == "" {
		return options, usagef(`--pattern %s has no named group; mark the time like (?P<time>\S+)`, c.pattern)
	}
	return options, nil
}

func readLogs(cmd *cobra.Command, files []string, options logs.Options) (*logs.Log, error) {
	meter := &readMeter{progress: newProgress("reading")}
	defer meter.progress.clear()
	for _, name := range files {
		if name == "-" {
			continue
		}
		// A mistyped last name should not cost the wait for the others.
		info, err := os.Stat(name)
		if err != nil {
			return nil, err
		}
		if info.IsDir() {
			return nil, fmt.Errorf("%s is a folder; name the logs in it, as in %s/*.log", name, name)
		}
		meter.total += info.Size()
	}
	reader := logs.NewReader(options)
	for _, name := range files {
		if err := readLog(cmd, reader, meter, name); err != nil {
			return nil, err
		}
	}
	return reader.Log()
}

func readLog(cmd *cobra.Command, reader *logs.Reader, meter io.Writer, name string) error {
	if name == "-" {
		return reader.Read("standard input", io.TeeReader(cmd.InOrStdin(), meter))
	}
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	return reader.Read(name, io.TeeReader(file, meter))
}

// A readMeter shows the bytes written to it as progress.
type readMeter struct {
	progress    *progress
	done, total int64
}

func (m *readMeter) Write(p []byte) (int, error) {
	if m.done += int64(len(p)); m.done <= m.total {
		m.progress.share(float64(m.done) / float64(m.total))
	} else { // a pipe has no size
		m.progress.show(func() string { return humanize.Bytes(uint64(m.done)) })
	}
	return len(p), nil
}
