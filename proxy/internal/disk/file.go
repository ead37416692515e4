package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"go.etcd.io/bbolt"

	"github.com/stagger/stagger/internal/throttle"
)

// ErrDamaged is the error of a transaction that met damage. The file is empty
// from then on.
var ErrDamaged = errors.New("the file is damaged")

// A File is one bucket of keys and values. It is safe for use by many
// goroutines, and logs its own troubles.
type File struct {
	base     string // the path, without its ending
	lock     *flock.Flock
	log      *slog.Logger
	failures throttle.Warning

	writing sync.Mutex   // bbolt's own lock stays held after some panics
	updates int          // so far; guarded by writing
	mu      sync.RWMutex // written to replace db
	db      *bbolt.DB    // nil once closed
}

func (f *File) path() string { return f.base + ".db" }

// take opens the file, unless somebody else has it open.
func (f *File) take() (free bool, err error) {
	if free, err = f.lock.TryLock(); !free {
		return false, err
	}
	if err = f.open(); err != nil {
		f.Close()
	}
	return err == nil, err
}

// open needs the lock.
func (f *File) open() error {
	if _, err := os.Stat(f.path()); errors.Is(err, fs.ErrNotExist) {
		return f.create()
	}
	err := guard(func() (err error) {
		if f.db, err = bbolt.Open(f.path(), 0o600, nil); err != nil {
			return err
		}
		return f.db.View(inBucket(func(*bbolt.Bucket) error { return nil }))
	})
	if err == nil || errors.As(err, new(syscall.Errno)) {
		return err
	}
	return f.replace(err)
}

func (f *File) create() (err error) {
	if f.db, err = bbolt.Open(f.path(), 0o600, nil); err == nil {
		err = f.db.Update(func(tx *bbolt.Tx) error {
			_, err := tx.CreateBucket([]byte(format))
			return err
		})
	}
	if err != nil {
		f.closeDB()
		_ = os.Remove(f.path()) // or it would pass for a damaged one
	}
	return err
}

// replace swaps a damaged file for an empty one.
func (f *File) replace(cause error) error {
	f.log.Error("a state file is damaged, and starts afresh", "error", cause)
	if db := f.db; db != nil {
		f.db = nil
		go func() { _ = guard(db.Close) }() // it may never return
	}
	// The mark comes first, so that no crash makes the loss look like a first start.
	if err := os.WriteFile(f.base+".damaged", nil, 0o600); err != nil {
		return err
	}
	if err := os.Remove(f.path()); err != nil {
		return err
	}
	return f.create()
}

// DamagedAt returns when the file last lost its contents, or the zero time.
func (f *File) DamagedAt() time.Time { return modified(f.base + ".damaged") }

func modified(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// guard returns ErrDamaged where bbolt, on a damaged file, panics or reads
// outside its memory map.
func guard(work func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("%w: %v", ErrDamaged, p)
		}
	}()
	return work()
}

func inBucket(work func(*bbolt.Bucket) error) func(*bbolt.Tx) error {
	return func(tx *bbolt.Tx) error {
		if b := tx.Bucket([]byte(format)); b != nil {
			return work(b)
		}
		return ErrDamaged
	}
}

// View reads. The bucket's bytes are valid only until work returns.
func (f *File) View(work func(*bbolt.Bucket) error) error {
	return f.transact((*bbolt.DB).View, work)
}

// Update makes changes, all or none, and returns once they would outlast a
// power cut.
func (f *File) Update(work func(*bbolt.Bucket) error) error {
	f.writing.Lock()
	defer f.writing.Unlock()
	f.updates++
	err := f.transact((*bbolt.DB).Update, work)
	if err != nil && !errors.Is(err, ErrDamaged) {
		f.warn(err)
	}
	return err
}

func (f *File) warn(err error) {
	f.failures.Log(f.log, slog.LevelError, "a state file cannot be written", "error", err)
}

func (f *File) transact(kind func(*bbolt.DB, func(*bbolt.Tx) error) error, work func(*bbolt.Bucket) error) error {
	f.mu.RLock()
	db, err := f.db, fs.ErrClosed
	if db != nil {
		err = guard(func() error { return kind(db, inBucket(work)) })
	}
	f.mu.RUnlock()
	if errors.Is(err, ErrDamaged) {
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.db == db {
			err = errors.Join(err, f.replace(err))
		}
	}
	return err
}

// Close lets another process have the file.
func (f *File) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closeDB()
	_ = f.lock.Unlock()
}

func (f *File) closeDB() {
	if f.db != nil {
		_ = f.db.Close() // all that was written has been synced
		f.db = nil
	}
}
