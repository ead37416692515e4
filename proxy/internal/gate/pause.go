package gate

import (
	"sync"
	"time"

	"github.com/maypok86/otter/v2"
)

const (
	// maxPause keeps one absurd Retry-After from ending the service for good.
	maxPause = 24 * time.Hour
	// pauseMemory is how long after its end a pause still calls for a probe.
	pauseMemory = time.Hour
	// maxPauses bounds the table, since callers choose their credentials.
	maxPauses = 100_000
)

// A Pause is how things stand for one credential. The zero value is no pause.
type Pause struct {
	Left    time.Duration // until a probe may go
	Strikes int           // how many times in a row the upstream has said no
	Probing bool          // a probe is under way
}

// Pauses are the pauses of one upstream, by credential.
type Pauses interface {
	Get(credential string) Pause
	// Extend starts a pause, or makes one longer. It never makes one shorter.
	Extend(credential string, length time.Duration, strikes int)
	// ClaimProbe reports true to one caller after a pause has run out.
	ClaimProbe(credential string) bool
	// EndProbe lifts the pause if the probe was answered, and otherwise makes
	// way for another probe.
	EndProbe(credential string, answered bool)
}

type memoryPauses struct {
	mu    sync.Mutex // makes reading and then writing one step
	table *otter.Cache[string, pauseRecord]
}

type pauseRecord struct {
	until   time.Time
	strikes int
	probing bool
}

// NewMemoryPauses returns pauses for one process.
func NewMemoryPauses() Pauses {
	return &memoryPauses{table: otter.Must(&otter.Options[string, pauseRecord]{MaximumSize: maxPauses})}
}

func (m *memoryPauses) Get(credential string) Pause {
	r, ok := m.table.GetIfPresent(credential)
	if !ok || !r.probing && time.Since(r.until) > pauseMemory {
		return Pause{}
	}
	return Pause{max(time.Until(r.until), 0), r.strikes, r.probing}
}

func (m *memoryPauses) Extend(credential string, length time.Duration, strikes int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	old := m.Get(credential)
	m.table.Set(credential, pauseRecord{until: time.Now().Add(max(length, old.Left)), strikes: max(strikes, old.Strikes)})
}

func (m *memoryPauses) ClaimProbe(credential string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	old := m.Get(credential)
	if old.Left > 0 || old.Probing {
		return false
	}
	m.table.Set(credential, pauseRecord{until: time.Now(), strikes: max(old.Strikes, 1), probing: true})
	return true
}

func (m *memoryPauses) EndProbe(credential string, answered bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch old := m.Get(credential); {
	case !old.Probing: // a newer pause has taken its place
	case answered:
		m.table.Invalidate(credential)
	default:
		m.table.Set(credential, pauseRecord{until: time.Now(), strikes: old.Strikes})
	}
}
