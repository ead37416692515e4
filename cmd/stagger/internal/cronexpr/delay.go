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
	// Period is set for times that repeat evenly through every hour of every
	// day. They can move any distance, and a move by Period changes nothing.
	Period int
}

// A ClockChange is the part of the day that a zone skips or repeats, in minutes
// since midnight. To is the first minute after it.
type ClockChange struct{ From, To int }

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

// Leeway returns how far the times can move. None may enter or leave a clock
// change, because the job would gain or lose a run on the day of the change.
func (e *Expr) Leeway(changes []ClockChange) Leeway {
	written, minutes, times := strings.Fields(e.text), e.Minutes(), e.Times()
	if !keepsForm(written[minute], minutes) || !keepsForm(written[hour], e.Hours()) {
		return Leeway{}
	}
	l := Leeway{Earlier: minutes[0], Later: 59 - minutes[len(minutes)-1]}
	if len(minutes) == 1 { // several would end up in different hours
		l = Leeway{Earlier: times[0], Later: minutesADay - 1 - times[len(times)-1]}
	}
	wholeHours := true
	for _, change := range changes {
		wholeHours = wholeHours && (change.To-change.From)%60 == 0
		for _, t := range times {
			// Without its star, */15 2 * * * would be fixed, and run at other
			// times when the clock changes.
			if change.From <= t && t < change.To && !e.fixed && !startsWithStar(written[hour]) {
				return Leeway{}
			}
			for _, edge := range []int{change.From, change.To} {
				if t < edge {
					l.Later = min(l.Later, edge-1-t)
				} else {
					l.Earlier = min(l.Earlier, t-edge)
				}
			}
		}
	}
	everyDay := !slices.ContainsFunc(written[day:], func(field string) bool { return field != "*" && field != "?" })
	if period := 60 / len(minutes); everyDay && wholeHours && len(times) == 24*len(minutes) && 60%len(minutes) == 0 &&
		(len(minutes) == 1 || step(minutes) == period) {
		return Leeway{Earlier: minutesADay, Later: period - 1, Period: period}
	}
	return l
}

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

// Delayed returns the expression with its times some minutes later, which must
// be within its [Leeway]. Spacing, and fields that keep their values, stay as
// they were written.
func (e *Expr) Delayed(minutes int) string {
	var text strings.Builder
	rest := e.text
	for i, by := range [...]int{minute: minutes, hour: (e.Minutes()[0] + minutes) / 60} {
		start := strings.IndexFunc(rest, func(r rune) bool { return !unicode.IsSpace(r) })
		end := start + strings.IndexFunc(rest[start:], unicode.IsSpace)
		text.WriteString(rest[:start] + e.respell(i, rest[start:end], by))
		rest = rest[end:]
	}
	return text.String() + rest
}

// respell writes field i with each value raised, using only what every cron
// reads: numbers, lists, and ranges with steps. Vixie cron refuses 5/15.
func (e *Expr) respell(i int, field string, by int) string {
	old, last := [...][]int{minute: e.Minutes(), hour: e.Hours()}[i], fields[i].last
	values := make([]int, len(old))
	for n, v := range old {
		values[n] = (v + by) % (last + 1)
	}
	if slices.Sort(values); slices.Equal(values, old) {
		return field
	}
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
