// Package cli is the stagger command line, one file a command: flags in, one
// call to a feature, a report out.
package cli

import (
	"fmt"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set by the linker in release builds.
var version string

// Main runs the command that the process was started with, and returns its
// exit status.
func Main() int {
	root := NewRoot()
	cmd, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	status, message := explain(cmd, err)
	if message != "" {
		fmt.Fprintf(os.Stderr, "%s: %s\n", cmd.CommandPath(), message)
	}
	return status
}

// NewRoot returns the command line, with all its commands.
func NewRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "stagger",
		Short: "Keep a fleet from hitting a server at the same moment",
		Example: `  stagger sim                                see a herd, and its cure
  stagger analyze access.log                 find a herd in a log
  stagger cron deploy/                       see where schedules pile up
  stagger run --every 5m -- ./sync.sh        run a command in this machine's own slot`,
		Version:           buildVersion(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return refuseRepeats(cmd, os.Args[1:]) },
	}
	root.AddCommand(
		newAnalyze(),
		newCron(),
		newSim(),
		newPlan(),
		newOffset(),
		newRun(),
		newProxy(),
		newAdmit(),
	)
	markFailures(root)
	return root
}

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
