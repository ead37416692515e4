package test

import (
	"encoding/hex"
	"testing"

	"github.com/stagger/stagger/internal/realweek"
	"github.com/stagger/stagger/sleep"
)

// stagger.h of commit 27bc7b3 stored this state. It had learned that its sleep
// clock is 5 % slow, the weather had failed three times, and a wake on request
// was pending. The wakes are those that the same commit went on to make, with
// three more failures.
func TestStateOfVersion1Opens(t *testing.T) {
	l := &life{zone: berlin, config: realweek.Config(0x240AC4000110, berlin.location)}
	if _, err := hex.Decode(l.stored[:], []byte("113a4f17e405a7df013fcc0c07a90e0190160fe0db19b718c0a9eca739000000"+
		"2ca0f5432623b71890160fe0db19b7180300000000000000"+
		"2c2c2046b64db7182c2c2046b64db7180000000000000000"+
		"64faa3561e45b71864faa3561e45b7180000000000000000")); err != nil {
		t.Fatal(err)
	}
	planner, err := sleep.New(l.config)
	if err != nil {
		t.Fatal(err)
	}
	state := l.stored
	for i, want := range []struct{ wall, due, requested, sleep int64 }{
		{1780920609798, 1, 0, 746123},
		{1780921395227, 1, 0, 1607504},
		{1780923085106, 1, 0, 2716114},
		{1780925939025, 1, 0, 4651367},
		{1780930824960, 1, 0, 7162773},
		{1780938347871, 0, 1, 3119115},
		{1780941624941, 1, 0, 25283448},
		{1780968174561, 4, 0, 7282316},
		{1780975822992, 1, 0, 1712317},
	} {
		got := l.wake(&planner, &state, input{Wall: want.wall, Failed: flag(i < 3) << 1, Told: -1, WakeIn: -1, AwakeAtEnd: 2000, WallAtEnd: want.wall + 2000})
		// Each wake measures the drift anew, and may round it another way.
		rounding := want.sleep >> 15
		if got.ColdBoot != 0 || got.Due != want.due || got.Requested != want.requested || max(got.Sleep-want.sleep, want.sleep-got.Sleep) > rounding {
			t.Errorf("wake %d: %+v, want %+v", i, got, want)
		}
	}
	replayOnHost(t, []*life{l})
}
