package sleep

import "time"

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
		w.tasks[i] = progress{slot: first, next: first, booting: s.atBoot}
		w.keepHours(i, soonest)
	}
}

func (t *progress) shift(d time.Duration) { t.slot, t.next = t.slot.add(d), t.next.add(d) }

// finish plans the next fetch of a task that was tried during this wake.
func (w *Wake) finish(i int, now moment) {
	p, s, task := w.planner, &w.planner.tasks[i], &w.tasks[i]
	failed := w.failed.has(s.index)

	var pause time.Duration // in which the task must not run
	switch wait := time.Duration(w.retryAfter[s.index]) * time.Second; {
	case wait > 0:
		// The pause is longer than asked, because a task may run early: by
		// Together, and by the slack of a fast sleep clock.
		pause = wait + p.together + (wait / 50).Truncate(time.Second) + 2*time.Second
	case !failed && !s.daily && !w.Due(s.index):
		// It was fetched out of turn, which stands in for a slot that is near.
		pause = (s.interval / 2).Truncate(time.Second)
	}
	resume := now.add(pause)
	if task.slot <= resume { // missed slots are skipped too
		task.slot = task.slot.add(resume.sub(task.slot).Truncate(s.interval) + s.interval)
	}

	last := *task
	*task = progress{slot: last.slot, next: last.slot}
	if failed {
		task.failures = last.failures + 1
		// A retry just before the slot would fetch the same thing twice.
		if retry := now.add(p.retryDelay(s, task, pause)); task.slot.sub(retry) >= p.backoff/2 {
			task.next, task.booting = retry, last.booting
		}
	}
	w.keepHours(i, resume)
}

// retryDelay returns the backoff, doubled for each earlier failure in a row, or
// the pause if that is longer. It adds a jitter of up to that backoff, or up to
// the window if that is more.
func (p *Planner) retryDelay(s *schedule, task *progress, pause time.Duration) time.Duration {
	delay := MaxInterval
	if doublings := task.failures - 1; p.backoff <= MaxInterval>>doublings {
		delay = p.backoff << doublings
	}
	random := mix(mix(p.digest, uint64(task.slot)), uint64(task.failures))
	return max(delay, pause) + scale(random, max(delay, s.window))
}

func (w *Wake) keepsHours(hours *timetable) bool {
	return w.flags.has(wallKnown) && !hours.alwaysOpen()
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
	if !w.keepsHours(&hours) {
		return
	}
	putOff := func(planned moment) moment {
		start := max(planned, now)
		if admitted := hours.admit(start); admitted != start {
			return admitted
		}
		return planned
	}
	extra := task.next < task.slot || task.booting // a fetch besides the slot's
	switch {
	case !s.daily:
		task.slot = putOff(task.slot)
		if extra && !task.booting {
			task.next = putOff(task.next)
		}
	case w.ColdBoot() || hours.nextDaily(task.slot) != task.slot:
		// The slot is not at the task's time of day: summer time has begun or
		// ended, or the time was not known. (A slot that is merely overdue stays,
		// so that a late wake loses no day.) The search starts at the horizon, as a
		// slot before that has just run, unless the clock was since set far back.
		task.slot = hours.nextDaily(max(now, min(w.horizon, task.slot.add(-day/2))))
	}
	if !extra || task.next > task.slot {
		task.next = task.slot
	}
}
