package slots

import (
	"sync"
	"time"
)

// NewMemory returns a table for one process and up to limit devices. The
// period must be a whole number of seconds.
func NewMemory(period time.Duration, limit int) *Table {
	return &Table{period, newMemory(period, limit)}
}

type memory struct {
	seconds int
	limit   int

	mu      sync.Mutex
	devices map[device]slot
	loads   loads
	inflow  inflow
	swept   int64
}

// A slot is small, as there may be millions. Times are Unix seconds.
type slot struct {
	until   uint32
	shared  uint32 // until when Redis holds it, if that is in use
	second  int32
	onTrial bool // it was kept for the device although others were emptier
}

func newMemory(period time.Duration, limit int) *memory {
	seconds := int(period / time.Second)
	return &memory{seconds: seconds, limit: limit, devices: map[device]slot{}, loads: newLoads(seconds)}
}

func (m *memory) len() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.devices)
}

func (m *memory) seat(d device, now, until time.Time) (int, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s, known := m.devices[d]
	switch {
	case !known && !m.hasRoom(now):
		return 0, false
	case !known:
		s = m.choose(now)
	case s.onTrial && now.Unix()-m.inflow.opened >= int64(m.seconds):
		// The whole fleet has been seen, so the floor is known.
		s.onTrial = false
		if floor := (len(m.devices) + m.seconds - 1) / m.seconds; int(m.loads.count[s.second]) > floor {
			s.second = int32(m.loads.leastLoaded(int(s.second)))
		}
	}
	s.until = max(s.until, uint32(until.Unix()))
	m.put(d, s)
	return int(s.second), true
}

func (m *memory) arrivalSecond(now time.Time) int { return int(now.Unix() % int64(m.seconds)) }

func (m *memory) choose(now time.Time) slot {
	arrival := m.arrivalSecond(now)
	room := m.inflow.arrive(now.Unix(), m.seconds)
	if load := m.loads.count[arrival]; load > m.loads.least && int(load) < room {
		return slot{second: int32(arrival), onTrial: true}
	}
	return slot{second: int32(m.loads.leastLoaded(arrival))}
}

func (m *memory) put(d device, s slot) {
	if old, known := m.devices[d]; !known {
		m.loads.add(int(s.second))
	} else if old.second != s.second {
		m.loads.remove(int(old.second))
		m.loads.add(int(s.second))
	}
	m.devices[d] = s
}

// hasRoom frees the slots of devices that have stayed away, a few times a
// period, and reports whether one more device fits.
func (m *memory) hasRoom(now time.Time) bool {
	if second := now.Unix(); second-m.swept > int64(m.seconds/4) {
		m.swept = second
		for d, s := range m.devices {
			if int64(s.until) < second {
				m.loads.remove(int(s.second))
				delete(m.devices, d)
			}
		}
	}
	return len(m.devices) < m.limit
}
