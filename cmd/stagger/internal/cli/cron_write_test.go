//go:build unix

package cli_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestCtrlCLeavesNoHalfWrittenSpread(t *testing.T) {
	const files, line = 120, "0 * * * * root job\n"
	dir := filepath.Join(t.TempDir(), "cron.d")
	must(0, os.Mkdir(dir, 0o700))
	for i := range files {
		must(0, os.WriteFile(filepath.Join(dir, fmt.Sprintf("job%03d", i)), []byte(line), 0o600))
	}
	unchanged := func(name string) bool { return string(must(os.ReadFile(filepath.Join(dir, name)))) == line }
	cmd := exec.Command("stagger", "cron", dir, "--spread", "--write", "--tz", "UTC")
	must(0, cmd.Start())
	eventually(t, "the first files to change", func() bool { return !unchanged("job002") })
	_ = cmd.Process.Signal(os.Interrupt) // it may have ended
	_ = cmd.Wait()

	stayed := 0
	for _, entry := range must(os.ReadDir(dir)) {
		if !strings.HasPrefix(entry.Name(), "job") {
			t.Errorf("%s was left behind", entry.Name())
		} else if unchanged(entry.Name()) {
			stayed++
		}
	}
	if stayed != 2 {
		t.Errorf("%d files are as they were, and not the 2 that keep minute 0", stayed)
	}
}
