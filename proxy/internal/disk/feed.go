package disk

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"sync"
)

const (
	// feedLength is how many entries a reader may fall behind and miss none.
	feedLength = 1 << 14
	feedHeader = 8
	feedSize   = feedHeader + feedLength*int64(len(Entry{}))
)

// An Entry is what one process tells the others through a [Feed].
type Entry = [16]byte

// A Feed carries entries between the processes that share a folder, also when
// the disk is full. Its file takes all of its room at the start, and holds the
// number of entries so far and then the latest of them, in a ring.
//
// If an entry cannot be written even so, as on a full copy-on-write file system,
// the file is made a byte longer. That takes no room, and tells the readers that
// they have missed something.
type Feed struct {
	file *os.File
	lock *lock // of those who append

	mu   sync.Mutex
	read position
}

type position struct {
	entries uint64
	size    int64
}

// Feed opens the folder's feed, at its end.
func (f *Folder) Feed() (*Feed, error) {
	base := filepath.Join(f.dir, "changes."+format)
	file, err := os.OpenFile(base, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	feed := &Feed{file: file, lock: newLock(base + ".lock")}
	if err = feed.allocate(); err == nil {
		feed.read, err = feed.end()
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return feed, nil
}

func (f *Feed) allocate() error {
	if f.lock.acquire() == nil {
		defer f.lock.release()
	}
	info, err := f.file.Stat()
	if err != nil || info.Size() >= feedSize {
		return err
	}
	if _, err := f.file.WriteAt(make([]byte, feedSize-info.Size()), info.Size()); err != nil {
		return f.file.Truncate(feedSize)
	}
	return nil
}

func (f *Feed) end() (position, error) {
	var header [feedHeader]byte
	info, err := f.file.Stat()
	if err != nil {
		return position{}, err
	}
	_, err = f.file.ReadAt(header[:], 0)
	return position{binary.BigEndian.Uint64(header[:]), info.Size()}, err
}

func offsetOf(entry uint64) int64 { return feedHeader + int64(entry%feedLength)*int64(len(Entry{})) }

// Read passes to hear what other processes have appended since the last Read or
// Append. The zero Entry stands for any that were missed. Read never waits for
// another process.
func (f *Feed) Read(hear func(Entry)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.read = f.readFrom(f.read, hear)
}

// History returns a function like Read, which starts at the first entry ever and
// includes those that this process has appended.
func (f *Feed) History() (read func(hear func(Entry))) {
	at := position{size: feedSize}
	return func(hear func(Entry)) { at = f.readFrom(at, hear) }
}

func (f *Feed) readFrom(start position, hear func(Entry)) position {
	end, err := f.end()
	if err == nil && end == start {
		return end
	}
	for n := start.entries; err == nil && n < end.entries && end.entries-start.entries < feedLength; n++ {
		var e Entry
		_, err = f.file.ReadAt(e[:], offsetOf(n))
		hear(e)
	}
	// Only now is it known whether the ring went round meanwhile.
	if latest, again := f.end(); err != nil || again != nil || end.size != start.size || latest.entries-start.entries >= feedLength {
		hear(Entry{})
	}
	return end
}

// Append does a Read, and then adds an entry for the other processes.
func (f *Feed) Append(e Entry, hear func(Entry)) {
	// A process that is frozen with the lock must not stop the others.
	locked := f.lock.acquire() == nil
	if locked {
		defer f.lock.release()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.read = f.readFrom(f.read, hear)
	if locked && f.write(e) == nil {
		f.read.entries++
	} else if f.file.Truncate(max(f.read.size, feedSize)+1) == nil {
		f.read.size++
	}
}

func (f *Feed) write(e Entry) error {
	if _, err := f.file.WriteAt(e[:], offsetOf(f.read.entries)); err != nil {
		return err
	}
	_, err := f.file.WriteAt(binary.BigEndian.AppendUint64(nil, f.read.entries+1), 0)
	return err
}

// Close ends the use of the feed.
func (f *Feed) Close() { _ = f.file.Close() }
