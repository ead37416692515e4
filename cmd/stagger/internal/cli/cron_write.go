package cli

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/stagger/stagger/cmd/stagger/internal/crontab"
	"github.com/stagger/stagger/cmd/stagger/internal/report"
)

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
	// Ctrl-C waits until all files are written. Ended in the middle, the process would
	// leave half a spread, and a temporary file that a scheduler may take for a job.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(signals)
	for done, c := range changes {
		if err := applyChange(c); err != nil {
			return fmt.Errorf("cannot write %s: %w; %d of %s had been changed", c.Name, err, done, report.Counted(len(changes), "file"))
		}
	}
	if len(signals) > 0 {
		return exitError{statusInterrupted, fmt.Errorf("interrupted, after all %s had been changed", report.Counted(len(changes), "file"))}
	}
	return nil
}

func applyChange(c crontab.Change) error {
	old, err := os.Stat(c.Path)
	if err != nil {
		return err
	}
	content, err := c.Edited()
	if err != nil {
		return err
	}
	if err := replace(c.Path, []byte(content)); err != nil {
		return err
	}
	restoreOwner(c.Path, old)
	return nil
}
