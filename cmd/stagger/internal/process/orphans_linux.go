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
