//go:build unix

package process_test

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/process"
	"github.com/stagger/stagger/internal/testenv"
)

// No test here is parallel: a supervisor takes the signals of the whole
// process, and reaps all its children. What needs a terminal or the
// supervisor's own death is tested through the command, in package cli.

// patience is how long a test waits for something that should happen at once.
const patience = 30 * time.Second

// idle keeps a shell waiting, in steps between which it can run its traps.
const idle = "while :; do sleep 0.01; done"

func shell(script string) []string { return []string{"sh", "-c", script} }

// A job is a supervised command. Its output ends only when all that it started
// has ended, so reading to the end proves that no process is left.
type job struct {
	t          *testing.T
	ctx        context.Context
	supervisor *process.Supervisor
	input      *os.File
	output     *bufio.Reader
	outcome    chan error
}

func supervise(t *testing.T, c process.Command) *job {
	t.Helper()
	ctx, supervisor, err := process.Supervise(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	return &job{t: t, ctx: ctx, supervisor: supervisor, outcome: make(chan error, 1)}
}

// start begins a run, with pipes as this process's standard input and output.
func (j *job) start() *job {
	stdin, input := testenv.Pipe(j.t)
	output, stdout := testenv.Pipe(j.t)
	_ = output.SetReadDeadline(time.Now().Add(patience))
	j.input, j.output = input, bufio.NewReader(output)
	ownStdin, ownStdout := os.Stdin, os.Stdout
	os.Stdin, os.Stdout = stdin, stdout
	go func() {
		err := j.supervisor.Run(j.ctx)
		os.Stdin, os.Stdout = ownStdin, ownStdout
		stdout.Close()
		j.outcome <- err
	}()
	return j
}

func (j *job) wantLine(want string) {
	j.t.Helper()
	if line, err := j.output.ReadString('\n'); line != want+"\n" {
		j.t.Fatalf("read %q, %v; want %q", line, err, want)
	}
}

func (j *job) wantNoProcessLeft() {
	j.t.Helper()
	if rest, err := io.ReadAll(j.output); err != nil || len(rest) > 0 {
		j.t.Fatalf("read %q, %v; want the end", rest, err)
	}
}

func (j *job) wait() error {
	j.t.Helper()
	select {
	case err := <-j.outcome:
		return err
	case <-time.After(patience):
		j.t.Fatal("the run does not end")
		return nil
	}
}

func signalSelf(t *testing.T, sig syscall.Signal) {
	t.Helper()
	if err := syscall.Kill(os.Getpid(), sig); err != nil {
		t.Fatal(err)
	}
}

func wantExit(t *testing.T, err error, status int, message string) (quiet bool) {
	t.Helper()
	exit, ok := errors.AsType[*process.Exit](err)
	if !ok || exit.Status != status || !strings.Contains(exit.Error(), message) {
		t.Fatalf("got %#v, want status %d and %q", err, status, message)
	}
	return exit.Quiet
}

func write(t *testing.T, path, text string, mode os.FileMode) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), mode); err != nil {
		t.Fatal(err)
	}
}

func TestNoShellReadsTheArguments(t *testing.T) {
	const argument = "$HOME; * 'two  words'"
	j := supervise(t, process.Command{Argv: []string{"echo", argument}}).start()
	j.wantLine(argument)
	if err := j.wait(); err != nil {
		t.Error(err)
	}
	j.wantNoProcessLeft()
}

func TestFailureIsToldAsAShellWould(t *testing.T) {
	for _, c := range []struct {
		script, message string
		status          int
		quiet           bool
	}{
		{"exit 3", "sh exited with status 3", 3, true},
		{"exit 130", "sh exited with status 130", 130, true},
		{"kill -TERM $$", "sh ended by signal 15", 143, true},
		{"kill -PIPE $$", "sh ended by signal 13", 141, true},
		{"kill -KILL $$", "sh ended by signal 9", 137, false},
	} {
		t.Run(c.script, func(t *testing.T) {
			j := supervise(t, process.Command{Argv: shell(c.script)}).start()
			if quiet := wantExit(t, j.wait(), c.status, c.message); quiet != c.quiet {
				t.Errorf("Quiet is %v", quiet)
			}
			if j.ctx.Err() != nil {
				t.Error("one failure ends all later runs")
			}
		})
	}
}

func TestCommandThatCannotStartSaysWhy(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("PATH", ".")
	write(t, "plain", "#!/bin/sh\n", 0o600)
	write(t, "bare", "true\n", 0o700)
	write(t, "crlf", "#!/bin/sh\r\ntrue\r\n", 0o700)
	for _, c := range []struct {
		name, message string
		status        int
	}{
		{"missing", `command "missing" not found`, 127},
		{"./missing", `command "./missing" not found`, 127},
		{"./plain", "permission denied", 126},
		{"bare", "write ./bare", 126},
		{"./bare", "a script needs a first line", 126},
		{"./crlf", "carriage return", 126},
	} {
		ctx, supervisor, err := process.Supervise(t.Context(), process.Command{Argv: []string{c.name}})
		if err == nil {
			err = supervisor.Run(ctx)
		}
		if quiet := wantExit(t, err, c.status, c.message); quiet {
			t.Errorf("%s fails in silence", c.name)
		}
	}
}

func TestEachRunFindsTheCommandAnew(t *testing.T) {
	first, second := t.TempDir(), t.TempDir()
	t.Setenv("PATH", first+":"+second)
	write(t, filepath.Join(second, "job"), "#!/bin/sh\nexit 2\n", 0o700)
	j := supervise(t, process.Command{Argv: []string{"job"}})
	wantExit(t, j.start().wait(), 2, "")
	write(t, filepath.Join(first, "job"), "#!/bin/sh\nexit 1\n", 0o700)
	wantExit(t, j.start().wait(), 1, "")
}

func TestTimeoutEndsAllProcesses(t *testing.T) {
	for name, c := range map[string]struct {
		script    string
		killAfter time.Duration
	}{
		"politely":                {"sleep 99 & sleep 99", time.Hour},
		"though they are stopped": {"sleep 99 & kill -STOP 0", time.Hour},
		"by force":                {"trap '' TERM; sleep 99 & sleep 99", time.Millisecond},
		"an orphan, by force":     {"(trap '' TERM; sleep 99) & wait", time.Millisecond},
		"though it exits with 0":  {"trap 'exit 0' TERM; " + idle, time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			j := supervise(t, process.Command{Argv: shell(c.script), Timeout: 100 * time.Millisecond, KillAfter: c.killAfter}).start()
			wantExit(t, j.wait(), 124, "sh timed out after 100ms")
			j.wantNoProcessLeft()
			if j.ctx.Err() != nil {
				t.Error("one timeout ends all later runs")
			}
		})
	}
}

func TestSignalReachesTheCommand(t *testing.T) {
	for _, last := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(last.String(), func(t *testing.T) {
			script := "trap 'echo reloaded' USR1; trap 'exit 7' INT TERM; echo ready; " + idle
			j := supervise(t, process.Command{Argv: shell(script)}).start()
			j.wantLine("ready")
			signalSelf(t, syscall.SIGUSR1)
			j.wantLine("reloaded")
			if j.ctx.Err() != nil {
				t.Error("SIGUSR1 ends all later runs")
			}
			signalSelf(t, last)
			wantExit(t, j.wait(), 7, "")
			wantExit(t, context.Cause(j.ctx), 128+int(last), "")
		})
	}
}

func TestSignalBetweenRunsPreventsTheNext(t *testing.T) {
	j := supervise(t, process.Command{Argv: shell("echo ran")})
	signalSelf(t, syscall.SIGTERM)
	select {
	case <-j.ctx.Done():
	case <-time.After(patience):
		t.Fatal("the context does not end")
	}
	wantExit(t, j.start().wait(), 143, "")
	j.wantNoProcessLeft()
}

func TestRunWaitsForAChildThatCleansUp(t *testing.T) {
	t.Chdir(t.TempDir())
	// The child goes on only when the command is gone, and its pipe has closed.
	script := "mkfifo pipe; (trap 'cat <&3; sleep 0.05; touch clean; exit' TERM; exec 3<pipe; echo ready; " + idle + ") & exec 4>pipe; wait"
	j := supervise(t, process.Command{Argv: shell(script), KillAfter: time.Hour}).start()
	j.wantLine("ready")
	signalSelf(t, syscall.SIGTERM)
	wantExit(t, j.wait(), 143, "")
	if _, err := os.Stat("clean"); err != nil {
		t.Errorf("the run ended before its child: %v", err)
	}
}

func TestDaemonOutlivesARunThatWentWell(t *testing.T) {
	j := supervise(t, process.Command{Argv: shell("exec 3<&0; head -n 1 <&3 &")}).start()
	if err := j.wait(); err != nil {
		t.Fatal(err)
	}
	if _, err := io.WriteString(j.input, "alive\n"); err != nil {
		t.Fatal(err)
	}
	j.wantLine("alive")
	j.wantNoProcessLeft()
}
