package logs

import (
	"bytes"
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// A day is what a timestamp says around its time of day: the date in front,
// and any PM, zone or year behind.
type day struct {
	before, after []byte
	midnight      instant // or noon, with PM

	twelveHours bool
	zoned       bool
	yearless    bool
	yearUnclear bool // as in 17/06/09, which may have it first or last
}

const (
	monthName = `(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?`
	months    = "jan feb mar apr may jun jul aug sep oct nov dec "
	// longestDate is in bytes, with the weekday and what joins it to the time.
	longestDate = len("Wednesday, September 13, 2024 at ")
)

// dateForms are the ways to write a date. Each has three groups, and says what
// they may mean: with the day first, with the month first, with the year first.
var dateForms = []struct{ pattern, dayFirst, monthFirst, yearFirst string }{
	{pattern: `(\d{4})[-/.:](\d\d?)[-/.:](\d\d?)`, dayFirst: "ymd"},
	{pattern: `(\d{4})[-/ ](` + monthName + `)[-/ ] ?(\d\d?)`, dayFirst: "ymd"},
	{pattern: `(\d{4})(\d\d)(\d\d)`, dayFirst: "ymd"},
	{pattern: `(\d\d?)\.(\d\d?)\.(\d{4}|\d\d)`, dayFirst: "dmy"},
	{pattern: `(\d\d?)[-/](` + monthName + `)[-/](\d{4}|\d\d)`, dayFirst: "dmy"},
	{pattern: `(\d\d?)\.? (` + monthName + `) (\d{4})`, dayFirst: "dmy"},
	{pattern: `(` + monthName + `) +(\d\d?),? (\d{4})`, dayFirst: "mdy"},
	{pattern: `(` + monthName + `)[-/](\d\d?)[-/](\d{4}|\d\d)`, dayFirst: "mdy"},
	{pattern: `(\d\d?)[-/](\d\d?)[-/](\d{4})`, dayFirst: "dmy", monthFirst: "mdy"},
	{pattern: `(\d\d?)[-/](\d\d?)[-/](\d\d)`, dayFirst: "dmy", monthFirst: "mdy", yearFirst: "ymd"},
	{pattern: `(\d\d)(\d\d)(\d\d)`, dayFirst: "dmy", monthFirst: "mdy", yearFirst: "ymd"},
	{pattern: `(` + monthName + `) +(\d\d?)()`, dayFirst: "md"},
	{pattern: `(\d\d?) (` + monthName + `)()`, dayFirst: "dm"},
	{pattern: `[IWEF](\d\d)(\d\d)()`, dayFirst: "md"}, // klog's, after the level
	{pattern: `(\d\d)[-/.](\d\d)()`, dayFirst: "dm", monthFirst: "md"},
}

// dateBefore matches the text that ends where a time of day starts. Its groups
// are the whole date, the weekday, and those of each form.
var dateBefore = sync.OnceValue(func() *regexp.Regexp {
	var forms []string
	for _, form := range dateForms {
		forms = append(forms, form.pattern)
	}
	// A date that goes on from a word, as in app.log.2024-03-13, is part of a name.
	const boundary = `(?:^|[^a-z\d./-])[./-]?`
	return regexp.MustCompile(`(?i)` + boundary + `(((?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?(?:` +
		strings.Join(forms, "|") + `))(?:T| at |[-_:,;@\t ]{1,3})$`)
})

// afterTime has a group each for PM, the offset, the zone's name and the year.
var afterTime = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([ \x{202f}]?[APap][Mm]\b)?` +
		`( ?(?:GMT|UTC)?[+-][01]\d:?[0-5]\d\b|[+-][01]\d\b|[Zz]\b)?` +
		`( [A-Z]{3,5}\b| [+-][01]\d\b)?( (?:19|20)\d\d\b)?`)
})

// readDay reads the text on both sides of a time of day. It returns nil if no
// date stands there.
func (c calendar) readDay(before, after []byte) *day {
	before = before[max(len(before)-longestDate, 0):]
	at := dateBefore().FindSubmatchIndex(before)
	if at == nil {
		return nil
	}
	start, hasWeekday, groups := at[2], at[4] >= 0, at[6:]
	form := 0
	for ; groups[0] < 0; form++ {
		groups = groups[6:]
	}
	parts := [3]string{string(before[groups[0]:groups[1]]), string(before[groups[2]:groups[3]]), string(before[groups[4]:groups[5]])}
	d := &day{before: bytes.Clone(before[start:]), yearUnclear: dateForms[form].yearFirst != ""}

	tail := afterTime().FindSubmatch(after)
	half, offset, zone, year := tail[1], tail[2], tail[3], tail[4]
	if parts[2] != "" {
		year = nil
	}
	// Any other word is the start of the message, unless the time is written as date(1) does.
	if _, known := zones[string(bytes.TrimSpace(zone))]; !known && !hasWeekday && year == nil {
		zone = nil
	}
	d.after = bytes.Clone(after[:len(half)+len(offset)+len(zone)+len(year)])
	d.yearless = parts[2] == "" && year == nil
	if year != nil {
		parts[2] = string(year[1:])
	}
	var east time.Duration
	east, d.zoned = zoneOffset(string(offset), string(zone))
	d.midnight = c.midnight(form, parts).plus(-east.Microseconds())
	if d.twelveHours = half != nil; bytes.ContainsAny(half, "Pp") {
		d.midnight = d.midnight.plus(halfDay)
	}
	if !d.midnight.isValid() {
		return nil
	}
	return d
}

const halfDay = int64(12 * time.Hour / time.Microsecond)

// midnight returns the start of a date in UTC.
func (c calendar) midnight(form int, parts [3]string) instant {
	f := dateForms[form]
	at := instant{impossible, impossible}
	if c.clear && f.monthFirst != "" {
		return at
	}
	if f.yearFirst == "" || c.order != YearFirst {
		at.dayFirst = c.date(f.dayFirst, parts)
		at.monthFirst = at.dayFirst
		if f.monthFirst != "" {
			at.monthFirst = c.date(f.monthFirst, parts)
		}
	}
	// A date that cannot have its year last must have it first.
	if f.yearFirst != "" && at.latest() == impossible && (c.order == YearFirst || c.order == "") {
		at.dayFirst = c.date(f.yearFirst, parts)
		at.monthFirst = at.dayFirst
	}
	return at
}

// date reads parts in an order such as "dmy". A year that the order leaves out comes last.
func (c calendar) date(order string, parts [3]string) int64 {
	part := func(letter byte) string { return parts[strings.IndexByte(order+"y", letter)] }
	year, _ := strconv.Atoi(part('y')) // the form has made sure of the digits
	day, _ := strconv.Atoi(part('d'))
	month, err := strconv.Atoi(part('m'))
	if err != nil {
		month = 1 + strings.Index(months, strings.ToLower(part('m')[:3]))/len("jan ")
	}
	if len(part('y')) == 2 {
		year = 1969 + (year+31)%100 // as POSIX has it
	}
	t := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	switch {
	case int(t.Month()) != month || t.Day() != day:
		return impossible
	case part('y') == "":
		t = c.inYear(t)
	}
	return t.UnixMicro()
}

// zones has the common names that have one meaning, in hours east of UTC. If
// they all counted as UTC, the end of summer time would lay two hours on top of
// each other.
var zones = map[string]time.Duration{
	"UTC": 0, "GMT": 0, "WET": 0,
	"PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "EST": -5, "EDT": -4,
	"CET": 1, "BST": 1, "WEST": 1, "CEST": 2, "EET": 2, "EEST": 3,
	"JST": 9, "KST": 9, "AEST": 10, "AEDT": 11,
}

// zoneOffset reads an offset such as +01:00 or Z, or else a zone's name.
func zoneOffset(offset, name string) (east time.Duration, known bool) {
	text := strings.TrimSpace(cmp.Or(offset, name))
	sign := strings.IndexAny(text, "+-")
	if sign < 0 {
		hours, known := zones[text]
		return hours * time.Hour, known || offset != ""
	}
	digits := strings.Replace(text[sign:], ":", "", 1) + "00"
	n, _ := strconv.Atoi(digits[:len("+0100")]) // the pattern has made sure of the digits
	return time.Duration(n/100)*time.Hour + time.Duration(n%100)*time.Minute, true
}
