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

	"github.com/stagger/stagger/cmd/stagger/internal/logs"
	"github.com/stagger/stagger/cmd/stagger/internal/report"
)

// inputFlags say how analyze reads its files.
type inputFlags struct {
	options            logs.Options
	pattern, dateOrder string
}

func (f *inputFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.options.Time, "time", "", "`FIELD` that holds the time, such as ts or request.start")
	flags.StringVar(&f.options.Client, "client", "", "`FIELD` that names the client, or none; in Combined logs: address, user, agent or forwarded")
	flags.StringVar(&f.options.By, "by", "", "also break each herd down by this `FIELD` of a log; for Prometheus series, the label to sum by")
	flags.StringVar(&f.options.Value, "value", "", "read the file as a series, with its values in this `COLUMN`")
	flags.StringVar(&f.pattern, "pattern", "", "read lines by this `REGEXP`, with groups named time and, if known, client, agent and path")
	flags.StringVar(&f.dateOrder, "date-order", "", "`ORDER` of a date like 01/02/24: dmy, mdy or ymd")
}

func (f *inputFlags) check() error {
	f.options.DateOrder = logs.DateOrder(strings.ToLower(f.dateOrder))
	if !slices.Contains([]logs.DateOrder{"", logs.DayFirst, logs.MonthFirst, logs.YearFirst}, f.options.DateOrder) {
		return usagef("--date-order %q is no order; use dmy, mdy or ymd", f.dateOrder)
	}
	if f.pattern == "" {
		return nil
	}
	var err error
	if f.options.Pattern, err = regexp.Compile(f.pattern); err != nil {
		return usagef("--pattern: %w", err)
	}
	if strings.Join(f.options.Pattern.SubexpNames(), "") == "" {
		return usagef(`--pattern %s has no named group; mark the time like (?P<time>\S+)`, f.pattern)
	}
	return nil
}

// read reads the files, and notes on standard error what was wrong with them.
func (f *inputFlags) read(cmd *cobra.Command, files []string) (*logs.Input, error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, usagef("no log or graph; name one or more files, or - for standard input")
	}
	input, err := readLogs(cmd, files, f.options)
	if err != nil {
		return nil, err
	}
	if first := input.FirstSkipped; input.Skipped > 0 {
		why := "could not be read"
		if f.pattern != "" {
			why = "did not fit --pattern"
		}
		notef(cmd, "skipped %s that %s; the first is line %d of %s: %s",
			report.Counted(input.Skipped, "line"), why, first.Number, first.File, first.Text)
	}
	for _, warning := range input.Warnings {
		notef(cmd, "%s", withFlagNames(warning))
	}
	return input, nil
}

func readLogs(cmd *cobra.Command, files []string, options logs.Options) (*logs.Input, error) {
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
	return reader.Input()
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
