package devices

import (
	"strings"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/setting"
	"github.com/stagger/stagger/sleep"
)

// A Strategy is a way for a device to find its offset.
type Strategy string

// The strategies.
const (
	None    Strategy = "none"
	Modulo  Strategy = "modulo"
	Stagger Strategy = "stagger"
)

// Strategies returns them all.
func Strategies() []Strategy { return []Strategy{None, Modulo, Stagger} }

// ParseStrategy reads a strategy's name.
func ParseStrategy(name string) (Strategy, error) {
	switch s := Strategy(strings.ToLower(strings.TrimSpace(name))); s {
	case None, Modulo, Stagger:
		return s, nil
	}
	return "", setting.Errorf("unknown %s %q; use none, modulo or stagger", setting.Strategy, name)
}

func (s Strategy) offset(mac uint64, window time.Duration) time.Duration {
	switch s {
	case Modulo:
		return sleep.Modulo(mac, window)
	case Stagger:
		return sleep.Offset(mac, window)
	}
	return 0
}

func (s Strategy) meaning() string {
	switch s {
	case Modulo:
		return "The MAC modulo the window. Addresses in steps of 4 can leave seconds unused."
	case Stagger:
		return "The MAC gives each device a slot, and neighbouring addresses fill slots evenly."
	}
	return "No offset. Devices that get power together fetch together."
}
