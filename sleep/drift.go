package sleep

import "time"

// A chip times its deep sleep with a cheap clock that can be 10 % off. This file
// learns that error from the moments at which the wall time turns out not to be
// the expected one. A button press and a step of the wall clock look like such
// an error too, so as a rule a drift is used only once two measurements agree.
//
// A nap is the time that the chip is told to sleep. The sleep itself lasts
// longer or shorter, by the drift.

// A drift is how much longer a sleep lasts than the chip was told, in parts of
// driftUnit. A fast sleep clock has a negative one.
type drift int16

const (
	driftBits = 16
	driftUnit = 1 << driftBits
)

// lengthOf returns how long a sleep lasts if the chip is told nap.
func (d drift) lengthOf(nap time.Duration) time.Duration {
	return nap + nap/driftUnit*time.Duration(d)
}

// napFor returns what to tell the chip for a sleep of this length.
func (d drift) napFor(length time.Duration) time.Duration {
	return length - length/(driftUnit+time.Duration(d))*time.Duration(d)
}

// A clock's errors are measured in ticks of about 4 ms. They fit 32 bits, which saves room
// in a State and code on a small chip.
type ticks int32

const (
	tickBits = 22
	tick     = 1 << tickBits * time.Nanosecond
	maxTicks = 1<<30 - 1 // 52 days; the sum of two does not overflow

	// wallNoise is how far off a reading of the wall clock may be: many count
	// whole seconds, and a chip's start-up is part of neither sleep nor wake.
	wallNoise = ticks(time.Second/tick + 1)

	// noticeable is an error that is worth correcting however long the sleep
	// was: an owner sees that the morning's screen is late.
	noticeable = ticks(3 * time.Minute / tick)

	// A device that asks for the time daily cannot wait for a second
	// measurement, so one that spans from half a day to two is used on trial. A
	// single step of a true clock looks the same, so the trial ends unless the
	// clock is corrected again within two days.
	shortestTrial, longestTrial = ticks(day / 2 / tick), ticks(2 * day / tick)

	// longestUnchecked is how long any drift stays in use without a correction.
	// It lets a device ask monthly.
	longestUnchecked = ticks(40 * day / tick)
)

func toTicks(d time.Duration) ticks { return ticks(min(max(d>>tickBits, -maxTicks-1), maxTicks)) }

func abs[T ticks | drift](n T) T { return max(n, -n) }

// slack is how early or late a device may wake and still be on time: 2 % of the
// nap, which is twice the error of an ordinary sleep clock, plus the noise.
func slack(nap ticks) ticks { return nap/50 + wallNoise }

// correction returns the drift that sleeps are corrected for.
func (m *unpacked) correction() drift {
	if !m.flags.has(driftInUse) {
		return 0
	}
	return m.drift
}

// lag is how far a wall clock that runs on the sleep clock has fallen behind.
func (m *unpacked) lag() ticks { return ticks(int64(m.unchecked) * int64(m.correction()) >> driftBits) }

// wallLag learns from a reading of the wall clock that is step later than
// expected, and returns how far that reading is behind the true time.
//
// Many chips keep the wall time with the sleep clock, which hides the drift until
// NTP corrects it. A reading that has advanced by just the naps comes from such a
// clock, and lags. Any other is the true time and measures the drift, unless a
// button has cut the sleep short.
func (m *unpacked) wallLag(step ticks, atStart bool) ticks {
	nap := toTicks(m.nap)
	late := step + m.lag() // how much more time has passed than the naps add up to
	corrected := abs(late) > min(wallNoise, abs(step))
	early := atStart && -nap-wallNoise <= late && late < 0 // a button could explain it
	switch {
	case !corrected:
		if atStart && !m.flags.has(driftLikely|driftInUse) {
			m.measure(late, nap, 0) // a wake on time shows that earlier ones were buttons
		}
	case !early:
		m.measure(late, m.unchecked, m.firstTrust(atStart))
	case !m.flags.has(driftInUse):
		// A button, unless it happens at every sleep: then the clock is fast.
		corrected = m.measure(late, nap, 0)
	case m.flags.has(setMidWake):
		corrected = false // a button: this firmware corrects its clock later in a wake
	default:
		m.measure(late, m.unchecked, 0) // a button, or the drift has changed
	}
	if corrected {
		m.unchecked = 0
		return 0
	}
	m.unchecked = max(m.unchecked+late, 0)
	if m.unchecked > longestUnchecked || m.unchecked > longestTrial && !m.flags.has(driftLikely) {
		m.flags &^= driftInUse
	}
	return m.lag()
}

// firstTrust returns the flags for a first measurement that no button explains.
// One that spans about a day is used at once, on trial.
func (m *unpacked) firstTrust(atStart bool) flags {
	trust := driftLikely
	hidden := !atStart || m.unchecked > toTicks(m.nap) // the error built up unseen, and is not one late wake
	if hidden && shortestTrial <= m.unchecked && m.unchecked <= longestTrial {
		trust = driftInUse
	}
	if !atStart {
		trust |= setMidWake
	}
	return trust
}

// measure learns from naps that added up to span and ended late by this much.
// It reports whether they show the same drift as the last measurement, within a
// quarter, since a sleep clock follows the temperature.
//
// Each measurement that agrees raises the trust in a drift, from none to
// driftLikely to driftInUse. One that does not starts again at the given trust:
// none if a button may explain it, as two of those can agree by chance.
func (m *unpacked) measure(late, span ticks, trust flags) (agrees bool) {
	ordinary := abs(late) <= min(slack(toTicks(m.nap)), noticeable) // too small to correct
	if ordinary && m.drift == 0 || span < wallNoise {
		return false
	}
	if abs(late) > span/8 { // more than a clock that is 10 % off explains
		return false
	}
	measured := drift(int64(late) * driftUnit / int64(span))
	agrees = abs(measured-m.drift) <= abs(m.drift)/4+drift(min(wallNoise*driftUnit/span, driftUnit/4))
	switch {
	case ordinary && agrees:
		return false
	case ordinary:
		measured, trust = 0, 0
	case agrees && m.flags.has(driftLikely|driftInUse):
		trust |= driftLikely | driftInUse
	case agrees:
		trust |= driftLikely
	}
	m.drift, m.flags = measured, m.flags&^(driftLikely|driftInUse|setMidWake)|trust
	return agrees
}
