package sleep_test

import (
	"bytes"
	"encoding/hex"
	"testing"

	"github.com/stagger/stagger/sleep"
)

func (d *device) coldBoot() bool {
	wake := d.planner.Wake(&d.state, sleep.Clock{})
	return wake.ColdBoot()
}

func TestDamagedStateIsAColdBoot(t *testing.T) {
	d := powerOn(t, every(hour, hour, hour, hour, hour, hour, hour, hour), noon)
	d.runFor(day)
	if d.coldBoot() {
		t.Fatal("a sound state counts as a cold boot")
	}
	sound := d.state
	for bit := range 8 * len(sound) {
		d.state = sound
		d.state[bit/8] ^= 1 << (bit % 8)
		if !d.coldBoot() {
			t.Fatalf("bit %d was flipped unnoticed", bit)
		}
	}
	d.state = sleep.State(bytes.Repeat([]byte{0xFF}, len(sound)))
	d.wantSleeps(t, 59*second, hour)
}

func TestStateOfOtherSettingsIsAColdBoot(t *testing.T) {
	old := powerOn(t, every(day), noon)
	old.runFor(hour)
	otherDevice, otherHours := every(day), every(day)
	otherDevice.MAC += 60
	otherHours.Quiet = night
	for _, c := range []sleep.Config{every(minute), every(day, day), otherDevice, otherHours} {
		d := powerOn(t, c, old.now)
		if d.state = old.state; !d.coldBoot() {
			t.Errorf("%+v accepted the state", c)
		}
	}
}

// RTC memory can outlive a firmware update, so this state must always open.
func TestStateOfVersion1(t *testing.T) {
	const stored = "00d92f05bd73ecfc0103000000000000004c4e3fccb6b71800b864d945000000" +
		"004c4e3fccb6b718004c4e3fccb6b7180000000000000000"
	d := powerOn(t, every(5*minute), noon.Add(159*second))
	if _, err := hex.Decode(d.state[:], []byte(stored)); err != nil {
		t.Fatal(err)
	}
	d.wantSleeps(t, 200*second, 300*second)
}
