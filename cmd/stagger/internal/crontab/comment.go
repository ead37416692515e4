package crontab

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

var (
	// clockTime finds 10:00, 10h00, 2am, 2:30 p.m., 0200 UTC, noon and midnight. The first
	// group is what comes before, so as to leave out the offset in UTC+08:00.
	clockTime = lazy(`(?i)(^|[^\w:+./-]|\d-|[a-bd-su-z]-|UTC)(?:(\d\d?)(?:([:h]?)(\d\d))?(\s?[ap]\.?m\b|\s?UTC\b|\s?GMT\b| o'clock)?|(noon|midnight)\b)`)
	// minuteOfHour finds ":00", "minute 0", "5 minutes past" and "on the hour".
	minuteOfHour = lazy(`(?i)(?:\s:|\b(?:xx|hh):|\bminute )(\d\d?)\b|\b(\d\d?)(?: min\w*)? (?:past|after (?:the|every|each))\b|\b(?:on the hour|at the top of (?:the|every|each) hour)`)
	otherZone    = lazy(`\b(?:[PMCE][SD]?T|[CEW]ES?T|A[ECW][SD]T|[BIJK]ST|NZ[SD]T|SGT|HKT|MSK|(?:UTC|GMT) ?[+-]\d+|[A-Z]\w+ [Tt]ime|[A-Z]\w+/[A-Z]\w+|Pacific|Eastern|Beijing)\b`)
	// anotherEvent ends the words before a time that is not the job's own.
	anotherEvent = lazy(`(?i)\b(?:before|after|until|by|than|not|was|avoid|timeout|takes|window)(?: the| at| is)?\W*$`)
)

// commentEdits returns the edits that keep the comments about a job true when it
// moves by some minutes. They are the comment on its line, and those above it as far
// as the schedule or the document before.
func (j Job) commentEdits(minutes int) (edits []edit) {
	const near = 4 // lines; a comment often stands above the key or the item that holds the schedule
	s := j.file.source
	for n := j.Line; n >= 1 && !documentStart().MatchString(s.line(n)); n-- {
		if other, taken := s.schedules[n]; taken && other != j.Line {
			break
		}
		if at := commentStart(s.line(n)); at >= 0 {
			for _, e := range j.retime(s.line(n)[at:], minutes, j.Line-n <= near) {
				start := s.start(n) + at
				edits = append(edits, edit{Start: start + e.Start, End: start + e.End, New: e.New})
			}
		}
	}
	return edits
}

// retime returns the edits to the times that a comment gives for the job. One that is
// near may also give them in another zone.
func (j Job) retime(comment string, minutes int, near bool) (edits []edit) {
	times := j.Times.Times()
	if near && len(j.Times.Hours()) > 1 {
		edits = j.retimeMinute(comment, minutes)
	}
	if len(j.Times.Hours()) == 24 {
		return edits
	}
	converted := near && (otherZone().MatchString(comment) || j.Zone() != time.UTC && strings.Contains(comment, "UTC"))
	for _, at := range clockTime().FindAllStringSubmatchIndex(comment, -1) {
		part := func(i int) string { return comment[max(at[2*i], 0):max(at[2*i+1], 0)] }
		hours, separator, suffix, word := part(2), part(3), part(5), strings.ToLower(part(6))
		hour, _ := strconv.Atoi(hours)
		minute, _ := strconv.Atoi(part(4))
		half := strings.ToLower(strings.TrimSpace(suffix) + " ")[0] // 'a' or 'p', on a clock of 12 hours
		switch {
		case word == "" && separator == "" && suffix == "", hour > 24, anotherEvent().MatchString(comment[:at[3]]):
			continue
		case word == "noon" || half == 'p':
			hour = hour%12 + 12
		case half == 'a':
			hour %= 12
		}
		old := (hour*60 + minute) % minutesADay
		pmLeftOut := near && suffix == "" && word == "" && !strings.HasPrefix(hours, "0") && slices.Contains(times, old+12*60)
		inOtherZone := converted && (old-times[0])%15 == 0 // zones differ by quarters of an hour
		if !slices.Contains(times, old) && !pmLeftOut && !inOtherZone {
			continue
		}
		moved := (old + minutes + minutesADay) % minutesADay
		hour, width := moved/60, len(hours)
		switch {
		case half == 'a' || half == 'p':
			width = 1
			if (hour < 12) != (half == 'a') {
				suffix = strings.NewReplacer("a", "p", "p", "a", "A", "P", "P", "A").Replace(suffix)
			}
			hour = (hour+11)%12 + 1
		case half == 'o':
			suffix = ""
		case word != "":
			width = 2
		}
		if strings.HasPrefix(hours, "0") {
			width = len(hours)
		}
		if part(4) == "" {
			separator = ":"
		}
		edits = append(edits, edit{Start: at[3], End: at[1], New: fmt.Sprintf("%0*d%s%02d%s", width, hour, separator, moved%60, suffix)})
	}
	return edits
}

const minutesADay = 24 * 60

// retimeMinute returns the edits to the minute of the hour that a comment gives.
func (j Job) retimeMinute(comment string, minutes int) (edits []edit) {
	for _, at := range minuteOfHour().FindAllStringSubmatchIndex(comment, -1) {
		from, to := max(at[2], at[4], 0), max(at[3], at[5], 0)
		number := comment[from:to]
		old, _ := strconv.Atoi(number)
		switch moved := (old + minutes + minutesADay) % 60; {
		case !slices.Contains(j.Times.Minutes(), old):
		case number != "":
			edits = append(edits, edit{Start: from, End: to, New: fmt.Sprintf("%0*d", len(number), moved)})
		case strings.HasSuffix(comment[at[0]:at[1]], "the hour"):
			edits = append(edits, edit{Start: at[0], End: at[1], New: fmt.Sprintf("at :%02d", moved)})
		default:
			edits = append(edits, edit{Start: at[0], End: at[1], New: fmt.Sprintf("hourly at :%02d", moved)})
		}
	}
	return edits
}
