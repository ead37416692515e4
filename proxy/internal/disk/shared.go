package disk

import (
	"errors"
	"os"
	"sync/atomic"
	"time"
)

// A Shared is a file that the processes of a machine use in turn.
type Shared struct {
	lock *lock
	file *File
}

// Share returns the shared file of a name.
func (f *Folder) Share(name string) *Shared {
	file := f.file(name)
	return &Shared{newLock(file.lock.Path()), file}
}

// Use opens the file for work alone. If work meets damage, it is run once more
// on the empty file.
func (s *Shared) Use(work func(*File) error) error { return s.use(work, nil) }

func (s *Shared) use(work func(*File) error, seen *atomic.Int64) error {
	if err := s.lock.acquire(); err != nil {
		s.file.warn(err)
		return err
	}
	defer s.lock.release()
	defer s.file.Close()
	before, updates := s.Modified(), s.file.updates
	if err := s.file.open(); err != nil {
		s.file.warn(err)
		return err
	}
	err := work(s.file)
	if errors.Is(err, ErrDamaged) {
		err = work(s.file)
	}
	// The clock of a file system can be too coarse to tell two writes apart.
	if s.file.updates != updates && !s.Modified().After(before) {
		_ = os.Chtimes(s.file.path(), time.Time{}, before.Add(time.Microsecond))
	}
	if seen != nil && err == nil {
		seen.Store(s.Modified().UnixNano())
	}
	return err
}

// Modified returns when the file was last written. It costs far less than Use.
func (s *Shared) Modified() time.Time { return modified(s.file.path()) }

// A Watch is one user's view of a shared file, which knows whether anyone else
// has written it.
type Watch struct {
	shared *Shared
	seen   atomic.Int64 // when the file was last written, as of the last Use
}

// Watch returns a new view of the file.
func (s *Shared) Watch() *Watch { return &Watch{shared: s} }

// Changed reports whether the file has been written since the last Use that
// succeeded. It costs far less than Use.
func (w *Watch) Changed() bool { return w.shared.Modified().UnixNano() != w.seen.Load() }

// Use is [Shared.Use], and tells work what Changed said just before.
func (w *Watch) Use(work func(f *File, changed bool) error) error {
	return w.shared.use(func(f *File) error { return work(f, w.Changed()) }, &w.seen)
}
