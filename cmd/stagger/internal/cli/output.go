package cli

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/moby/sys/atomicwriter"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/stagger/stagger/cmd/stagger/internal/report"
)

// output holds the flags that choose the forms in which findings come out.
type output struct {
	json, csv  bool
	plot, page string
}

// findings are what a command found, in each form. A form is built only if it
// is asked for.
type findings[T any] struct {
	document func() report.Document
	json     func() T
	csv      func() report.Table // needed only with csvFlag
}

func (o *output) jsonFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.json, "json", false, "print one JSON object")
}

// csvFlag must follow jsonFlag.
func (o *output) csvFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.csv, "csv", false, "print CSV")
	cmd.MarkFlagsMutuallyExclusive("json", "csv")
}

// fileFlags defines --plot and --report, and checks them before the command's
// work begins.
func (o *output) fileFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.plot, "plot", "", "also draw the charts in `FILE`.svg or FILE.png")
	cmd.Flags().StringVar(&o.page, "report", "", "also write one self-contained page to `FILE`.html")
	_ = cmd.MarkFlagFilename("plot", "svg", "png") // fails only for an undefined flag
	_ = cmd.MarkFlagFilename("report", "html")
	cmd.PreRunE = func(*cobra.Command, []string) error { return o.check() }
}

func (o *output) check() error {
	if ext := extension(o.plot); o.plot != "" && ext != ".svg" && ext != ".png" {
		return usagef("--plot %s: the name must end in .svg or .png", o.plot)
	}
	// Taking --report for a switch must not cost the file named after it.
	if info, err := os.Stat(o.page); err == nil && info.Mode().IsRegular() && info.Size() > 0 && !strings.HasPrefix(extension(o.page), ".htm") {
		return usagef("--report %s would overwrite a file that is not a page; use a name that ends in .html", o.page)
	}
	for _, name := range []string{o.plot, o.page} {
		if _, err := os.Stat(filepath.Dir(name)); err != nil {
			return exitError{statusFailed, fmt.Errorf("cannot write %s: %w", name, err)}
		}
	}
	return nil
}

// emit writes the findings in the forms that the flags ask for. Files come
// first, so that a closed pipe does not lose them.
func emit[T any](cmd *cobra.Command, o *output, f findings[T]) error {
	document := sync.OnceValue(f.document)
	if o.plot != "" {
		draw := document().WriteSVG
		if extension(o.plot) == ".png" {
			draw = document().WritePNG
		}
		if err := writeFile(o.plot, draw); err != nil {
			return err
		}
	}
	if o.page != "" {
		if err := writeFile(o.page, document().WriteHTML); err != nil {
			return err
		}
	}
	switch stdout := cmd.OutOrStdout(); {
	case o.json:
		return writeJSON(stdout, f.json())
	case o.csv:
		return f.csv().WriteCSV(stdout)
	default:
		return document().WriteText(stdout, terminalWidth())
	}
}

// writeFile replaces the named file whole, or leaves it as it was.
func writeFile(name string, write func(io.Writer) error) error {
	var content bytes.Buffer
	if err := write(&content); err != nil {
		return fmt.Errorf("cannot draw %s: %w", name, err)
	}
	if err := replace(name, content.Bytes()); err != nil {
		return fmt.Errorf("cannot write %s: %w", name, err)
	}
	return nil
}

func replace(name string, content []byte) error {
	if target, err := filepath.EvalSymlinks(name); err == nil {
		name = target
	}
	info, err := os.Stat(name)
	isNew := err != nil
	switch {
	case isNew:
		// The replacement copies this file's permissions, and would otherwise be private.
		if err := os.WriteFile(name, nil, 0o666); err != nil {
			return err
		}
	case !info.Mode().IsRegular():
		return os.WriteFile(name, content, 0o666) // a pipe or a device is written to, never replaced
	}
	if info, err = os.Stat(name); err == nil {
		err = atomicwriter.WriteFile(name, content, info.Mode().Perm())
	}
	if err != nil && isNew {
		_ = os.Remove(name)
	}
	return err
}

func extension(name string) string { return strings.ToLower(filepath.Ext(name)) }

func terminalWidth() int {
	width, _, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil || width == 0 {
		return 80
	}
	return min(max(width, 40), 120)
}

// notef tells the user something on standard error, beside the results.
func notef(cmd *cobra.Command, format string, args ...any) {
	cmd.PrintErrf("%s: %s\n", cmd.CommandPath(), report.Printable(fmt.Sprintf(format, args...)))
}
