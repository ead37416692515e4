package sleep_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stagger/stagger"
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

func TestOffsetIsThatOfPhaseOf(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		mac, window := r.Uint64()>>16, time.Duration(r.Int64N(int64(day)))
		if got, want := sleep.Offset(mac, window), stagger.PhaseOf(fmt.Sprintf("%012x", mac), "").Offset(window); got != want {
			t.Fatalf("Offset(%#x, %v) = %v, want %v", mac, window, got, want)
		}
	}
}
