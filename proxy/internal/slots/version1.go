package slots

import (
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/stagger/stagger/proxy/internal/disk"
)

// version1 takes over the slots of the first state folder, in which each process
// had a file of its own. Their records are as they are now.
type version1 struct {
	folder *disk.Folder
	urls   []string

	mu   sync.Mutex
	done bool
	held atomic.Bool // their process still runs
}

// takeOver moves the slots into a table and its file. Where two files differ,
// the later one holds. If the process that wrote them still runs, or the disk is
// full, the next call tries again.
func (v *version1) takeOver(s *diskStore) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.done {
		return
	}
	files, busy := v.folder.Version1("slots-%x-"+strconv.Itoa(s.seconds), v.urls)
	defer v.held.Store(busy)
	if len(files) == 0 {
		v.done = !busy
		return
	}
	err := s.file.Use(func(f *disk.File, changed bool) error {
		if err := s.read(f, changed); err != nil {
			return err
		}
		for _, old := range slices.Backward(files) {
			_ = s.each(old, func(d device, stored slot) { // damage is logged, and costs only slots
				s.mu.Lock()
				defer s.mu.Unlock()
				s.adopt(d, stored)
				s.change(d)
			})
		}
		return s.write(f)
	})
	v.done = err == nil
	for _, old := range files {
		if v.done {
			old.Remove()
		} else {
			old.Close()
		}
	}
}
