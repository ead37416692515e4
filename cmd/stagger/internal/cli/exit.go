package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/stagger/stagger/cmd/stagger/internal/setting"
)

const (
	statusFailed      = 1
	statusUsage       = 2
	statusInterrupted = 130 // as a shell reports death by SIGINT
)

// An exitError ends the program with a status. With a nil err it is silent.
type exitError struct {
	status int
	err    error
}

func (e exitError) Error() string {
	if e.err == nil {
		return ""
	}
	return e.err.Error()
}

func (e exitError) Unwrap() error { return e.err }

// usagef returns an error that blames the command line.
func usagef(format string, args ...any) error {
	return exitError{statusUsage, fmt.Errorf(format, args...)}
}

// markFailures gives a status to every error from a command's own work, so
// that what remains without one is cobra's: wrong flags or arguments.
func markFailures(cmd *cobra.Command) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			switch err := run(cmd, args); {
			case err == nil || errors.As(err, new(exitError)):
				return err
			case errors.Is(err, context.Canceled):
				return exitError{statusInterrupted, errors.New("interrupted")}
			default:
				return exitError{statusFailed, err}
			}
		}
	}
	for _, sub := range cmd.Commands() {
		markFailures(sub)
	}
}

func explain(cmd *cobra.Command, err error) (status int, message string) {
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.status, withFlagNames(err)
	}
	return statusUsage, fmt.Sprintf("%v\nSee '%s --help'.", err, cmd.CommandPath())
}

// withFlagNames returns the text of a feature's error, with each setting spelled as its flag.
func withFlagNames(err error) string {
	return setting.Message(err, func(name setting.Name) string { return "--" + flagName(name) })
}

// interruptible returns a context that Ctrl-C or SIGTERM cancels. A second
// signal ends the process as usual.
func interruptible(cmd *cobra.Command) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
