package slots

import (
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"time"

	"go.etcd.io/bbolt"

	"github.com/stagger/stagger/proxy/internal/disk"
)

// diskLease is how much longer than needed the file holds a slot, in seconds.
// A device's record is thus written once a day, however often it wakes.
const diskLease = 24 * 60 * 60

// A saved is the table of one process, which outlasts it in a file. A record's
// key is the device, and its value the second and the end of the slot, all as
// big-endian numbers.
type saved struct {
	*memory
	file *disk.File
}

// newSaved loads what the file has. Devices that are lost to damage, which the
// file reports, get new slots.
func newSaved(m *memory, file *disk.File) *saved {
	m.changed = map[device]bool{}
	err := file.View(func(b *bbolt.Bucket) error {
		return b.ForEach(func(key, value []byte) error {
			if len(key) != 8 || len(value) != 8 || binary.BigEndian.Uint32(value) >= uint32(m.seconds) {
				return disk.ErrDamaged
			}
			until := binary.BigEndian.Uint32(value[4:])
			m.adopt(device(binary.BigEndian.Uint64(key)), slot{second: int32(binary.BigEndian.Uint32(value)), until: until, stored: until})
			return nil
		})
	})
	if err != nil {
		m.changeAll()
	}
	m.sweep(time.Now())
	return &saved{m, file}
}

// sync writes the slots that have changed.
func (s *saved) sync() {
	s.mu.Lock()
	changed, slots := slices.Collect(maps.Keys(s.changed)), map[device]slot{}
	s.changed = map[device]bool{}
	for _, d := range changed {
		if held, ok := s.devices[d]; ok {
			held.stored = held.until + diskLease
			s.devices[d], slots[d] = held, held
		}
	}
	s.mu.Unlock()
	if len(changed) == 0 {
		return
	}

	slices.Sort(changed) // bbolt is far quicker with keys in order
	err := s.file.Update(func(b *bbolt.Bucket) (err error) {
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

	s.mu.Lock()
	defer s.mu.Unlock()
	if errors.Is(err, disk.ErrDamaged) {
		s.changeAll()
	} else if err != nil {
		for _, d := range changed {
			s.changed[d] = true
		}
	}
}
