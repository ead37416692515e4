//go:build unix

package process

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
func suspend(pid int) { raise(pid, syscall.SIGTTIN) }

// dieOfCtrlC ends this process by SIGINT if it has a terminal. A shell that
// sees a mere status of 130 goes on with its loop or script.
func dieOfCtrlC() {
	if tty := openTerminalOf(syscall.Getpgrp()); tty != nil {
		tty.Close()
		signal.Reset(syscall.SIGINT)
		raise(os.Getpid(), syscall.SIGINT)
	}
}

func raise(pid int, sig syscall.Signal) {
	_ = syscall.Kill(pid, sig)
	time.Sleep(100 * time.Millisecond) // another thread may take the signal, a moment later
}

// reclaimTerminal reports whether the group had the terminal.
func reclaimTerminal(group int) bool { return moveTerminal(group, syscall.Getpgrp()) }

// moveTerminal passes the terminal between groups, if the first one has it.
func moveTerminal(from, to int) bool {
	tty := openTerminalOf(from)
	if tty == nil {
		return false
	}
	defer tty.Close()
	// Taking a terminal from the background raises SIGTTOU. Afterwards it is
	// caught instead of ignored, or the next command would inherit that.
	signal.Ignore(syscall.SIGTTOU)
	defer func() {
		caught := make(chan os.Signal, 1)
		signal.Notify(caught, syscall.SIGTTOU)
		signal.Stop(caught)
	}()
	return unix.IoctlSetPointerInt(int(tty.Fd()), unix.TIOCSPGRP, to) == nil
}

// openTerminalOf returns this process's terminal if the group has it, else nil.
func openTerminalOf(group int) *os.File {
	tty, err := os.Open("/dev/tty")
	if err != nil {
		return nil
	}
	if holder, err := unix.IoctlGetInt(int(tty.Fd()), unix.TIOCGPGRP); err != nil || holder != group {
		tty.Close()
		return nil
	}
	return tty
}
