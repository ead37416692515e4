package sleep_test

import (
	"testing"
	"time"

	"github.com/stagger/stagger/sleep"
)

func TestModulo(t *testing.T) {
	for _, c := range []struct {
		mac          uint64
		window, want time.Duration
	}{
		{0xDEADBEEF, time.Minute, 59 * time.Second},
		{0x240A_DEADBEEF, time.Minute, 59 * time.Second}, // the first two bytes do not count
		{0xDEADBEEF, 60900 * time.Millisecond, 59 * time.Second},
		{0xDEADBEEF, 999 * time.Millisecond, 0},
		{0xDEADBEEF, -time.Minute, 0},
	} {
		if got := sleep.Modulo(c.mac, c.window); got != c.want {
			t.Errorf("Modulo(%#x, %v) = %v, want %v", c.mac, c.window, got, c.want)
		}
	}
}
