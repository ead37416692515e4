package sleep

import "time"

// together is how close two tasks' slots must be to share one wake.
const together = time.Second

// A Wake is one spell between two sleeps. Ask it what is [Wake.Due], tell it
// what [Wake.Failed], and end it with one call to [Wake.Sleep].
type Wake struct {
	planner *Planner
	state   *State
	memory
	began       moment        // when the device woke, by the latest reading of its clock
	awake       time.Duration // at that reading
	horizon     moment        // what was planned for before this is due
	due, failed taskSet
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
	now, stepped := w.read(&clock, w.nap)
	switch {
	case w.ColdBoot():
		w.boot(now)
		w.horizon = now.add(MinSleep)
	case stepped:
		w.keepAllHours(now)
		w.horizon = now.add(together)
	default:
		// A fast sleep clock rings early. Going back to sleep for the rest
		// would cost a second wake.
		w.horizon = max(now, w.alarm).add(together)
	}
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

	next := w.tasks[0].next
	for i := 1; i < p.count; i++ {
		next = min(next, w.tasks[i].next)
	}
	w.nap = max(next.sub(now), MinSleep)
	w.alarm = now.add(w.nap)
	w.flags |= offsetApplied
	p.store(w.state, &w.memory)
	return w.nap
}

// boot gives each task its first slot.
func (w *Wake) boot(now moment) {
	p := w.planner
	for i := range p.count {
		first := now.add(p.offset)
		w.tasks[i] = progress{slot: first, next: first}
		if p.fetchAtBoot {
			w.tasks[i] = progress{slot: first.add(p.tasks[i].interval), next: now}
		} else {
			w.keepHours(i, now)
		}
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
	w.began = w.began.add(step)
	// Twice the 1 % of a poor sleep clock, and a second for a coarse wall clock.
	slack := w.nap/50 + time.Second

	switch {
	case w.flags&wallKnown == 0:
		// Only the name of the moment has changed: every wait stays as it was.
		w.flags |= wallKnown
		for i := range w.planner.count {
			w.tasks[i].shift(step)
		}
		return now, true
	case step < -early-slack:
		// The clock was set back. Whole intervals keep each task in its slot.
		for i := range w.planner.count {
			w.tasks[i].shift(step.Round(w.planner.tasks[i].interval))
		}
	}
	return now, step.Abs() > slack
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
		if retry := now.add(w.planner.retryDelay(task)); task.slot.sub(retry) >= w.planner.backoff/2 {
			task.next = retry
		}
	} else {
		task.failures = 0
	}
	w.keepHours(i, now)
}

// retryDelay returns the backoff, doubled for each earlier failure in a row,
// plus a jitter of up to as much again, or up to the window if that is more.
func (p *Planner) retryDelay(task *progress) time.Duration {
	delay := MaxInterval
	if doublings := task.failures - 1; p.backoff <= MaxInterval>>doublings {
		delay = p.backoff << doublings
	}
	random := stir(stir(p.digest, uint64(task.slot)), task.failures)
	return delay + share(random, max(delay, p.window))
}

func (w *Wake) keepAllHours(now moment) {
	for i := range w.planner.count {
		w.keepHours(i, now)
	}
}

// keepHours puts off a slot or retry that falls when the task may not run. Its
// later slots count from the new one.
func (w *Wake) keepHours(i int, now moment) {
	hours, task := &w.planner.tasks[i].hours, &w.tasks[i]
	if hours.alwaysOpen() || w.flags&wallKnown == 0 {
		return
	}
	putOff := func(planned moment) moment {
		start := max(planned, now)
		if admitted := hours.admit(start, w.planner.offset); admitted != start {
			return admitted
		}
		return planned
	}
	retrying := task.next < task.slot
	task.slot = putOff(task.slot)
	if retrying {
		task.next = min(putOff(task.next), task.slot)
	} else {
		task.next = task.slot
	}
}
