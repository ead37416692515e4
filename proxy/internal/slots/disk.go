package slots

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"go.etcd.io/bbolt"

	"github.com/stagger/stagger/proxy/internal/disk"
)

const (
	// diskLease is how much longer than needed the file holds a slot, in seconds.
	// A device's record is thus written once a day, however often it wakes.
	diskLease = 24 * 60 * 60
	// longSleep is the exception: a sleep that is longer than usual by this much is
	// written at once. So after a restart, any other device is due by then.
	longSleep = time.Hour

	// Reading what another proxy has written means reading the whole file. If
	// that takes longer than slowRead, as for a very large fleet, the next read
	// waits readShare times as long as this one took.
	slowRead  = 50 * time.Millisecond
	readShare = 20
)

// A diskStore is a table that outlasts the process in a file, which other proxies may
// be using too. If two give one device a slot, the first in the file holds.
//
// A record's key is the device, and its value the second and the end of the slot,
// all as big-endian numbers.
type diskStore struct {
	*memoryStore
	file     *disk.Watch
	nextRead atomic.Int64 // in Unix nanoseconds
	writing  atomic.Bool  // the file has just been read, and is ours for the moment

	folder   *disk.Folder
	urls     []string // of the proxy's upstreams
	version1 disk.Takeover
}

// newDiskStore loads what the file has. Devices that are lost to damage, which the
// file reports, get new slots.
func newDiskStore(m *memoryStore, folder *disk.Folder, name string, urls []string) *diskStore {
	m.changed = map[device]bool{}
	file := folder.Share(fmt.Sprintf("slots-%s-%d", name, m.seconds))
	s := &diskStore{memoryStore: m, file: file.Watch(), folder: folder, urls: urls}
	s.sync()
	// The lease would hide for a day that a fleet no longer reaches the proxy.
	usual := s.usualEnd(time.Now())
	for d, held := range s.devices {
		held.until = min(held.until, max(held.stored-diskLease, usual))
		s.devices[d] = held
	}
	return s
}

// usualEnd returns the latest end of a slot whose device has begun no long sleep.
func (s *diskStore) usualEnd(now time.Time) uint32 {
	return uint32(now.Add(longSleep).Unix()) + uint32(s.seconds/2+(1+missedWakes)*s.seconds)
}

// assign looks in the file before it takes a device for new.
func (s *diskStore) assign(v visit) (slot, bool) {
	s.mu.Lock()
	held, known := s.devices[v.device]
	if known && v.until > s.usualEnd(v.now) {
		held.stored = 0 // so that it is written
		s.devices[v.device] = held
	}
	s.mu.Unlock()
	if !known && s.version1.Held() {
		s.takeOverVersion1()
	}
	if !known && !s.writing.Load() && s.readDue() {
		_ = s.file.Use(s.read)
	}
	return s.memoryStore.assign(v)
}

func (s *diskStore) readDue() bool {
	return time.Now().UnixNano() >= s.nextRead.Load() && s.file.Changed()
}

// sync takes on the slots that other proxies have written, and writes those that
// have changed here.
func (s *diskStore) sync() {
	s.takeOverVersion1()
	s.mu.Lock()
	idle := len(s.changed) == 0
	s.mu.Unlock()
	if idle && !s.readDue() {
		return
	}
	defer s.writing.Store(false)
	_ = s.file.Use(func(f *disk.File, changed bool) error {
		if err := s.read(f, changed); err != nil {
			return err
		}
		s.writing.Store(true)
		return s.write(f)
	})
}

// read makes the table agree with the file, if others have written that.
func (s *diskStore) read(f *disk.File, changed bool) error {
	if !changed {
		return nil
	}
	began, found := time.Now(), map[device]bool{}
	err := s.each(f, func(d device, stored slot) {
		s.mu.Lock()
		defer s.mu.Unlock()
		found[d] = true
		if held, known := s.devices[d]; !known || held.second != stored.second || held.stored < stored.stored {
			s.adopt(d, stored)
		}
	})

	s.mu.Lock()
	defer s.mu.Unlock()
	for d := range s.devices {
		if !found[d] { // the file was damaged, or another proxy saw the device no more
			s.change(d)
		}
	}
	s.sweep(began)
	if took := time.Since(began); took > slowRead {
		s.nextRead.Store(began.Add(readShare * took).UnixNano())
	}
	return err
}

func (s *diskStore) each(f *disk.File, visit func(device, slot)) error {
	return f.View(func(b *bbolt.Bucket) error {
		return b.ForEach(func(key, value []byte) error {
			if len(key) != 8 || len(value) != 8 || binary.BigEndian.Uint32(value) >= uint32(s.seconds) {
				return disk.ErrDamaged
			}
			until := binary.BigEndian.Uint32(value[4:])
			visit(device(binary.BigEndian.Uint64(key)), slot{second: int32(binary.BigEndian.Uint32(value)), until: until, stored: until})
			return nil
		})
	})
}

// write saves the slots that have changed.
func (s *diskStore) write(f *disk.File) error {
	s.mu.Lock()
	changed, slots := slices.Collect(maps.Keys(s.changed)), map[device]slot{}
	s.changed = map[device]bool{}
	for _, d := range changed {
		if held, ok := s.devices[d]; ok {
			if held.until > held.stored {
				held.stored = held.until + diskLease
			}
			s.devices[d], slots[d] = held, held
		}
	}
	s.mu.Unlock()
	if len(changed) == 0 {
		return nil
	}

	slices.Sort(changed) // bbolt is far quicker with keys in order
	err := f.Update(func(b *bbolt.Bucket) (err error) {
		for _, d := range changed {
			key := binary.BigEndian.AppendUint64(nil, uint64(d))
			if held, ok := slots[d]; ok {
				err = b.Put(key, binary.BigEndian.AppendUint64(nil, uint64(held.second)<<32|uint64(held.stored)))
			} else {
				err = b.Delete(key)
			}
			if err != nil {
				break
			}
		}
		return err
	})
	if err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, d := range changed {
			s.change(d)
		}
	}
	return err
}

// takeOverVersion1 moves in the slots of the first state folder, whose records are
// as they are now. Where two files differ, the later one holds. If the process that
// wrote them still runs, or the disk is full, the next call tries again.
func (s *diskStore) takeOverVersion1() {
	if s.version1.Done() {
		return
	}
	s.version1.Run(s.folder, "slots-%x-"+strconv.Itoa(s.seconds), s.urls, func(files []*disk.File) error {
		return s.file.Use(func(f *disk.File, changed bool) error {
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
	})
}
