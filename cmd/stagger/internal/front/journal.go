package front

import (
	"log/slog"
	"math"
	"time"

	"github.com/stagger/stagger/admit"
)

// journalEvery is how often the journal looks, which bounds the lines that it can write.
const journalEvery = 100 * time.Millisecond

// A journal logs what changes: a herd begins or ends, the upstream goes or comes back.
type journal struct {
	log  *slog.Logger
	down bool

	began  time.Time   // of the herd, or zero
	before admit.Stats // the last that were seen without one
}

func (j *journal) noteUpstream(failure *error) {
	switch {
	case failure != nil && !j.down:
		j.log.Warn("upstream is down", "error", *failure)
	case failure == nil && j.down:
		j.log.Info("upstream is back")
	}
	j.down = failure != nil
}

func (j *journal) noteHerd(now time.Time, s admit.Stats) {
	switch herd := !j.began.IsZero(); {
	case !herd && s.Booked == j.before.Booked:
		j.before = s
	case !herd:
		j.began = now
		j.log.Warn("herd began", "waiting", s.Waiting)
	case s.Waiting == 0 && s.Held == 0 && !j.down:
		j.log.Info("herd ended", "seconds", math.Round(now.Sub(j.began).Seconds()),
			"admitted", s.Admitted-j.before.Admitted, "booked", s.Booked-j.before.Booked)
		j.began, j.before = time.Time{}, s
	}
}
