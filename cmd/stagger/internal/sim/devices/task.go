package devices

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/sleep"
)

// ParseTask reads a task such as "every 3m; 06:00-09:00; sat-sun none" or
// "at 03:00; window 1h".
func ParseTask(text string) (task sleep.Task, err error) {
	var hours []string
	given := map[string]bool{}
	for clause := range strings.SplitSeq(strings.ToLower(text), ";") {
		word, value, _ := strings.Cut(strings.TrimSpace(clause), " ")
		value = strings.TrimSpace(value)
		switch word {
		case "every":
			task.Interval, err = units.ParseDuration(value)
		case "window":
			if task.Window, err = units.ParseDuration(value); err == nil && task.Window == 0 {
				err = errors.New("its window is 0; use 1s or more")
			}
		case "at":
			task.Daily = true
			task.At, err = parseTimeOfDay(value)
		default:
			hours = append(hours, clause)
			continue
		}
		if err != nil {
			return task, err
		}
		if given[word] {
			return task, fmt.Errorf("%q comes twice; give each task on its own", word)
		}
		given[word] = true
	}
	if given["every"] == given["at"] {
		return task, errors.New(`it needs either an interval or a time, like "every 3m" or "at 03:00"`)
	}
	task.Active, task.ActiveOn, err = ParseWeek(hours...)
	return task, err
}

func parseTimeOfDay(text string) (time.Duration, error) {
	t, err := time.Parse("15:04", text)
	if err != nil {
		return 0, fmt.Errorf("%q is not a time of day; write it like 03:00", text)
	}
	return time.Duration(t.Hour())*time.Hour + time.Duration(t.Minute())*time.Minute, nil
}

// ParseWeek reads the usual hours, such as "22:30-05:30", and those of
// particular days, such as "sat-sun 23:00-07:00", in any order.
func ParseWeek(clauses ...string) (usual sleep.Hours, on []sleep.DayHours, err error) {
	for _, clause := range clauses {
		switch clause = strings.ToLower(strings.TrimSpace(clause)); {
		case clause == "":
		case strings.Contains(clause, " ") && unicode.IsLetter(rune(clause[0])):
			hours, err := parseDayHours(clause)
			if err != nil {
				return usual, nil, err
			}
			on = append(on, hours)
		default:
			hours, err := sleep.ParseHours(clause)
			if err != nil {
				return usual, nil, err
			}
			if usual != (sleep.Hours{}) {
				return usual, nil, fmt.Errorf(`%v and %v are both for every day; name the days of each, like "mon-sun %[2]v"`, usual, hours)
			}
			usual = hours
		}
	}
	return usual, on, nil
}

func parseDayHours(text string) (on sleep.DayHours, err error) {
	list, span, _ := strings.Cut(strings.ReplaceAll(text, ", ", ","), " ")
	for days := range strings.SplitSeq(strings.ReplaceAll(list, "–", "-"), ",") {
		from, to, isRange := strings.Cut(days, "-")
		if !isRange {
			to = from
		}
		first, firstOK := parseWeekday(from)
		last, lastOK := parseWeekday(to)
		if !firstOK || !lastOK {
			return on, fmt.Errorf("%q is not a list of days; write it like mon-fri or sat,sun", list)
		}
		for day := first; day != last; day = (day + 1) % 7 {
			on.Days |= 1 << day
		}
		on.Days |= 1 << last
	}
	var hours sleep.Hours
	if span = strings.TrimSpace(span); span != "none" {
		hours, err = sleep.ParseHours(span)
	}
	on.From, on.To = hours.From, hours.To
	return on, err
}

// parseWeekday takes a day's name in lower case, or its first three letters or more.
func parseWeekday(name string) (time.Weekday, bool) {
	for day := range time.Saturday + 1 {
		if len(name) >= 3 && strings.HasPrefix(strings.ToLower(day.String()), name) {
			return day, true
		}
	}
	return 0, false
}

// DescribeTasks says when tasks run, as in "every 3h and daily at 03:00".
func DescribeTasks(tasks []sleep.Task) string {
	texts := make([]string, len(tasks))
	for i, task := range tasks {
		switch {
		case task.Daily:
			texts[i] = "daily at " + time.Time{}.Add(task.At).Format("15:04")
		case task.Active != sleep.Hours{} || len(task.ActiveOn) > 0:
			texts[i] = "every " + units.FormatDuration(task.Interval) + " in its hours"
		default:
			texts[i] = "every " + units.FormatDuration(task.Interval)
		}
	}
	return strings.Join(texts, " and ")
}
