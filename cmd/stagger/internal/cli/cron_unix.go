//go:build unix

package cli

import (
	"io/fs"
	"os"
	"syscall"
)

// restoreOwner gives a replaced file its old owner and group. Cron ignores a
// user's crontab that root owns. Only root may give a file away, so for others
// a file that was not theirs becomes theirs, as it would in git.
func restoreOwner(path string, old fs.FileInfo) {
	if stat, ok := old.Sys().(*syscall.Stat_t); ok {
		_ = os.Chown(path, -1, int(stat.Gid))
		_ = os.Chown(path, int(stat.Uid), -1)
	}
}
