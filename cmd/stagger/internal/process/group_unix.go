//go:build unix

package process

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

// A group is a running command and all that it starts: a process group.
type group struct {
	id      int
	command *os.Process
	guard   *exec.Cmd // nil once dismissed, and on a system with no shell
	disarm  func()    // undoes killAtExit, which stands in for a guard; else nil
}

func relayedSignals() []os.Signal {
	signals := []os.Signal{
		syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT,
		syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGTSTP, syscall.SIGWINCH,
	}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	return signals
}

func signalWhileIdle(sig syscall.Signal) {
	if sig == syscall.SIGTSTP {
		suspend(os.Getpid())
	}
}

func startGroup(path string, argv []string) (g *group, err error) {
	g = &group{guard: startGuard()}
	if g.guard != nil {
		g.id = g.guard.Process.Pid
	}
	g.command, err = os.StartProcess(path, argv, &os.ProcAttr{
		Files: []*os.File{os.Stdin, os.Stdout, os.Stderr},
		Sys:   &syscall.SysProcAttr{Setpgid: true, Pgid: g.id},
	})
	if err != nil {
		g.dismissGuard()
		return nil, err
	}
	if g.guard == nil {
		g.id = g.command.Pid
		g.disarm = killAtExit(g.id)
	}
	return g, nil
}

var guardShell = "/bin/sh" // tests name one that is missing

// startGuard starts the first process of a new group. It waits on a pipe that
// closes when this process dies, and then kills the group. So even SIGKILL
// reaches the command, and no orphan overlaps the runs of our successor.
//
// A shell is the smallest program for this. It returns nil if there is none, as
// in a distroless image.
func startGuard() *exec.Cmd {
	guard := exec.Command(guardShell, "-c", `trap '' HUP INT QUIT TERM USR1 USR2 TSTP TTIN TTOU; read _; kill -s KILL 0`)
	guard.Env = []string{}
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := guard.StdinPipe(); err != nil || guard.Start() != nil {
		return nil
	}
	return guard
}

func (g *group) dismissGuard() {
	if g.guard != nil {
		_ = g.guard.Process.Kill()
		_ = g.guard.Wait()
		g.guard = nil
	}
}

// wait returns when the command's own process has ended. Until then it does
// for the command what a shell does for a job at a terminal.
func (g *group) wait() ending {
	for {
		var status syscall.WaitStatus
		_, err := syscall.Wait4(g.command.Pid, &status, syscall.WUNTRACED, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return ending{err: err}
		case status.Exited() || status.Signaled():
			end := ending{status: status.ExitStatus()}
			if status.Signaled() {
				end.signal = status.Signal()
			}
			byCtrlC := end.signal == syscall.SIGINT || end.status == statusInterrupted
			end.interrupted = reclaimTerminal(g.id) && byCtrlC
			return end
		default:
			g.stopped(status.StopSignal())
		}
	}
}

func (g *group) signal(sig syscall.Signal) {
	if !endsRun(sig) {
		_ = syscall.Kill(-g.id, sig)
		return
	}
	adoptOrphans(true)
	_ = syscall.Kill(-g.id, sig)
	_ = syscall.Kill(-g.id, syscall.SIGCONT) // a stopped process would not act on it
}

// empty reports whether every process has ended. Call it after wait.
func (g *group) empty() bool {
	g.dismissGuard()
	reapOrphans()
	return syscall.Kill(-g.id, 0) != nil
}

// close leaves alone what the command left running.
func (g *group) close() {
	if g.disarm != nil {
		g.disarm()
	}
	g.dismissGuard()
	adoptOrphans(false)
	reapOrphans()
	_ = g.command.Release()
}

// reapOrphans collects the zombies whose parent this process has become: through
// adoptOrphans, or by being a container's first process.
func reapOrphans() {
	for {
		if pid, _ := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); pid <= 0 {
			return
		}
	}
}
