package sleep

import "time"

// maxWakeIn fits the 32 bits of milliseconds that a State has for it.
const maxWakeIn = 30 * day

// A Wake is one spell between two sleeps. Ask it what is [Wake.Due], tell it
// what [Wake.Failed], and end it with one call to [Wake.Sleep].
type Wake struct {
	planner *Planner
	state   *State
	memory
	began       moment        // when the device woke, by the latest reading of its clock
	awake       time.Duration // at that reading
	sawWall     bool          // a reading had the wall time
	horizon     moment        // what was planned for before this is due
	due, failed taskSet
	requested   bool          // this is the wake that WakeIn asked for
	wakeIn      time.Duration // 0 unless WakeIn was called
}

// A taskSet has a bit for each task.
type taskSet uint8

func (s taskSet) has(task int) bool { return s>>uint(task)&1 != 0 }

func (s *taskSet) add(task int) { *s |= 1 << uint(task) }

// Wake begins a wake, from the state that the last one left. It does not
// change that state; [Wake.Sleep] does.
func (p *Planner) Wake(state *State, clock Clock) (w Wake) {
	w.planner, w.state = p, state
	p.load(&w.memory, state)
	w.began = w.alarm
	if w.wallRanOnSleepClock(&clock) {
		clock.Wall = time.Time{}
	}
	now, stepped := w.read(&clock, w.correction().lengthOf(w.nap))
	switch {
	case w.ColdBoot():
		w.boot(now)
	case stepped:
		w.keepAllHours(now)
	default:
		// A fast sleep clock rings early. Going back to sleep for the rest
		// would cost a second wake.
		now = max(now, w.alarm)
	}
	if w.horizon = now.add(p.together); w.ColdBoot() {
		w.horizon = now.add(MinSleep)
	}
	w.requested = w.flags&requestPending != 0 && w.request < now.add(onTime)
	for i := range p.count {
		if w.tasks[i].next < w.horizon {
			w.due.add(i)
		}
	}
	return w
}

// ColdBoot reports whether this is the first wake since the state was lost.
func (w *Wake) ColdBoot() bool { return w.flags&offsetApplied == 0 }

// Due reports whether to fetch the task with this index during this wake.
func (w *Wake) Due(task int) bool { return w.due.has(task) }

// Failed records that the fetch of a due task failed. Any other due task
// counts as fetched.
func (w *Wake) Failed(task int) { w.failed.add(task) }

// WakeIn asks for one extra wake, d after this one began, as when a button
// shows something for two minutes. It comes in quiet hours too, moves no task,
// and replaces any earlier request. More than 30 days count as 30.
func (w *Wake) WakeIn(d time.Duration) { w.wakeIn = min(max(d, MinSleep), maxWakeIn) }

// Requested reports whether this is the wake that [Wake.WakeIn] asked for.
func (w *Wake) Requested() bool { return w.requested }

// Sleep ends the wake: it writes the state and returns how long to sleep. That
// is never less than [MinSleep].
func (w *Wake) Sleep(clock Clock) time.Duration {
	p := w.planner
	if p.count == 0 {
		return DefaultWindow // New refused the settings; even so, the device must wake again
	}
	for i := range p.count {
		// A retry, or a fetch at boot, does not use up a slot.
		if task := &w.tasks[i]; task.slot < w.horizon {
			task.slot = task.slot.add(p.tasks[i].interval)
		}
	}
	now, stepped := w.read(&clock, 0)
	if w.ColdBoot() && w.due == 0 {
		// Count the offset from here. Otherwise all devices whose offset is
		// shorter than their start-up would fetch together.
		w.boot(now)
	}
	for i := range p.count {
		if w.Due(i) {
			w.finish(i, now)
		}
	}
	if stepped {
		w.keepAllHours(now)
	}
	w.measureDrift()
	w.setAlarm(now)
	w.flags |= offsetApplied
	p.store(w.state, &w.memory)
	return w.nap
}

// setAlarm plans the sleep until the next task or request.
func (w *Wake) setAlarm(now moment) {
	p := w.planner
	next := w.tasks[0].next
	for i := 1; i < p.count; i++ {
		next = min(next, w.tasks[i].next)
	}
	switch {
	case w.wakeIn != 0:
		w.request = w.began.add(w.wakeIn)
		w.flags |= requestPending
	case w.requested:
		w.flags &^= requestPending
	}
	if w.flags&requestPending != 0 {
		next = min(next, w.request)
	}

	w.nap = w.correction().napFor(max(next.sub(now), 0))
	if p.maxSleep != 0 && w.nap > p.maxSleep {
		w.nap = min(p.maxSleep, w.nap-p.minSleep) // leave enough for another sleep
	}
	w.nap = max(w.nap, p.minSleep, MinSleep)
	w.alarm = now.add(w.correction().lengthOf(w.nap))
}

// boot gives each task its first slot.
func (w *Wake) boot(now moment) {
	// Offsets count from the end of the shortest sleep. Otherwise all devices
	// with a shorter offset would wake together.
	soonest := now.add(w.planner.minSleep)
	for i := range w.planner.count {
		s := &w.planner.tasks[i]
		if w.planner.fetchAtBoot {
			w.tasks[i] = progress{slot: now.add(s.offset + s.interval), next: now}
			continue
		}
		first := soonest.add(s.offset)
		w.tasks[i] = progress{slot: first, next: first}
		w.keepHours(i, soonest)
	}
}

// read returns the present moment, and whether it is further from the expected
// one than an inexact sleep clock explains. The device may have woken before
// the expected moment by as much as early, as when a button is pressed.
func (w *Wake) read(clock *Clock, early time.Duration) (now moment, stepped bool) {
	w.awake = min(max(clock.Awake, w.awake), MaxInterval)
	expected := w.began.add(w.awake)
	now, known := clock.wall()
	if !known {
		return expected, false
	}
	step := now.sub(expected)
	w.began, w.sawWall = w.began.add(step), true

	switch {
	case w.flags&wallKnown == 0:
		// The wall time has just become known. Moments now count from the Unix
		// epoch, so all are shifted, and every wait keeps its length.
		w.flags |= wallKnown
		w.request = w.request.add(step)
		for i := range w.planner.count {
			w.tasks[i].shift(step)
		}
		return now, true
	case step < -early-slack(w.nap):
		// The clock was set back. Whole intervals keep each task in its slot.
		w.request = w.request.add(step)
		for i := range w.planner.count {
			w.tasks[i].shift(step.Round(w.planner.tasks[i].interval))
		}
	}
	return now, step.Abs() > slack(w.nap)
}

func (t *progress) shift(d time.Duration) { t.slot, t.next = t.slot.add(d), t.next.add(d) }

// finish plans the next fetch of a task that was due.
func (w *Wake) finish(i int, now moment) {
	task, interval := &w.tasks[i], w.planner.tasks[i].interval
	if task.slot <= now { // missed slots are skipped
		task.slot = task.slot.add(now.sub(task.slot).Truncate(interval) + interval)
	}
	task.next = task.slot
	if w.failed.has(i) {
		task.failures++
		// A retry just before the slot would fetch the same thing twice.
		if retry := now.add(w.planner.retryDelay(i, task)); task.slot.sub(retry) >= w.planner.backoff/2 {
			task.next = retry
		}
	} else {
		task.failures = 0
	}
	w.keepHours(i, now)
}

// retryDelay returns the backoff, doubled for each earlier failure in a row,
// plus a jitter of up to as much again, or up to the window if that is more.
func (p *Planner) retryDelay(i int, task *progress) time.Duration {
	delay := MaxInterval
	if doublings := task.failures - 1; p.backoff <= MaxInterval>>doublings {
		delay = p.backoff << doublings
	}
	random := stir(stir(p.digest, uint64(task.slot)), task.failures)
	return delay + share(random, max(delay, p.tasks[i].window))
}

func (w *Wake) keepAllHours(now moment) {
	for i := range w.planner.count {
		w.keepHours(i, now)
	}
}

// keepHours puts off a slot or retry that falls when the task may not run. Its
// later slots count from the new one.
func (w *Wake) keepHours(i int, now moment) {
	s, task := &w.planner.tasks[i], &w.tasks[i]
	hours := s.timetable(&w.planner.quiet)
	if hours.alwaysOpen() || w.flags&wallKnown == 0 {
		return
	}
	putOff := func(planned moment) moment {
		start := max(planned, now)
		if admitted := hours.admit(start); admitted != start {
			return admitted
		}
		return planned
	}
	retrying := task.next < task.slot
	switch {
	case !s.daily:
		task.slot = putOff(task.slot)
	case hours.nextDaily(task.slot) != task.slot:
		// The clocks have changed, or the time was not known. A slot that is
		// merely overdue stays, so that a late wake loses no day.
		task.slot = hours.nextDaily(max(task.slot.add(-day/2), now))
	}
	switch {
	case !retrying:
		task.next = task.slot
	case s.daily:
		task.next = min(task.next, task.slot)
	default:
		task.next = min(putOff(task.next), task.slot)
	}
}
