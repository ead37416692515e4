package sleep_test

import (
	"bytes"
	"encoding/hex"
	"testing"
	"time"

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
	for _, c := range []sleep.Config{every(minute), every(day, day), every(0, day), otherDevice, otherHours} {
		d := powerOn(t, c, old.now)
		if d.state = old.state; !d.coldBoot() {
			t.Errorf("%+v accepted the state", c)
		}
	}
}

// restore gives the device a state that commit dd08c71 wrote. RTC memory can
// outlive a firmware update, so such a state must always open. The wakes that
// the tests then expect are those that the same commit went on to make.
func (d *device) restore(t *testing.T, stored string) {
	t.Helper()
	if _, err := hex.Decode(d.state[:], []byte(stored)); err != nil {
		t.Fatal(err)
	}
	if d.coldBoot() {
		t.Fatal("a state of version 1 counts as a cold boot")
	}
}

func TestStateOfVersion1(t *testing.T) {
	d := powerOn(t, every(5*minute), noon.Add(159*second))
	d.restore(t, "00d92f05bd73ecfc0103000000000000004c4e3fccb6b71800b864d945000000"+
		"004c4e3fccb6b718004c4e3fccb6b7180000000000000000")
	d.wantSleeps(t, 200*second, 300*second)
}

// The state was stored at 18:09:55, during an outage. Task 0 had failed three
// times and was waiting to retry. Tasks 1 and 2 were waiting for their active
// hours, and task 2 had failed five times.
func TestStateOfVersion1KeepsFailuresAndHours(t *testing.T) {
	berlin := loadZone(t, "Europe/Berlin")
	c := sleep.Config{
		MAC: 0x246F28ABCD10, Window: 5 * minute, Backoff: 2 * minute, Quiet: night, Zone: berlin,
		Tasks: []sleep.Task{
			{Interval: 4 * hour},
			{Interval: hour, Active: sleep.Hours{From: 6 * hour, To: 9 * hour}},
			{Interval: 90 * minute, Active: sleep.Hours{From: 13 * hour, To: 17 * hour}},
		},
	}
	alarm := time.Date(2026, 6, 10, 18, 19, 13, 99641466, berlin)
	d := powerOn(t, c, alarm)
	d.restore(t, "83c57d926f2a615601030000000000007a32fc449cc4b718704fe9d481000000"+
		"0d6959c3afd0b7187a32fc449cc4b7180300000000000000"+
		"0de3e2a7dfeab7180de3e2a7dfeab7180000000000000000"+
		"0d43effcca01b8180d43effcca01b8180500000000000000")

	// Only another failure shows a count, by the wait that follows it.
	d.fails = func(now time.Time) bool {
		return now.Before(alarm.Add(30*minute)) || now.In(berlin).Format("15:04") == "13:00"
	}
	d.runFor(day)
	d.wantFetches(t, 0, time.TimeOnly, berlin, "18:19:13", "18:35:22", "19:38:53", "22:00:30", "05:30:23", "09:30:23", "13:30:23", "17:30:23")
	d.wantFetches(t, 1, time.TimeOnly, berlin, "06:00:23", "07:00:23", "08:00:23")
	d.wantFetches(t, 2, time.TimeOnly, berlin, "13:00:23", "14:30:23", "16:00:23")
}

// This state is full, and its times count from the cold boot.
func TestStateOfVersion1WithoutAClock(t *testing.T) {
	c := every(2*hour, 3*hour, 4*hour, 5*hour, 6*hour, 7*hour, 8*hour, 9*hour)
	d := powerOn(t, c, noon.Add(10*hour+59*second))
	d.wall = unknown
	d.restore(t, "32158a0991b5baaa010100000000000000cee2a3cb20000000a0b83046030000"+
		"00cee2a3cb20000000cee2a3cb2000000000000000000000"+
		"000e540558270000000e5405582700000000000000000000"+
		"000e540558270000000e5405582700000000000000000000"+
		"00cee2a3cb20000000cee2a3cb2000000000000000000000"+
		"000e540558270000000e5405582700000000000000000000"+
		"004ec566e42d0000004ec566e42d00000000000000000000"+
		"008e36c870340000008e36c8703400000000000000000000"+
		"00cea729fd3a000000cea729fd3a00000000000000000000")
	d.runFor(9 * hour)
	for task, want := range [][]string{
		{"22:01:06", "00:01:06", "02:01:06", "04:01:06", "06:01:06"},
		{"00:01:06", "03:01:06", "06:01:06"},
		{"00:01:06", "04:01:06"},
		{"22:01:06", "03:01:06"},
		{"00:01:06", "06:01:06"},
		{"02:01:06"},
		{"04:01:06"},
		{"06:01:06"},
	} {
		d.wantFetches(t, task, time.TimeOnly, time.UTC, want...)
	}
}

// The values are those of commit dd08c71. A state opens only under the offset
// that it was written with, so a change of one nanosecond would lose them all.
func TestOffsetIsFrozen(t *testing.T) {
	for _, v := range []struct {
		mac             uint64
		inMinute, inDay time.Duration
	}{
		{0x000000000001, 25589751425, 36849242053421},
		{0x246F28ABCD10, 4792718287, 6901514333914},
		{0x246F28ABCD14, 33120875587, 47694060845877},
		{0xFFFFFFFFFFFF, 40507398850, 58330654344314},
	} {
		if inMinute, inDay := sleep.Offset(v.mac, minute), sleep.Offset(v.mac, day); inMinute != v.inMinute || inDay != v.inDay {
			t.Errorf("%#x has the offsets %d and %d, want %d and %d", v.mac, inMinute, inDay, v.inMinute, v.inDay)
		}
	}
}
