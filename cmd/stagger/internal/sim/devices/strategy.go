package devices

import (
	"strings"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/setting"
	"github.com/stagger/stagger/sleep"
)

// A Strategy is a way for a device to find its offset.
type Strategy struct {
	name, meaning string
	offset        func(mac uint64, window time.Duration) time.Duration
}

// The strategies.
var (
	None    = Strategy{"none", "No offset. Devices that get power together fetch together.", func(uint64, time.Duration) time.Duration { return 0 }}
	Modulo  = Strategy{"modulo", "The MAC modulo the window. Addresses in steps of 4 can leave seconds unused.", sleep.Modulo}
	Stagger = Strategy{"stagger", "The MAC gives each device a slot, and neighbouring addresses fill slots evenly.", sleep.Offset}
)

// Strategies returns them all.
func Strategies() []Strategy { return []Strategy{None, Modulo, Stagger} }

// ParseStrategy reads a strategy's name.
func ParseStrategy(name string) (Strategy, error) {
	for _, s := range Strategies() {
		if strings.EqualFold(strings.TrimSpace(name), s.name) {
			return s, nil
		}
	}
	return Strategy{}, setting.Errorf("unknown %s %q; use none, modulo or stagger", setting.Strategy, name)
}
