package sleep

import "time"

// A drift is how much longer a sleep lasts than the chip was told, in parts of
// driftUnit. A fast sleep clock has a negative one.
type drift int16

const driftUnit = 1 << 16

// lengthOf returns how long a sleep lasts if the chip is told nap.
func (d drift) lengthOf(nap time.Duration) time.Duration {
	return nap + nap/driftUnit*time.Duration(d)
}

// napFor returns what to tell the chip for a sleep of this length.
func (d drift) napFor(length time.Duration) time.Duration {
	return length - length/(driftUnit+time.Duration(d))*time.Duration(d)
}

// slack is how far off its alarm a device may wake and be on time: twice the
// 1 % of an ordinary sleep clock, and a second for a coarse wall clock.
func slack(nap time.Duration) time.Duration { return nap/50 + time.Second }

// correction returns the drift that sleeps are corrected for.
func (m *memory) correction() drift {
	if m.flags&driftConfirmed == 0 {
		return 0
	}
	return m.drift
}

func (m *memory) fellAsleep() moment { return m.alarm.add(-m.correction().lengthOf(m.nap)) }

// measureDrift learns from the last sleep about a clock that is off by more
// than the slack. One such sleep proves nothing, as a button or a step of the
// wall clock looks the same. Two can agree by chance, so it takes three.
func (w *Wake) measureDrift() {
	timed := w.sawWall && w.flags&sleepTimed != 0
	w.flags.set(sleepTimed, w.sawWall)
	late := w.began.sub(w.fellAsleep()) - w.nap
	if !timed || late.Abs() > w.nap/8 { // more than a clock that is 10 % off explains
		return
	}
	if w.drift == 0 && late.Abs() <= w.nap/100 { // the usual case, which needs no division
		return
	}
	unit := w.nap / driftUnit
	measured, noise := late/unit, time.Second/unit // a wall clock may be a second off
	repeats := (measured - time.Duration(w.drift)).Abs() <= driftUnit/100+noise
	if measured.Abs() <= driftUnit/50+noise {
		if repeats {
			return // a true clock, or too short a sleep to show the drift
		}
		measured = 0
	}
	w.drift = drift(measured)
	w.flags.set(driftConfirmed, repeats && w.flags&driftRepeated != 0)
	w.flags.set(driftRepeated, repeats)
}

// wallRanOnSleepClock reports whether the wall time shows the last sleep as
// the chip was told it, without the drift. Many chips keep the wall time with
// the sleep clock, and it is then wrong until NTP answers.
func (w *Wake) wallRanOnSleepClock(clock *Clock) bool {
	if w.correction() == 0 {
		return false
	}
	now, known := clock.wall()
	return known && now.sub(w.fellAsleep().add(w.nap+clock.Awake)).Abs() <= time.Second
}
