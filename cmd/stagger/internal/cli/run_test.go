//go:build unix

package cli_test

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/stagger/stagger/internal/testenv"
)

// patience is how long a test waits for something that should happen at once.
const patience = 30 * time.Second

// A child is a process under test. Its output ends only when it and all that
// it started have ended, so reading to the end proves that none is left.
type child struct {
	*exec.Cmd
	t      *testing.T
	output chan []byte
	unread []byte
}

func newChild(t *testing.T, name string, args ...string) *child {
	c := &child{Cmd: exec.Command(name, args...), t: t, output: make(chan []byte, 1024)}
	c.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	return c
}

func (c *child) watch(output *os.File) {
	c.t.Cleanup(func() {
		_ = c.Process.Kill()
		_ = c.Wait()
		output.Close()
	})
	go func() {
		defer close(c.output)
		for {
			chunk := make([]byte, 4096)
			n, err := output.Read(chunk)
			if err != nil {
				return
			}
			c.output <- chunk[:n]
		}
	}()
}

// startRun starts "stagger run FLAGS -- sh -c SCRIPT", with "input" to read.
func startRun(t *testing.T, flags, script string) *child {
	t.Helper()
	return startRunLogging(t, nil, flags, script)
}

// startRunLogging is startRun with a standard error of its own, unless that is nil.
func startRunLogging(t *testing.T, stderr *os.File, flags, script string) *child {
	t.Helper()
	c := newChild(t, "stagger", append(strings.Fields("run "+flags), "--", "sh", "-c", script)...)
	r, w := testenv.Pipe(t)
	defer w.Close()
	c.Stdin, c.Stdout, c.Stderr = strings.NewReader("input\n"), w, cmp.Or(stderr, w)
	c.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // away from a developer's terminal
	if err := c.Start(); err != nil {
		t.Fatal(err)
	}
	c.watch(r)
	return c
}

// fullPipe returns a pipe to which any write blocks.
func fullPipe(t *testing.T) *os.File {
	t.Helper()
	_, w := testenv.Pipe(t)
	raw, err := w.SyscallConn()
	if err != nil {
		t.Fatal(err)
	}
	_ = raw.Control(func(fd uintptr) {
		for err == nil {
			_, err = syscall.Write(int(fd), []byte{0})
		}
	})
	if !errors.Is(err, syscall.EAGAIN) {
		t.Fatal(err)
	}
	return w
}

func (c *child) read() bool {
	c.t.Helper()
	select {
	case chunk, ok := <-c.output:
		c.unread = append(c.unread, chunk...)
		return ok
	case <-time.After(patience):
		c.t.Fatalf("stuck after %q", c.unread)
		return false
	}
}

func (c *child) expect(text string) {
	c.t.Helper()
	for !bytes.Contains(c.unread, []byte(text)) {
		if !c.read() {
			c.t.Fatalf("no %q in %q", text, c.unread)
		}
	}
	_, c.unread, _ = bytes.Cut(c.unread, []byte(text))
}

func (c *child) signal(sig syscall.Signal) {
	c.t.Helper()
	if err := c.Process.Signal(sig); err != nil {
		c.t.Fatal(err)
	}
}

const killed = -1

func (c *child) expectEnd(status int) {
	c.t.Helper()
	for open := true; open; {
		open = c.read()
	}
	if _ = c.Wait(); c.ProcessState.ExitCode() != status {
		c.t.Fatalf("%v, want status %d; output %q", c.ProcessState, status, c.unread)
	}
}

func TestRunPassesInputAndStatus(t *testing.T) {
	c := startRun(t, "--window 0", "cat; exit 42")
	if c.expectEnd(42); string(c.unread) != "input\n" {
		t.Errorf("output %q", c.unread)
	}
	c = startRun(t, "--window 0", "kill -KILL $$")
	c.expect("ended by signal 9")
	c.expectEnd(137)
}

func TestRunPassesSignals(t *testing.T) {
	const script = "trap 'echo reloaded' USR1; trap 'exit 7' INT TERM HUP; echo ready; while :; do sleep 0.01; done"
	for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		c := startRun(t, "--every 10ms --retries 5", script)
		c.expect("ready")
		c.signal(syscall.SIGUSR1)
		c.expect("reloaded")
		c.signal(sig)
		c.expectEnd(7)
	}
}

func TestRunEndsItsWaitOnASignal(t *testing.T) {
	state := filepath.Join(t.TempDir(), "state")
	c := startRun(t, "--every 9999d --window 0 --state "+state, "echo ran")
	for start := time.Now(); time.Since(start) < patience; time.Sleep(time.Millisecond) {
		if _, err := os.Stat(state); err == nil {
			break
		}
	}
	c.signal(syscall.SIGTERM)
	if c.expectEnd(143); len(c.unread) > 0 {
		t.Errorf("output %q", c.unread)
	}
}

func TestRunOutlivesItsStandardError(t *testing.T) {
	r, closed := testenv.Pipe(t)
	r.Close()
	for name, stderr := range map[string]*os.File{"closed": closed, "unread": fullPipe(t)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := startRunLogging(t, stderr, "--every 10ms", "echo ran; exit 143") // the status of SIGTERM, whenever that comes
			for range 5 {
				c.expect("ran\n")
			}
			c.signal(syscall.SIGTERM)
			c.expectEnd(143)
			startRunLogging(t, stderr, "--window 0 --timeout 10ms", "sleep 99").expectEnd(124)
		})
	}
}

func TestRunLeavesSIGPIPEToItsCommand(t *testing.T) {
	startRun(t, "--window 0", "kill -PIPE $$").expectEnd(141)
}

// Package process has the other ways in which a timeout and a signal end a group.
func TestRunKillsAGroupThatIgnoresItsTimeout(t *testing.T) {
	c := startRun(t, "--window 0 --timeout 200ms --kill-after 10ms", "trap '' TERM; sleep 99 & sleep 99")
	c.expect("sh timed out after 200ms")
	c.expectEnd(124)
}

func TestKilledRunTakesItsCommandAlong(t *testing.T) {
	flags := "--window 0 --state " + filepath.Join(t.TempDir(), "state")
	first := startRun(t, flags, "sleep 99 & echo ready; wait")
	first.expect("ready")
	second := startRun(t, flags, "true")
	second.expect("another copy is running")
	second.expectEnd(75)

	first.signal(syscall.SIGKILL)
	first.expectEnd(killed)
	startRun(t, flags, "true").expectEnd(0)
}

func TestKilledRunLeavesAStateFileThatOpens(t *testing.T) {
	flags := "--every 1ms --state " + filepath.Join(t.TempDir(), "state")
	for i := range 20 {
		c := startRun(t, flags, "echo ran")
		c.expect("ran\n")
		time.Sleep(time.Duration(i) * 200 * time.Microsecond)
		c.signal(syscall.SIGKILL)
		c.expectEnd(killed)
	}
}

func TestRunAtATerminal(t *testing.T) {
	const ctrlC, ctrlZ, prompt = "\x03", "\x1a", "prompt>"
	shell := newChild(t, testenv.Program(t, "bash"), "--norc", "--noediting")
	shell.Env = append(shell.Env, "PS1="+prompt, "HISTFILE=", "LC_ALL=C")
	terminal, err := pty.Start(shell.Cmd)
	if err != nil {
		t.Fatal(err)
	}
	shell.watch(terminal)
	shell.expect(prompt)
	// The terminal echoes what is typed, so answers are computed or spelled otherwise.
	for _, step := range []struct{ typed, answer string }{
		{`stagger run --every 10ms -- sh -c 'read a; echo $((a*2)); read a; echo $((a*3)); read a'` + "\n111\n", "222"},
		{ctrlZ, "Stopped"},
		{"fg\n111\n", "333"},
		{"\n400\n", "800"}, // the next run gets the terminal too
		{ctrlC, prompt},
		{"echo status $?\n", "status 130"},
		{`for i in 1 2; do stagger run --window 0 -- sh -c 'echo $((6*7)); exec sleep 99'; done` + "\n", "42"},
		{ctrlC, prompt},
	} {
		if _, err := io.WriteString(terminal, step.typed); err != nil {
			t.Fatal(err)
		}
		shell.expect(step.answer)
	}
}
