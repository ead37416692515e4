package cache

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"go.etcd.io/bbolt"

	"github.com/stagger/stagger/proxy/internal/disk"
	"github.com/stagger/stagger/proxy/internal/redis"
)

// An outbox holds the changes that Redis has yet to hear of. They are also in the
// state folder, if there is one, or a restart would bring back what they outdate.
// Any replica on that folder sends them.
type outbox struct {
	file *disk.Watch // may be nil

	mu      sync.Mutex
	changes map[Tag]*change // a pointer tells a change from a later one of the same tag
}

func newOutbox(folder *disk.Folder, conn *redis.Conn) *outbox {
	o := &outbox{changes: map[Tag]*change{}}
	if folder != nil {
		prefix := sha256.Sum256([]byte(conn.Key("")))
		file := folder.Share(fmt.Sprintf("outbox-%x", prefix[:6]))
		_ = file.Use((*disk.File).Grow)
		o.file = file.Watch()
	}
	return o
}

func (o *outbox) has(tags ...Tag) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.ContainsFunc(tags, func(tag Tag) bool { return o.changes[tag] != nil })
}

// add returns once the change would outlast a crash.
func (o *outbox) add(tag Tag, c change) {
	o.mu.Lock()
	if len(o.changes) >= maxChanges {
		tag, c = everything, change{PurgedAt: time.Now()}
	}
	o.changes[tag] = &c
	o.mu.Unlock()
	o.useFile(func(f *disk.File) error { return disk.Store(f, string(tag[:]), c) })
}

// empty passes all changes to send, and forgets them if that succeeds.
func (o *outbox) empty(send func(map[Tag]change) error) {
	if o.file != nil && o.file.Changed() {
		o.useFile(func(*disk.File) error { return nil })
	}
	o.mu.Lock()
	taken, changes := maps.Clone(o.changes), map[Tag]change{}
	o.mu.Unlock()
	for tag, c := range taken {
		changes[tag] = *c
	}
	if len(changes) == 0 || send(changes) != nil {
		return
	}

	forget := func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		maps.DeleteFunc(o.changes, func(tag Tag, c *change) bool { return taken[tag] == c })
	}
	defer forget() // also if there is no file to use
	o.useFile(func(f *disk.File) error {
		forget()
		return f.Update(func(b *bbolt.Bucket) error {
			for tag := range taken {
				if !o.has(tag) {
					if err := b.Delete(tag[:]); err != nil {
						return err
					}
				}
			}
			return nil
		})
	})
}

// useFile takes on what other processes have put in the file, and then does work.
// The file logs its own troubles.
func (o *outbox) useFile(work func(*disk.File) error) {
	if o.file == nil {
		return
	}
	_ = o.file.Use(func(f *disk.File, changed bool) error {
		if changed {
			if err := f.View(o.load); err != nil {
				return err
			}
		}
		return work(f)
	})
}

func (o *outbox) load(b *bbolt.Bucket) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return b.ForEach(func(key, record []byte) error {
		if len(key) != len(Tag{}) {
			return nil // the padding of a Grow that was cut short
		}
		c, err := disk.Decode[change](record)
		if have := o.changes[Tag(key)]; err == nil && (have == nil || !have.PurgedAt.After(c.PurgedAt)) {
			o.changes[Tag(key)] = &c
		}
		return err
	})
}
