package offsets

import (
	"crypto/sha256"
	"encoding/binary"
	"strings"
	"time"

	"github.com/stagger/stagger"
	"github.com/stagger/stagger/cmd/stagger/internal/setting"
	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/sleep"
)

// A Method is a way to choose offsets.
type Method string

// The methods.
const (
	Auto     Method = "auto"     // stagger.PhaseOf, as the library and "stagger run" use
	Hash     Method = "hash"     // HashPhase
	Modulo   Method = "modulo"   // sleep.Modulo, which existing firmware uses
	Balanced Method = "balanced" // stagger.Nth, in the order of the Auto phases
)

// ParseMethod reads a method's name, and checks that it suits the window.
func ParseMethod(name string, window time.Duration) (Method, error) {
	switch m := Method(strings.ToLower(name)); m {
	case Auto, Hash, Modulo, Balanced:
		if m == Modulo && window%time.Second != 0 {
			return "", setting.Errorf("%s modulo needs a whole number of seconds, and %s is %s", setting.Method, setting.Window, units.FormatDuration(window))
		}
		return m, nil
	}
	return "", setting.Errorf("unknown %s %q; use auto, hash, modulo or balanced", setting.Method, name)
}

// HashPhase is the phase that a plain hash of the ID gives, which is how other
// tools spread a fleet.
func HashPhase(id, job string) stagger.Phase {
	var buf [128]byte
	text := append(append(buf[:0], job...), 0)
	if mac, ok := stagger.ParseMAC(id); ok {
		text = binary.BigEndian.AppendUint64(text, mac)
	} else {
		text = append(text, strings.ToLower(strings.TrimSpace(id))...)
	}
	sum := sha256.Sum256(text)
	return stagger.Phase(binary.BigEndian.Uint64(sum[:]))
}

func (m Method) check(ids []string) error {
	if m != Modulo {
		return nil
	}
	for _, id := range ids {
		if _, ok := stagger.ParseMAC(id); !ok {
			return setting.Errorf("%s modulo needs MAC addresses, and %q is not one; use %s auto", setting.Method, id, setting.Method)
		}
	}
	return nil
}

func (m Method) phase(id, job string) stagger.Phase {
	if m == Hash {
		return HashPhase(id, job)
	}
	return stagger.PhaseOf(id, job)
}

// offset chooses between the member's own phase and the one of its rank.
func (m Method) offset(id string, own, ranked stagger.Phase, window time.Duration) time.Duration {
	switch m {
	case Modulo:
		mac, _ := stagger.ParseMAC(id)
		return sleep.Modulo(mac, window)
	case Balanced:
		return ranked.Offset(window)
	}
	return own.Offset(window)
}
