package process

import "golang.org/x/sys/unix"

// adoptOrphans makes this process the parent of descendants that lose theirs.
// In a container whose first process reaps nothing, a dead orphan would
// otherwise count as a member of its group for ever.
func adoptOrphans(adopt bool) {
	var on uintptr
	if adopt {
		on = 1
	}
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, on, 0, 0, 0)
}

// killAtExit has the kernel kill a process group if this process dies before it
// calls disarm. Unlike a guard it begins only once the group exists.
//
// When one end of a pipe closes, Linux sends a signal of our choice to the owner
// of the other end. Our death closes both ends, in an order that we do not know.
func killAtExit(group int) (disarm func()) {
	ends := make([]int, 2)
	if unix.Pipe2(ends, unix.O_CLOEXEC) != nil {
		return nil
	}
	set := func(command, value int) {
		for _, end := range ends {
			_, _ = unix.FcntlInt(uintptr(end), command, value)
		}
	}
	set(unix.F_SETOWN, -group)
	set(unix.F_SETSIG, int(unix.SIGKILL))
	set(unix.F_SETFL, unix.O_ASYNC)
	return func() {
		set(unix.F_SETFL, 0)
		unix.Close(ends[0])
		unix.Close(ends[1])
	}
}
