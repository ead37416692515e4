package sleep

import "time"

// longestWait bounds WakeIn and RetryAfter. It fits the 32 bits of milliseconds
// that a State has for the first, and outlasts a monthly quota.
const longestWait = 30 * day

// A Wake is the time between two sleeps. Ask it what is [Wake.Due], tell it
// what [Wake.Failed], and end it with [Wake.Sleep].
type Wake struct {
	planner *Planner
	state   *State
	unpacked
	began     moment        // when the device woke, by the latest reading of its clock
	awake     time.Duration // at that reading
	horizon   moment        // what was planned for before this is due
	requested bool          // this is the wake that WakeIn asked for
	wakeIn    time.Duration // 0 unless WakeIn was called

	// These are indexed as Config.Tasks is, where tasks holds only those that can run.
	due, tried, failed taskSet
	inHours            taskSet          // due at a slot, which is in their hours even if this wake is a little early
	retryAfter         [MaxTasks]uint32 // in seconds
}

// A taskSet has a bit for each task.
type taskSet uint8

func (s taskSet) has(task int) bool { return s>>uint(task)&1 != 0 }

func (s *taskSet) add(task int) { *s |= 1 << uint(task) }

func (s *taskSet) remove(task int) { *s &^= 1 << uint(task) }

// Wake begins a wake, from the state that the last one left. It does not
// change that state; only [Wake.Sleep] does.
func (p *Planner) Wake(state *State, clock Clock) (w Wake) {
	w.planner, w.state = p, state
	p.load(&w.unpacked, state)
	w.began = w.alarm
	now, stepped := w.read(&clock, true)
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
	w.requested = w.flags.has(requestPending) && w.request < now.add(onTime)
	for i := range p.count {
		s, task := &p.tasks[i], &w.tasks[i]
		if task.next < w.horizon {
			w.due.add(s.index)
		}
		if task.slot < w.horizon { // a retry, or a run at boot, does not use up a slot
			task.slot = task.slot.add(s.interval)
			if w.flags.has(wallKnown) {
				w.inHours.add(s.index)
			}
		}
	}
	w.tried = w.due
	return w
}

// ColdBoot reports whether this is the first wake since the state was lost.
func (w *Wake) ColdBoot() bool { return !w.flags.has(hasSlept) }

// Due reports whether to fetch the task with this index during this wake.
func (w *Wake) Due(task int) bool { return w.due.has(task) }

// Open reports whether a task is in its hours, or is due a little before they
// begin. A daily task always is, and so is any while the time is unknown. A
// task that is off never is.
func (w *Wake) Open(task int, clock Clock) bool {
	later := *w
	now, _ := later.read(&clock, false)
	for i := range w.planner.count {
		if s := &w.planner.tasks[i]; s.index == task {
			hours := s.timetable(&w.planner.quiet)
			return s.daily || !later.keepsHours(&hours) || w.inHours.has(task) || hours.opening(now) == now
		}
	}
	return false
}

// Failed records that the fetch of a due task failed. Any other due task
// counts as fetched.
func (w *Wake) Failed(task int) { w.failed.add(task) }

// RetryAfter records that a fetch failed, due or not, and that the server said
// to wait this long. The task skips its slots until then. More than 30 days
// count as 30.
func (w *Wake) RetryAfter(task int, d time.Duration) {
	if 0 <= task && task < MaxTasks {
		w.tried.add(task)
		w.failed.add(task)
		w.retryAfter[task] = uint32((min(max(d, 0), longestWait) + time.Second - 1) / time.Second)
	}
}

// Fetched records that a task was fetched although it was not due, as after a
// button. That takes the place of a retry, and of a slot that is less than half
// an interval away. No slot moves, and a daily task keeps its turn.
func (w *Wake) Fetched(task int) {
	w.tried.add(task)
	w.failed.remove(task)
}

// WakeIn asks for one extra wake, d after this one began, as when a button
// shows something for two minutes. It comes in quiet hours too, moves no task,
// and replaces any earlier request. More than 30 days count as 30.
func (w *Wake) WakeIn(d time.Duration) { w.wakeIn = min(max(d, MinSleep), longestWait) }

// Requested reports whether this is the wake that [Wake.WakeIn] asked for.
func (w *Wake) Requested() bool { return w.requested }

// NextWake returns what [Wake.Sleep] would, and changes nothing.
func (w *Wake) NextWake(clock Clock) time.Duration {
	ended := *w
	ended.end(&clock)
	return ended.nap
}

// Sleep ends the wake: it writes the state and returns how long to sleep. That
// is never less than [MinSleep]. A second call replaces the first.
func (w *Wake) Sleep(clock Clock) time.Duration {
	ended := *w
	ended.end(&clock)
	w.planner.store(w.state, &ended.unpacked)
	return ended.nap
}

// end plans each task's next fetch, and the sleep.
func (w *Wake) end(clock *Clock) {
	p := w.planner
	now, stepped := w.read(clock, false)
	if w.ColdBoot() && w.due == 0 {
		// Count the offset from here. Otherwise all devices whose offset is
		// shorter than their start-up would fetch together.
		w.boot(now)
	}
	for i := range p.count {
		if w.tried.has(p.tasks[i].index) {
			w.finish(i, now)
		} else if stepped {
			w.keepHours(i, now)
		}
	}
	w.setAlarm(now)
	w.flags |= hasSlept
}

// setAlarm plans the sleep until the next task or request.
func (w *Wake) setAlarm(now moment) {
	p := w.planner
	next := now.add(idleSleep)
	for i := range p.count {
		if i == 0 || w.tasks[i].next < next {
			next = w.tasks[i].next
		}
	}
	switch {
	case w.wakeIn != 0:
		w.request = w.began.add(w.wakeIn)
		w.flags |= requestPending
	case w.requested:
		w.flags &^= requestPending
	}
	if w.flags.has(requestPending) {
		next = min(next, w.request)
	}

	w.nap = w.correction().napFor(max(next.sub(now), 0))
	if p.maxSleep != 0 && w.nap > p.maxSleep {
		w.nap = min(p.maxSleep, w.nap-p.minSleep) // leave enough for another sleep
	}
	w.nap = max(w.nap, p.minSleep, MinSleep)
	w.alarm = now.add(w.correction().lengthOf(w.nap))
}

// read returns the present moment, and whether it is further from the expected
// one than an inexact sleep clock explains.
func (w *Wake) read(clock *Clock, atStart bool) (now moment, stepped bool) {
	w.awake = min(max(clock.Awake, w.awake), MaxInterval)
	expected := w.began.add(w.awake)
	wall, known := clock.wall()
	if !known {
		return expected, false
	}
	step := wall.sub(expected)
	if !w.flags.has(wallKnown) {
		// Moments now count from the Unix epoch, so all are shifted, and every
		// wait keeps its length.
		w.flags |= wallKnown
		w.unchecked = 0
		w.began, w.request = w.began.add(step), w.request.add(step)
		for i := range w.planner.count {
			w.tasks[i].shift(step)
		}
		return wall, true
	}

	step += time.Duration(w.wallLag(toTicks(step), atStart)) * tick
	w.began = w.began.add(step)
	nap := toTicks(w.nap)
	earliest := -slack(nap)
	if atStart {
		// A button may cut short the whole sleep, even that of a slow clock.
		earliest = max(earliest-nap-nap/8, -maxTicks)
	}
	if toTicks(step) < earliest {
		// The clock was set back. Whole intervals keep each task in its slot.
		w.request = w.request.add(step)
		for i := range w.planner.count {
			w.tasks[i].shift(step.Round(w.planner.tasks[i].interval))
		}
	}
	return expected.add(step), abs(toTicks(step)) > slack(nap)
}
