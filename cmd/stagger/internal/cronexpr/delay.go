package cronexpr

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

const minutesADay = 24 * 60

// A Leeway tells by how many minutes all the times of an expression can move
// together, so that they keep their dates and one expression still names them.
type Leeway struct {
	Earlier, Later int
	// Period is set for times that repeat evenly through every day. They can pass
	// midnight, and a move by Period changes nothing.
	Period int
}

// A ClockChange is the part of the day that a zone skips or repeats, in minutes
// since midnight. To is the first minute after it.
type ClockChange struct{ From, To int }

// Holds reports whether a minute of the day is in the change.
func (c ClockChange) Holds(minute int) bool { return ofDay(minute-c.From) < c.To-c.From }

// Times returns the times of day at which it fires, in minutes since midnight.
func (e *Expr) Times() []int {
	var times []int
	minutes := e.Minutes()
	for _, h := range e.Hours() {
		for _, m := range minutes {
			times = append(times, h*60+m)
		}
	}
	return times
}

// Fixed reports whether it names times of day, with no star for minute or hour.
// Cron makes up for such a time when the clock skips it.
func (e *Expr) Fixed() bool { return e.fixed }

// EveryDay reports whether it fires on all dates.
func (e *Expr) EveryDay() bool {
	return !slices.ContainsFunc(strings.Fields(e.text)[day:], func(field string) bool { return field != "*" && field != "?" })
}

// Leeway returns how far the times can move. None may enter or leave a clock
// change, because the job would gain or lose a run on the day of the change.
func (e *Expr) Leeway(changes []ClockChange) Leeway {
	written, minutes, times := strings.Fields(e.text), e.Minutes(), e.Times()
	if !keepsForm(written[minute], minutes) || !keepsForm(written[hour], e.Hours()) {
		return Leeway{}
	}
	var l Leeway
	switch period := minutesADay / len(times); {
	case e.EveryDay() && !e.keepsHour && period*len(times) == minutesADay && (len(times) == 1 || step(times) == period):
		l = Leeway{Earlier: minutesADay - 1, Later: period - 1, Period: period}
	case len(minutes) == 1 && !e.keepsHour:
		l = Leeway{Earlier: times[0], Later: minutesADay - 1 - times[len(times)-1]}
	default: // several minutes would end up in different hours
		l = Leeway{Earlier: minutes[0], Later: 59 - minutes[len(minutes)-1]}
	}
	for _, change := range changes {
		if l.Period > 0 && 60%l.Period == 0 && (change.To-change.From)%60 == 0 {
			continue // the change holds as many of its runs, wherever they are
		}
		for _, t := range times {
			// Without its star, */15 2 * * * would be fixed, and run at other
			// times when the clock changes.
			if change.Holds(t) && !e.fixed && !startsWithStar(written[hour]) {
				return Leeway{}
			}
			for _, edge := range []int{change.From, change.To} {
				l.Later = min(l.Later, ofDay(edge-1-t))
				l.Earlier = min(l.Earlier, ofDay(t-edge))
			}
		}
	}
	return l
}

// ofDay returns the minute of the day that lies some minutes after, or before, a midnight.
func ofDay(minutes int) int { return (minutes%minutesADay + minutesADay) % minutesADay }

// keepsForm reports whether respell can write the values without adding a comma
// to the field. In YAML, a comma can end a value.
func keepsForm(field string, values []int) bool {
	return strings.Contains(field, ",") || len(values) == 1 || step(values) > 0
}

// step returns the distance between values that are evenly spaced, or else 0.
func step(values []int) int {
	if len(values) < 2 {
		return 0
	}
	for i := 2; i < len(values); i++ {
		if values[i]-values[i-1] != values[1]-values[0] {
			return 0
		}
	}
	return values[1] - values[0]
}

// String returns the expression in its dialect.
func (e *Expr) String() string {
	if e.write != nil {
		return e.write(e)
	}
	return e.text
}

// Delayed returns the expression with its times some minutes later, or earlier
// if minutes is negative. One expression must be able to name them: see [Leeway].
// Spacing, and fields that keep their values, stay as they were written.
func (e *Expr) Delayed(minutes int) *Expr {
	minutes = ofDay(minutes)
	moved, faces := *e, *e.faces
	faces.Minute = rotate(faces.Minute, minutes, minute)
	faces.Hour = rotate(faces.Hour, (e.Minutes()[0]+minutes)/60, hour)
	moved.faces, moved.text = &faces, ""
	rest := e.text
	for i, values := range [...][2][]int{minute: {e.Minutes(), moved.Minutes()}, hour: {e.Hours(), moved.Hours()}} {
		start := strings.IndexFunc(rest, func(r rune) bool { return !unicode.IsSpace(r) })
		end := start + strings.IndexFunc(rest[start:], unicode.IsSpace)
		field := rest[start:end]
		if !slices.Equal(values[0], values[1]) {
			field = respell(field, values[1], fields[i].last)
		}
		moved.text += rest[:start] + field
		rest = rest[end:]
	}
	moved.text += rest
	written := strings.Fields(moved.text)
	moved.fixed = !startsWithStar(written[minute]) && !startsWithStar(written[hour])
	return &moved
}

// rotate raises each value in the set of a field, and starts over after the last.
func rotate(set uint64, by, field int) (rotated uint64) {
	for _, v := range members(set, field) {
		rotated |= 1 << ((v + by) % (fields[field].last + 1))
	}
	return rotated
}

// respell writes a field anew for other values, using only what every cron reads:
// numbers, lists, and ranges with steps. Vixie cron refuses 5/15.
func respell(field string, values []int, last int) string {
	width := 1
	if len(field) > 1 && field[0] == '0' && unicode.IsDigit(rune(field[1])) {
		width = 2
	}
	number := func(v int) string { return fmt.Sprintf("%0*d", width, v) }
	from, to := values[0], values[len(values)-1]
	switch step := step(values); {
	case step == 0 || strings.Contains(field, ","):
		items := make([]string, len(values))
		for n, v := range values {
			items[n] = number(v)
		}
		return strings.Join(items, ",")
	case step == 1:
		return number(from) + "-" + number(to)
	case to+step > last:
		return fmt.Sprintf("%s-%d/%d", number(from), last, step)
	default:
		return fmt.Sprintf("%s-%s/%d", number(from), number(to), step)
	}
}
