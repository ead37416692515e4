package cronexpr

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

var calendarNames = map[string]string{
	"minutely": "*-*-* *:*:00", "hourly": "*-*-* *:00:00", "daily": "*-*-* 00:00:00",
	"weekly": "Mon *-*-* 00:00:00", "monthly": "*-*-01 00:00:00", "quarterly": "*-01,04,07,10-01 00:00:00",
	"semiannually": "*-01,07-01 00:00:00", "yearly": "*-01-01 00:00:00", "annually": "*-01-01 00:00:00",
}

// calendarEvent takes an event apart: weekdays, month, day, hour, minute, second and
// zone. It leaves out those with a year, and days counted from the end but for the last.
var calendarEvent = regexp.MustCompile(strings.ReplaceAll(
	`^(?:((?i:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*(?:,|\.\.|-)?)+)\s+)?`+
		`(?:(?:\*-)?(#)(-#|~0?1)\s+)?`+
		`(?:(#):(#)(?::(#))?\s+)?`+
		`(?:([A-Z]\S*)\s+)?$`, "#", `(?:\*|\d[\d,./]*)`))

// Systemd is the dialect of OnCalendar in a timer, which may end in a zone of its own.
func Systemd(text string, zone *time.Location) (*Expr, error) {
	name, _, _ := strings.Cut(text, " ")
	if long, ok := calendarNames[strings.ToLower(name)]; ok {
		text = long + text[len(name):]
	}
	at := calendarEvent.FindStringSubmatchIndex(text + " ")
	if at == nil {
		return nil, errors.New("stagger reads events like Mon..Fri *-*-* 02:30, for every year")
	}
	const weekdays, months, days, hours, minutes, seconds, zoneName = 1, 2, 3, 4, 5, 6, 7
	part := func(i int) string { return text[max(at[2*i], 0):max(at[2*i+1], 0)] }
	if at[2*hours] < 0 { // midnight, which has to be spelled out before it can move
		event := strings.TrimSpace(strings.TrimSuffix(text, part(zoneName)))
		return Systemd(strings.TrimSpace(event+" 00:00:00 "+part(zoneName)), zone)
	}
	if part(zoneName) != "" {
		var err error
		if zone, err = time.LoadLocation(part(zoneName)); err != nil {
			return nil, fmt.Errorf("%q is not a time zone; write it like Europe/Berlin", part(zoneName))
		}
	}
	dayOfMonth := strings.TrimPrefix(part(days), "-")
	if strings.HasPrefix(dayOfMonth, "~") {
		dayOfMonth = "L"
	}
	six := []string{
		cmp.Or(part(seconds), "0"), part(minutes), part(hours),
		cmp.Or(dayOfMonth, "*"), cmp.Or(part(months), "*"), cmp.Or(strings.TrimSuffix(part(weekdays), ","), "*"),
	}
	e, err := Spring(strings.ReplaceAll(strings.Join(six, " "), "..", "-"), zone)
	if err != nil {
		return nil, err
	}
	oldHours, oldMinutes := e.Hours(), e.Minutes()
	e.write = func(e *Expr) string {
		return text[:at[2*hours]] + calendarField(part(hours), oldHours, e.Hours(), fields[hour].last) + ":" +
			calendarField(part(minutes), oldMinutes, e.Minutes(), fields[minute].last) + text[at[2*minutes+1]:]
	}
	return e, nil
}

// calendarField writes the values of a field that had the old ones.
func calendarField(field string, old, values []int, last int) string {
	from, to := values[0], values[len(values)-1]
	switch step := step(values); {
	case slices.Equal(old, values):
		return field
	case step == 1:
		return fmt.Sprintf("%02d..%02d", from, to)
	case step > 1 && to+step > last && strings.Contains(field, "/"):
		return fmt.Sprintf("%02d/%d", from, step)
	}
	items := make([]string, len(values))
	for i, v := range values {
		items[i] = fmt.Sprintf("%02d", v)
	}
	return strings.Join(items, ",")
}
