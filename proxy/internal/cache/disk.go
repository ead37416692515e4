package cache

import (
	"maps"
	"sync"
	"time"

	"go.etcd.io/bbolt"

	"github.com/stagger/stagger/proxy/internal/disk"
)

const (
	// writeDelay gathers copies into one synced write. It is what a crash loses.
	writeDelay = 500 * time.Millisecond
	// maxQueued bounds the memory of the copies that wait for the disk. More are
	// not saved, and half as much is written without delay.
	maxQueued = 32 << 20
)

// A diskStore keeps copies across a restart. They are written in the background,
// and read one by one as they are missed, so a start takes no time for them.
type diskStore struct {
	file   *disk.File
	memory *memory // whose size bounds the file too

	mu        sync.Mutex
	queue     []queued
	bytes     int64        // of the queue, and of what is being written
	writing   map[Tag]bool // the resources and routes of what is being written
	unremoved map[Tag]bool // what a failed write has left in the file

	wake, hurry, closed chan struct{}
	writer              sync.WaitGroup
}

// queued are the records of one fetch.
type queued struct {
	records []record
	lineage lineage
	bytes   int64
}

// NewOnDisk returns a cache whose copies outlast the process. It takes over the
// file, in which it keeps up to size bytes of them.
func NewOnDisk(size int64, file *disk.File) *Cache {
	c := New(size)
	s := &diskStore{
		file: file, memory: c.memory, writing: map[Tag]bool{}, unremoved: map[Tag]bool{},
		wake: make(chan struct{}, 1), hurry: make(chan struct{}, 1), closed: make(chan struct{}),
	}
	s.writer.Go(s.keepWriting)
	c.store = s
	return c
}

func (s *diskStore) close() {
	close(s.closed)
	s.writer.Wait()
	s.file.Close()
}

func (s *diskStore) lease(l lineage, _ Key, _ time.Duration) lease { return diskLease{s, l} }

type diskLease struct {
	*diskStore
	lineage lineage
}

// load always has the claim, as no other process shares the file.
func (l diskLease) load(keys []Key, room *reservation, _ bool) (records []record, claimed bool) {
	l.mu.Lock()
	outdated := l.unremoved[l.lineage.resource()] || l.unremoved[l.lineage.route()] || l.unremoved[everything]
	l.mu.Unlock()
	if outdated {
		return nil, true
	}
	_ = l.file.View(func(b *bbolt.Bucket) error {
		for _, k := range keys {
			if l.memory.copies.get(k, time.Now()) != nil {
				continue // the file has nothing newer
			}
			if sealed := (shelf{b}).get(addressOf(l.lineage.resource(), k)); sealed != nil && room.grow(int64(len(sealed))) {
				if r, ok := unseal(k, sealed); ok && time.Now().Before(r.Until) {
					records = append(records, r)
				}
			}
		}
		return nil
	})
	return records, true
}

func (l diskLease) end(records []record) {
	q := queued{records: records, lineage: l.lineage}
	for _, r := range records {
		q.bytes += sizeOf(r.Entry)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(records) == 0 || l.bytes >= maxQueued {
		return
	}
	l.lineage.retain()
	l.queue, l.bytes = append(l.queue, q), l.bytes+q.bytes
	signal(l.wake)
	if l.bytes >= maxQueued/2 {
		signal(l.hurry)
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (s *diskStore) keepWriting() {
	defer s.write()
	for {
		select {
		case <-s.wake:
		case <-s.closed:
			return
		}
		select {
		case <-time.After(writeDelay):
		case <-s.hurry:
		case <-s.closed:
			return
		}
		s.write()
	}
}

// write saves the queue. If that fails, the copies are only in memory.
func (s *diskStore) write() {
	s.mu.Lock()
	batch, unremoved := s.queue, maps.Clone(s.unremoved)
	s.queue = nil
	for _, q := range batch {
		s.writing[q.lineage.resource()], s.writing[q.lineage.route()] = true, true
	}
	s.mu.Unlock()
	if len(batch)+len(unremoved) == 0 {
		return
	}

	err := s.file.Update(func(b *bbolt.Bucket) error { return s.apply(shelf{b}, unremoved, batch) })

	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.writing)
	for _, q := range batch {
		s.bytes -= q.bytes
		q.lineage.release()
	}
	if err == nil {
		maps.DeleteFunc(s.unremoved, func(tag Tag, _ bool) bool { return unremoved[tag] })
	} else if len(s.unremoved) > 0 {
		signal(s.wake)
	}
}

func (s *diskStore) apply(sh shelf, remove map[Tag]bool, batch []queued) error {
	if err := sh.removeTagged(remove); err != nil {
		return err
	}
	for _, q := range batch {
		if q.lineage.ended() {
			continue
		}
		for _, r := range q.records {
			if err := sh.put(addressOf(q.lineage.resource(), r.key), q.lineage.route(), r.Until, r.seal()); err != nil {
				return err
			}
		}
	}
	return sh.shrink(s.memory.size.Load(), time.Now())
}

// invalidate returns once the copies would stay gone after a crash. Most writes
// are to resources without any, and do not wait for the disk.
func (s *diskStore) invalidate(resource Tag, _ []Key) {
	s.mu.Lock()
	present := s.writing[resource]
	s.mu.Unlock()
	if !present {
		_ = s.file.View(func(b *bbolt.Bucket) error {
			present = len(shelf{b}.addressesOf(resource)) > 0
			return nil
		})
	}
	if present {
		s.remove(resource, func(sh shelf) error { return sh.removeAll(sh.addressesOf(resource)) })
	}
}

func (s *diskStore) purge(route Tag) {
	s.remove(route, func(sh shelf) error { return sh.removeTagged(map[Tag]bool{route: true}) })
}

// remove leaves to the writer what it fails to do.
func (s *diskStore) remove(tag Tag, work func(shelf) error) {
	if s.file.Update(func(b *bbolt.Bucket) error { return work(shelf{b}) }) != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.unremoved[tag] = true
		signal(s.wake)
	}
}
