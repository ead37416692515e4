//go:build unix

package runner

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A terminal serves one process group at a time. It stays with ours, so that
// Ctrl-C reaches this process, a calling script and the rest of a pipeline,
// until the command needs it. The system signals that need by stopping the
// command.

// stopped answers a signal that stopped the command.
func (g *group) stopped(sig syscall.Signal) {
	switch sig {
	case syscall.SIGTTIN, syscall.SIGTTOU:
		if !moveTerminal(syscall.Getpgrp(), g.id) {
			suspend(ownGroup) // we are in the background ourselves
		}
	case syscall.SIGTSTP:
		if reclaimTerminal(g.id) {
			suspend(ownGroup) // only the command saw this Ctrl-Z
		} else {
			suspend(os.Getpid())
		}
	default:
		return // whoever sent SIGSTOP will continue it
	}
	g.signal(syscall.SIGCONT)
}

// ownGroup is how kill(2) names the caller's process group.
const ownGroup = 0

// suspend stops pid, which includes this process, until a shell continues it.
// It uses SIGTTIN because we catch SIGTSTP, and because SIGSTOP would stop us
// even where there is no shell to continue us.
func suspend(pid int) {
	_ = syscall.Kill(pid, syscall.SIGTTIN)
	time.Sleep(100 * time.Millisecond) // another thread may take the signal, a moment later
}

// reclaimTerminal reports whether the group had the terminal.
func reclaimTerminal(group int) bool { return moveTerminal(group, syscall.Getpgrp()) }

// moveTerminal passes the terminal between groups, if the first one has it.
func moveTerminal(from, to int) bool {
	tty, err := unix.Open("/dev/tty", unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(tty)
	if holder, err := unix.IoctlGetInt(tty, unix.TIOCGPGRP); err != nil || holder != from {
		return false
	}
	// Taking a terminal from the background raises SIGTTOU. Afterwards it is
	// caught instead of ignored, or the next command would inherit that.
	signal.Ignore(syscall.SIGTTOU)
	defer func() {
		caught := make(chan os.Signal, 1)
		signal.Notify(caught, syscall.SIGTTOU)
		signal.Stop(caught)
	}()
	return unix.IoctlSetPointerInt(tty, unix.TIOCSPGRP, to) == nil
}
