package slots

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// A memoryStore is the table of one process.
type memoryStore struct {
	seconds int
	limit   *atomic.Int64

	mu      sync.Mutex
	devices map[device]slot
	loads   loads
	swept   int64
	changed map[device]bool // those that Redis or the file has yet to hear of; nil without either
}

// A slot is small, as there may be millions. Times are Unix seconds.
type slot struct {
	second  int32
	until   uint32
	stored  uint32 // until when Redis or the file holds it
	periods uint32 // as in the device's last visit
}

func (s slot) endsBefore(t time.Time) bool { return int64(s.until) < t.Unix() }

func newMemoryStore(period time.Duration, limit *atomic.Int64) *memoryStore {
	seconds := int(period / time.Second)
	return &memoryStore{seconds: seconds, limit: limit, devices: map[device]slot{}, loads: newLoads(seconds)}
}

func (m *memoryStore) assign(v visit) (slot, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	found, known := m.devices[v.device]
	if !known {
		m.sweep(v.now)
		if int64(len(m.devices)) >= m.limit.Load() {
			return slot{}, false
		}
		found.second = int32(m.loads.choose(v.device, m.secondOf(v.now)))
		m.loads.add(int(found.second))
	}
	s := found
	s.until, s.periods = max(s.until, v.until), v.periods
	m.devices[v.device] = s
	if s.until > s.stored {
		m.change(v.device)
	}
	return found, true
}

// change and changeAll need the lock.
func (m *memoryStore) change(d device) {
	if m.changed != nil {
		m.changed[d] = true
	}
}

func (m *memoryStore) changeAll() {
	for d := range m.devices {
		m.change(d)
	}
}

func (m *memoryStore) secondOf(t time.Time) int { return int(t.Unix() % int64(m.seconds)) }

// adopt records a slot that was given elsewhere, in place of any that the
// device has here. The caller holds the lock.
func (m *memoryStore) adopt(d device, given slot) {
	s, known := m.devices[d]
	if known {
		m.loads.remove(int(s.second))
	} else {
		s.periods = given.periods
	}
	m.loads.add(int(given.second))
	s.second, s.until, s.stored = given.second, max(s.until, given.until), max(s.stored, given.stored)
	m.devices[d] = s
}

// sweep frees the slots of devices that have stayed away, but only a few times
// a period. The caller holds the lock.
func (m *memoryStore) sweep(now time.Time) {
	if now.Unix()-m.swept <= int64(m.seconds/4) {
		return
	}
	m.swept = now.Unix()
	for d, s := range m.devices {
		if s.endsBefore(now) {
			m.loads.remove(int(s.second))
			delete(m.devices, d)
			m.change(d)
		}
	}
}

func (m *memoryStore) count(now, soon time.Time) (held, ending int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	seen := 0
	for _, s := range m.devices {
		if !s.endsBefore(now) {
			held++
			if s.endsBefore(soon) {
				ending++
			}
		}
		seen++
		if seen%4096 == 0 { // requests must not wait for a million devices
			m.mu.Unlock()
			runtime.Gosched()
			m.mu.Lock()
		}
	}
	return held, ending
}
