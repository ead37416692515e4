package cronexpr

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	cron "github.com/netresearch/go-cron"

	"github.com/stagger/stagger"
)

// ErrZonePrefix is the error for an expression that starts with TZ= or CRON_TZ=.
var ErrZonePrefix = errors.New("it names a time zone")

// ErrNeverFires is the error for an expression such as "0 0 30 2 *".
var ErrNeverFires = errors.New("it never fires; no date and time match all its fields")

// The places of the fields in an expression.
const (
	minute = iota
	hour
	day
	month
	weekday
)

var fields = [...]struct {
	name, hint  string
	first, last int
	lastHashed  int // H keeps to days that every month has, and to one Sunday
}{
	minute:  {"minute", "0 to 59, as in 5, 0-29/10, */15 or H", 0, 59, 59},
	hour:    {"hour", "0 to 23, as in 3, 9-17, */6 or H(0-5)", 0, 23, 23},
	day:     {"day", "1 to 31, as in 1,15, or L for the last", 1, 31, 28},
	month:   {"month", "1 to 12 or a name, as in jan-mar", 1, 12, 12},
	weekday: {"weekday", "0 to 7 or a name, as in mon-fri, 1#2 or 5L", 0, 7, 6},
}

var shorthands = map[string]string{
	"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@weekly": "0 0 * * 0",
	"@monthly": "0 0 1 * *", "@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *",
}

// Parse reads five fields, or a name such as @daily, as times in zone. The phase
// chooses the value of each H. It refuses an expression that never fires.
func Parse(text string, zone *time.Location, phase stagger.Phase) (*Expr, error) {
	return parse(text, zone, phase, startsWithStar)
}

// startsWithStar is cron's test for a star: */2 is one, and 1,* is not.
func startsWithStar(field string) bool { return strings.IndexAny(field, "*?") == 0 }

// parse takes the test for a day or weekday field that leaves the choice of
// dates to the other.
func parse(text string, zone *time.Location, phase stagger.Phase, unrestricted func(field string) bool) (*Expr, error) {
	if strings.Contains(text, "TZ=") {
		return nil, ErrZonePrefix
	}
	if long, ok := shorthands[strings.ToLower(strings.TrimSpace(text))]; ok {
		text = long
	}
	written := strings.Fields(text)
	if len(written) != len(fields) {
		return nil, errors.New("write five fields in quotes (minute, hour, day, month, weekday), or a name such as @daily")
	}
	e := &Expr{text: text, zone: zone, phase: phase}
	var plain [len(fields)]string
	// From the longest unit to the shortest, so that the order of phases is that
	// of their times. A change here would move every job that uses H.
	for _, i := range []int{month, day, weekday, hour, minute} {
		plain[i] = e.translate(i, written[i])
		alone := []string{"*", "*", "*", "*", "*"}
		if alone[i] = plain[i]; parsePlain(alone) == nil {
			return nil, fmt.Errorf("%q is not a valid %s; use %s", written[i], fields[i].name, fields[i].hint)
		}
	}
	if e.faces = parsePlain(plain[:]); e.faces == nil {
		return nil, errors.New("it is too long; write its lists as ranges")
	}
	e.fixed = !startsWithStar(written[minute]) && !startsWithStar(written[hour])
	e.faces.DowOrDom = !unrestricted(written[day]) && !unrestricted(written[weekday])
	e.hashesMinute = strings.ContainsAny(written[minute], "Hh")
	if len(e.Minutes()) == 0 || len(e.Hours()) == 0 || e.After(time.Now()).IsZero() {
		return nil, ErrNeverFires
	}
	e.gap = sync.OnceValue(e.shortestGap)
	return e, nil
}

// parsePlain returns nil for fields that the library refuses. Its messages speak
// of its own options, and of text that the user did not write.
func parsePlain(plain []string) *cron.SpecSchedule {
	const syntax = cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Extended | cron.LenientSteps
	parsed, _ := cron.MustNewParser(syntax).WithMaxSearchYears(searchYears).Parse("TZ=UTC " + strings.Join(plain, " "))
	faces, _ := parsed.(*cron.SpecSchedule)
	return faces
}

// translate spells a field as the library reads it. Stars become ranges, so that
// Parse alone decides whether a day must match both its date and its weekday.
func (e *Expr) translate(i int, field string) string {
	items := strings.Split(shortenNames(strings.ToLower(field)), ",")
	for n, item := range items {
		switch {
		case startsWithStar(item):
			items[n] = fmt.Sprintf("%d-%d%s", fields[i].first, fields[i].last, item[1:])
		case strings.HasPrefix(item, "h"):
			items[n], e.hashed = e.hash(i, item), true
		case i == weekday && strings.HasSuffix(item, "l") && !strings.Contains(item, "#"):
			items[n] = strings.TrimSuffix(item, "l") + "#l"
		}
	}
	return strings.Join(items, ",")
}

var shortenNames = strings.NewReplacer(
	"monday", "mon", "tuesday", "tue", "tues", "tue", "wednesday", "wed", "thursday", "thu", "thurs", "thu",
	"friday", "fri", "saturday", "sat", "sunday", "sun",
	"january", "jan", "february", "feb", "march", "mar", "april", "apr", "june", "jun", "july", "jul",
	"august", "aug", "september", "sep", "sept", "sep", "october", "oct", "november", "nov", "december", "dec",
).Replace

// hash turns h, h/15, h(0-29) or h(0-29)/10 into a stepped range, whose start it
// takes from the phase. It returns any other item as it is, to be refused.
func (e *Expr) hash(i int, item string) string {
	span, stepText, stepped := strings.Cut(item, "/")
	first, last := fields[i].first, fields[i].lastHashed
	if span != "h" {
		_, _ = fmt.Sscanf(span, "h(%d-%d)", &first, &last)
		if span != fmt.Sprintf("h(%d-%d)", first, last) || first < fields[i].first || first > last {
			return item
		}
	}
	choices := last - first + 1
	if stepped {
		step, err := strconv.Atoi(stepText)
		if err != nil || step < 1 {
			return item
		}
		choices = min(choices, step)
	}
	// The phase is a fraction. Times the number of choices, its whole part is the
	// choice, and the fraction that remains is as evenly spread as the phase was.
	first += int(e.phase.Offset(time.Duration(choices)))
	e.phase *= stagger.Phase(choices)
	return fmt.Sprintf("%d-%d/%d", first, last, choices)
}
