package schedule

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/moby/sys/atomicwriter"
)

const (
	stateVersion             = 1
	maxStateSize             = 64 << 10
	newStateMode fs.FileMode = 0o600

	// lockGrace outlasts a killed copy's hold on the lock: a child that it was
	// just starting shares the lock until it has loaded its program.
	lockGrace = 100 * time.Millisecond
)

// ErrLocked means that another process holds the state file.
var ErrLocked = errors.New("another copy is running")

// A record is the content of a state file. docs/run.md publishes the format,
// and every later release must read it.
type record struct {
	Version  int       `json:"version"`
	LastSlot time.Time `json:"last_slot"` // zero if nothing is known of earlier runs
	// Unfinished counts the runs in a row that began and did not end. It is
	// raised before each run, since a crash leaves no time to write anything.
	Unfinished int `json:"unfinished,omitempty"`
}

// A stateFile remembers the last slot that ran.
type stateFile struct {
	path string
	lock *flock.Flock
	last record // as found on opening, or as last saved
}

// openState locks and reads the file at path. The lock is on a file beside
// it, because each save replaces the state file itself.
func openState(path string) (*stateFile, error) {
	// A mistyped path should not gain a lock file.
	if _, err := readState(path); err != nil {
		return nil, err
	}
	path, err := resolve(path)
	if err != nil {
		return nil, fmt.Errorf("state file: %w", err)
	}
	s := &stateFile{path: path, lock: flock.New(path + ".lock")}
	locked, err := s.lock.TryLock()
	if err == nil && !locked {
		time.Sleep(lockGrace)
		locked, err = s.lock.TryLock()
	}
	if err != nil {
		return nil, fmt.Errorf("state file %s: %w", path, err)
	}
	if !locked {
		return nil, fmt.Errorf("%w: state file %s is locked", ErrLocked, path)
	}
	if s.last, err = readState(path); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// resolve follows links to the file itself, which it makes if need be.
func resolve(path string) (string, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return "", err
	}
	f, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, newStateMode)
	if err != nil {
		return "", err
	}
	f.Close()
	return filepath.EvalSymlinks(path)
}

func (s *stateFile) close() { _ = s.lock.Close() }

func (s *stateFile) save(slot time.Time, unfinished int) error {
	s.last = record{stateVersion, slot.UTC(), unfinished}
	mode := newStateMode
	if info, err := os.Stat(s.path); err == nil {
		mode = info.Mode().Perm()
	}
	text, err := json.Marshal(s.last)
	if err == nil {
		err = atomicwriter.WriteFile(s.path, append(text, '\n'), mode)
	}
	if err != nil {
		return fmt.Errorf("saving state file %s: %w", s.path, err)
	}
	return nil
}

// readState returns the zero record if the file is missing, or empty as mktemp
// leaves it.
func readState(path string) (record, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return record{}, nil
	case err != nil:
		return record{}, fmt.Errorf("state file: %w", err)
	case !info.Mode().IsRegular() || info.Size() > maxStateSize:
		return record{}, fmt.Errorf("%s is not a state file; name a new file, or one that stagger wrote", path)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return record{}, fmt.Errorf("state file: %w", err)
	}
	last, err := decodeState(text)
	if err != nil {
		return record{}, fmt.Errorf("state file %s %w; it is left as it is, and removing it starts afresh", path, err)
	}
	return last, nil
}

func decodeState(text []byte) (record, error) {
	if len(text) == 0 {
		return record{}, nil
	}
	var r record
	err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\uFEFF")), &r)
	switch {
	case r.Version > stateVersion:
		return record{}, fmt.Errorf("has version %d, which needs a newer stagger", r.Version)
	case err != nil:
		return record{}, fmt.Errorf("is damaged (%w)", err)
	case r.Version != stateVersion || r.LastSlot.IsZero():
		return record{}, errors.New("is damaged (it needs a version and a last_slot)")
	}
	return r, nil
}
