package disk

import (
	"context"
	"errors"
	"sync"
	"time"
)

const (
	lockPatience = 2 * time.Second
	lockPoll     = 2 * time.Millisecond
)

// A Shared is a file that the processes of a machine use in turn.
type Shared struct {
	turn sync.Mutex
	file *File
}

// Share returns the shared file of a name.
func (f *Folder) Share(name string) *Shared { return &Shared{file: f.file(name)} }

// Use opens the file for work alone. If work meets damage, it is run once more
// on the empty file.
func (s *Shared) Use(work func(*File) error) error {
	s.turn.Lock()
	defer s.turn.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	defer s.file.Close()
	_, err := s.file.lock.TryLockContext(ctx, lockPoll)
	if err == nil {
		err = s.file.open()
	}
	if err != nil {
		s.file.warn(err)
		return err
	}
	if err = work(s.file); errors.Is(err, ErrDamaged) {
		err = work(s.file)
	}
	return err
}

// Modified returns when the file was last written. It costs far less than Use.
func (s *Shared) Modified() time.Time { return modified(s.file.path()) }
