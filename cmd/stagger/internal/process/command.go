package process

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/stagger/stagger/internal/units"
)

// A Command is a program, and the limits on one run of it.
type Command struct {
	Argv      []string
	Timeout   time.Duration // zero means none
	KillAfter time.Duration // how long its processes get to end when asked
}

// The statuses that shells and timeout(1) use.
const (
	statusTimedOut  = 124
	statusCannotRun = 126
	statusNotFound  = 127
	statusSignalled = 128 // plus the signal's number

	statusInterrupted = statusSignalled + int(syscall.SIGINT)
)

// An Exit is an outcome other than success, with the status to pass on.
type Exit struct {
	Status int
	// Quiet is set where a shell would add no message: the command chose the
	// status, or someone sent a signal.
	Quiet  bool
	reason string
}

func (e *Exit) Error() string { return e.reason }

var errNoInterpreter = errors.New("its interpreter is missing; check its #! line, also for a carriage return")

func findCommand(name string) (path string, err error) {
	if path, err = exec.LookPath(name); err != nil {
		return "", cannotStart(name, err)
	}
	return path, nil
}

func cannotStart(name string, err error) *Exit {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err) // the wrappers only repeat the name
	}
	exit := &Exit{Status: statusCannotRun, reason: fmt.Sprintf("cannot run %q: %v", name, err)}
	switch {
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, fs.ErrNotExist):
		exit.Status = statusNotFound
		exit.reason = fmt.Sprintf("command %q not found; check its path, and use sh -c '...' for shell syntax", name)
	case errors.Is(err, exec.ErrDot):
		exit.reason += "; write ./" + name
	case errors.Is(err, syscall.ENOEXEC):
		exit.reason += "; a script needs a first line such as #!/bin/sh"
	}
	return exit
}

// Run runs the command once on this process's standard streams, and waits for it.
// The error is an [*Exit] if the command fails or cannot start.
func (s *Supervisor) Run(ctx context.Context) error {
	name := s.command.Argv[0]
	path, err := findCommand(name) // anew each time: a deployment may have moved it
	if err != nil {
		return err
	}
	g, err := s.start(ctx, path, s.command.Argv)
	if err != nil {
		return err
	}
	defer s.release()

	ended := make(chan ending, 1)
	go func() { ended <- g.wait() }()
	var timeout <-chan time.Time
	if s.command.Timeout > 0 {
		timeout = time.After(s.command.Timeout)
	}
	select {
	case end := <-ended:
		if end.interrupted {
			s.stop(syscall.SIGINT)
		}
		if ctx.Err() != nil {
			drain(g, time.Now().Add(s.command.KillAfter))
		}
		return end.asError(name)
	case <-timeout:
	}

	deadline := time.Now().Add(s.command.KillAfter)
	g.signal(syscall.SIGTERM)
	select {
	case <-ended:
	case <-time.After(s.command.KillAfter):
		g.signal(syscall.SIGKILL)
		<-ended
	}
	drain(g, deadline)
	return &Exit{Status: statusTimedOut, reason: fmt.Sprintf("%s timed out after %s", name, units.FormatDuration(s.command.Timeout))}
}

// drain waits for the processes that outlived the command, and kills those that
// are left at the deadline. So they can clean up, and yet overlap no later run.
func drain(g *group, deadline time.Time) {
	for !g.empty() {
		if time.Now().After(deadline) {
			g.signal(syscall.SIGKILL)
			return
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// An ending is how a command's process ended.
type ending struct {
	status      int
	signal      syscall.Signal // that killed it, if any
	interrupted bool           // by a Ctrl-C that only the command saw
	err         error          // the wait itself failed
}

func (e ending) asError(name string) error {
	switch {
	case e.err != nil:
		return os.NewSyscallError("wait", e.err)
	case e.signal != 0:
		return &Exit{
			Status: statusSignalled + int(e.signal),
			Quiet:  endsRun(e.signal) || e.signal == syscall.SIGPIPE,
			reason: fmt.Sprintf("%s ended by signal %d (%v)", name, e.signal, e.signal),
		}
	case e.status != 0:
		return &Exit{Status: e.status, Quiet: true, reason: fmt.Sprintf("%s exited with status %d", name, e.status)}
	}
	return nil
}
