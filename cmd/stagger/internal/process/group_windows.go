package process

import (
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A group is a running command and all that it starts: a job object, which
// Windows ends if this process dies.
type group struct {
	job     windows.Handle
	command *os.Process
}

func relayedSignals() []os.Signal { return []os.Signal{syscall.SIGINT, syscall.SIGTERM} }

func signalWhileIdle(syscall.Signal) {}

func dieOfCtrlC() {}

func startGroup(path string, argv []string) (g *group, err error) {
	g = new(group)
	if g.job, err = windows.CreateJobObject(nil, nil); err != nil {
		return nil, err
	}
	g.command, err = os.StartProcess(path, argv, &os.ProcAttr{
		Files: []*os.File{os.Stdin, os.Stdout, os.Stderr},
		Sys:   &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP},
	})
	if err != nil {
		g.close()
		return nil, err
	}
	g.setLimits(windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)
	// This fails for a command that has already ended, which is no fault.
	_ = g.command.WithHandle(func(process uintptr) {
		_ = windows.AssignProcessToJobObject(g.job, windows.Handle(process))
	})
	return g, nil
}

func (g *group) setLimits(flags uint32) {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = flags
	_, _ = windows.SetInformationJobObject(g.job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
}

// wait returns when the command's own process has ended.
func (g *group) wait() ending {
	state, err := g.command.Wait()
	if err != nil {
		return ending{err: err}
	}
	return ending{status: state.ExitCode()}
}

// signal sends Ctrl-Break, the only polite request that Windows can aim at a
// group, for any signal but SIGKILL.
func (g *group) signal(sig syscall.Signal) {
	if sig != syscall.SIGKILL {
		_ = windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, uint32(g.command.Pid))
		return
	}
	_ = windows.TerminateJobObject(g.job, statusSignalled+uint32(sig))
	_ = g.command.Kill()
}

// empty reports whether every process has ended.
func (g *group) empty() bool {
	var accounting struct { // JOBOBJECT_BASIC_ACCOUNTING_INFORMATION
		_                  [4]int64
		_, _, processes, _ uint32
	}
	err := windows.QueryInformationJobObject(g.job, windows.JobObjectBasicAccountingInformation,
		uintptr(unsafe.Pointer(&accounting)), uint32(unsafe.Sizeof(accounting)), nil)
	return err == nil && accounting.processes == 0
}

// close leaves alone what the command left running.
func (g *group) close() {
	g.setLimits(0)
	_ = windows.CloseHandle(g.job)
}
