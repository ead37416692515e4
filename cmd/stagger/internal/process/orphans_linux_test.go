package process

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"testing"

	"github.com/stagger/stagger/internal/testenv"
)

// The test starts itself again as the supervisor, which leaves a process behind
// that copies its input.
func TestWithoutAShellTheGroupDiesWithItsSupervisor(t *testing.T) {
	if end := os.Getenv("SUPERVISOR_ENDS"); end != "" {
		guardShell = "/no/such/shell"
		g, err := startGroup("/bin/sh", []string{"sh", "-c", "exec 3<&0; cat <&3 &"})
		if err != nil {
			t.Fatal(err)
		}
		if g.wait(); end == "in good order" {
			g.close()
		}
		self, _ := os.FindProcess(os.Getpid())
		_ = self.Kill()
		select {}
	}
	for end, want := range map[string]string{"suddenly": "", "in good order": "alive\n"} {
		stdin, input := testenv.Pipe(t)
		output, stdout := testenv.Pipe(t)
		supervisor := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		supervisor.Env, supervisor.Stdin, supervisor.Stdout = append(os.Environ(), "SUPERVISOR_ENDS="+end), stdin, stdout
		_ = supervisor.Run() // it kills itself
		stdout.Close()
		_, _ = io.WriteString(input, "alive\n")
		if got, _ := bufio.NewReader(output).ReadString('\n'); got != want {
			t.Errorf("after the supervisor ended %s, read %q; want %q", end, got, want)
		}
	}
}
