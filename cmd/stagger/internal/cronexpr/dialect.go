package cronexpr

import (
	"errors"
	"fmt"
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	robfig "github.com/robfig/cron/v3"
)

// A Dialect reads an expression as one scheduler does, as times in a zone. The
// result is written back in the same dialect.
type Dialect func(text string, zone *time.Location) (*Expr, error)

// Vixie is the dialect of a crontab.
func Vixie(text string, zone *time.Location) (*Expr, error) {
	if err := wantFields(text, 5); err != nil {
		return nil, err
	}
	return Parse(text, zone, 0)
}

// Nameless is [Vixie] without names such as @daily.
func Nameless(text string, zone *time.Location) (*Expr, error) {
	if isName(text) {
		return nil, errors.New("it takes five fields, and no name")
	}
	return Vixie(text, zone)
}

// Robfig is the five fields of the Go library robfig/cron, which most controllers
// use. There */2 restricts the day as a list would. So "0 0 */2 * mon" fires on
// odd days and on Mondays, and not only on the Mondays that are odd days.
func Robfig(text string, zone *time.Location) (*Expr, error) {
	if err := wantFields(text, 5); err != nil {
		return nil, err
	}
	return parse(text, zone, 0, func(field string) bool {
		return slices.ContainsFunc(strings.Split(field, ","), func(item string) bool {
			item = strings.TrimSuffix(item, "/1")
			return item == "*" || item == "?"
		})
	})
}

// Kubernetes is [Robfig], less what the API server refuses.
func Kubernetes(text string, zone *time.Location) (*Expr, error) {
	e, err := Robfig(text, zone)
	if err != nil {
		return nil, err
	}
	if _, err := robfig.ParseStandard(text); err != nil {
		return nil, errNotRobfig
	}
	return e, nil
}

var errNotRobfig = errors.New("weekdays are 0 to 6 or three letters, a range may not wrap round, and there is no H, L, W or #")

var plainNumbers = regexp.MustCompile(`^\d+(-\d+(/\d+)?)?(,\d+(-\d+(/\d+)?)?)*$`)

// PlainNumbers reports whether a field has no star and no open step such as 5/15,
// so that it can move by a change of its numbers alone.
func PlainNumbers(field string) bool { return plainNumbers.MatchString(field) }

// Unknown is five fields for a scheduler that is not known. Its times stay in their
// hours unless other numbers in the hour field can name the new ones.
func Unknown(text string, zone *time.Location) (*Expr, error) {
	e, err := Robfig(text, zone)
	if err == nil {
		e.keepsHour = len(e.Hours()) < 24 && !PlainNumbers(strings.Fields(e.text)[hour])
	}
	return e, err
}

var weekdayNumber = regexp.MustCompile(`(^|[,-])[0-9]`)

// Cloudflare is [Nameless] with the weekdays numbered from 1 for Sunday.
func Cloudflare(text string, zone *time.Location) (*Expr, error) {
	if len(strings.Fields(text)) != len(fields) {
		return Nameless(text, zone)
	}
	rest, days := cutLastField(text)
	e, err := Nameless(rest+weekdayNumber.ReplaceAllStringFunc(days, func(item string) string {
		digit := len(item) - 1
		return item[:digit] + string(rune(item[digit]-1)) // 0 becomes a slash, which is refused
	}), zone)
	if err == nil {
		e.write = func(e *Expr) string {
			rest, _ := cutLastField(e.text)
			return rest + days
		}
	}
	return e, err
}

// Spring is exactly six fields, the first of which is the second. A date must match
// both the day and the weekday.
func Spring(text string, zone *time.Location) (*Expr, error) {
	if err := wantFields(text, 6); err != nil {
		return nil, err
	}
	return withSeconds(text, zone, func(string) bool { return true })
}

// SecondsFirst is version 1 of robfig/cron. The first field is the second, and
// the weekday may be left out, so five fields are not the usual five.
func SecondsFirst(text string, zone *time.Location) (*Expr, error) {
	short := len(strings.Fields(text)) == 5
	if short {
		text += " *"
	}
	if err := wantFields(text, 6); err != nil {
		return nil, err
	}
	e, err := withSeconds(text, zone, func(field string) bool { return strings.ContainsAny(field, "*?") })
	if err != nil {
		return nil, err
	}
	if _, err := robfig.ParseStandard(e.text); err != nil {
		return nil, errNotRobfig
	}
	if write := e.write; short {
		e.write = func(e *Expr) string { return strings.TrimSuffix(write(e), " *") }
	}
	return e, nil
}

var firstField = regexp.MustCompile(`^\s*\S+\s+`)

func withSeconds(text string, zone *time.Location, unrestricted func(field string) bool) (*Expr, error) {
	seconds := "0 "
	if !isName(text) {
		seconds = firstField.FindString(text)
		text = text[len(seconds):]
	}
	// A second has the same values as a minute.
	set := parsePlain([]string{new(Expr).translate(minute, strings.TrimSpace(seconds)), "*", "*", "*", "*"})
	if set == nil {
		return nil, fmt.Errorf("%q is not a valid second; use 0 to 59", strings.TrimSpace(seconds))
	}
	e, err := parse(text, zone, 0, unrestricted)
	if err == nil {
		e.second = bits.TrailingZeros64(set.Minute)
		e.write = func(e *Expr) string { return seconds + e.text }
	}
	return e, err
}

// TimeOfDay is the dialect of a time such as 05:30, on the dates that the last
// three fields of a cron expression name.
func TimeOfDay(dates string) Dialect {
	return func(text string, zone *time.Location) (*Expr, error) {
		at, err := time.Parse("15:04", text)
		if err != nil {
			return nil, errors.New("write a time like 05:30")
		}
		e, err := Vixie(strconv.Itoa(at.Minute())+" "+strconv.Itoa(at.Hour())+" "+dates, zone)
		if err == nil {
			e.write = func(e *Expr) string { return fmt.Sprintf("%02d:%02d", e.Hours()[0], e.Minutes()[0]) }
		}
		return e, err
	}
}

func isName(text string) bool { return strings.HasPrefix(text, "@") }

func wantFields(text string, want int) error {
	if n := len(strings.Fields(text)); n != want && !isName(text) {
		return fmt.Errorf("%d fields are expected, and this has %d", want, n)
	}
	return nil
}

func cutLastField(text string) (rest, field string) {
	at := strings.LastIndexAny(text, " \t") + 1
	return text[:at], text[at:]
}
