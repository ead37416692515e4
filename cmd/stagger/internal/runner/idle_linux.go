package runner

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// unmapCode drops the pages of the binary from this process's resident set.
// Start-up touches most of them, for the sake of the other commands; those
// that are needed again come back from the page cache.
func unmapCode() {
	text, _ := os.ReadFile("/proc/self/smaps")
	for _, m := range cleanMappings(string(text)) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.start, m.end-m.start, unix.MADV_DONTNEED)
	}
}

type mapping struct{ start, end uintptr }

// cleanMappings lists the read-only mappings that hold just what their file
// does. One with anonymous pages was written to, as by the dynamic linker, and
// dropping it would lose that.
func cleanMappings(smaps string) (clean []mapping) {
	var heading []string // address, permissions, offset, device, inode, path
	for line := range strings.Lines(smaps) {
		switch fields := strings.Fields(line); {
		case len(fields) < 2:
		case !strings.HasSuffix(fields[0], ":"):
			heading = fields
		case fields[0] == "Anonymous:" && fields[1] == "0" && len(heading) > 5:
			var m mapping
			_, err := fmt.Sscanf(heading[0], "%x-%x", &m.start, &m.end)
			if err == nil && strings.HasPrefix(heading[1], "r-") && heading[5][0] == '/' {
				clean = append(clean, m)
			}
		}
	}
	return clean
}
