package logs

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/setting"
	"github.com/stagger/stagger/cmd/stagger/internal/tables"
)

// A DateOrder says how to read 01/02/2024, or 01/02/03.
type DateOrder string

// With no DateOrder, the dates must leave only one reading.
const (
	DayFirst   DateOrder = "dmy"
	MonthFirst DateOrder = "mdy"
	YearFirst  DateOrder = "ymd"
)

// A calendar is what a clock must be told, because a date does not say it.
type calendar struct {
	order DateOrder
	// near is a time of the log. A date without a year gets the one that puts
	// it closest, so that a log may run over New Year.
	near time.Time
	// clear is set for a file whose dates show which number is the month. One
	// that does not is then part of a damaged line or a stack trace.
	clear bool
}

// learn checks a file's first times for what would be misread in silence.
func (c *calendar) learn(times []string) error {
	if len(times) == 0 {
		return nil
	}
	// Six digits of an epoch time put hours of requests into one second.
	if len(times[0]) <= len("1.71034E+12") && tables.Rounded(times[0]) {
		return fmt.Errorf("the time %q is a long number that a spreadsheet has rounded; format the column as text and export it again", times[0])
	}
	if areSerialDates(times) {
		return errors.New("the times look like a spreadsheet's day numbers, such as 45364.41672; format the column as date and time, and export it again")
	}
	c.clear = mostlyClear(times)
	probe := clock{calendar: *c}
	at, _ := probe.parse([]byte(times[0]))
	if probe.last == nil {
		return nil
	}
	if probe.last.yearless && c.near.IsZero() {
		c.near = time.UnixMicro(at.latest()).UTC()
	}
	if !probe.last.yearUnclear || c.order != "" {
		return nil
	}
	switch yearFirst := allPast(times, YearFirst); {
	case yearFirst && allPast(times, DayFirst):
		return setting.Errorf("the year may come first or last in %q; pass %s ymd, dmy or mdy", times[0], setting.DateOrder)
	case yearFirst:
		c.order = YearFirst
	}
	return nil
}

func mostlyClear(times []string) bool {
	c := clock{calendar: calendar{clear: true}}
	return mostPass(spread(times, 21), func(text string) bool {
		_, ok := c.parse([]byte(text))
		return ok
	})
}

// allPast reports whether, with the year first or else last, all the times can
// be read and none lies in the future.
func allPast(times []string, order DateOrder) bool {
	c, tomorrow := clock{calendar: calendar{order: order}}, time.Now().Add(24*time.Hour).UnixMicro()
	return !slices.ContainsFunc(times, func(text string) bool {
		at, ok := c.parse([]byte(text))
		return !ok || at.earliest() > tomorrow
	})
}

// inYear gives a year to a time that has none: the one nearest to the log's
// other times, or for its first the latest that is not in the future.
func (c calendar) inYear(t time.Time) time.Time {
	limit := c.near.AddDate(0, 6, 0)
	if c.near.IsZero() {
		limit = time.Now().Add(24 * time.Hour) // the log's zone may be ahead
	}
	for year := limit.Year(); ; year-- {
		// The day changes if it is February 29 and the year has none.
		if dated := t.AddDate(year, 0, 0); !dated.After(limit) && dated.Day() == t.Day() {
			return dated
		}
	}
}

// areSerialDates reports whether times that read as seconds are more likely
// days since 1900, from the year 2000 to 2060.
func areSerialDates(times []string) bool {
	const year2000, year2060, year = 36526, 58441, 366
	days := func(text string) float64 {
		n, _ := strconv.ParseFloat(strings.Replace(strings.TrimSpace(text), ",", ".", 1), 64) // 0 is no such day
		return n
	}
	return !slices.ContainsFunc(times, func(text string) bool {
		return days(text) < year2000 || days(text) > year2060 || math.Abs(days(text)-days(times[0])) > year
	})
}

// dateVotes puts off the choice between day and month until all lines have been
// read, since any one may be the first with a day above 12. It keeps an example of
// each kind of date seen.
type dateVotes struct{ ambiguous, onlyDayFirst, onlyMonthFirst string }

// vote returns a time in milliseconds, and what to add to it should the month
// turn out to come first.
func (v *dateVotes) vote(at instant, text []byte) (milli, shift int64) {
	var example *string
	micro := at.dayFirst
	switch {
	case at.dayFirst == at.monthFirst:
	case at.dayFirst == impossible:
		example, micro = &v.onlyMonthFirst, at.monthFirst
	case at.monthFirst == impossible:
		example = &v.onlyDayFirst
	default:
		example, shift = &v.ambiguous, (at.monthFirst-at.dayFirst)/1000
	}
	if example != nil && *example == "" {
		*example = string(text)
	}
	return (micro-earliest)/1000 + earliest/1000, shift // rounds down before 1970 too
}

func (v *dateVotes) add(later dateVotes) {
	*v = dateVotes{cmp.Or(v.ambiguous, later.ambiguous), cmp.Or(v.onlyDayFirst, later.onlyDayFirst), cmp.Or(v.onlyMonthFirst, later.onlyMonthFirst)}
}

// settle reports whether the month comes first.
func (v *dateVotes) settle(order DateOrder) (monthFirst bool, err error) {
	dayFirst, monthFirst := v.onlyDayFirst != "", v.onlyMonthFirst != ""
	switch {
	case order == DayFirst && monthFirst:
		err = setting.Errorf("%q does not fit %s dmy; try mdy", v.onlyMonthFirst, setting.DateOrder)
	case order == MonthFirst && dayFirst:
		err = setting.Errorf("%q does not fit %s mdy; try dmy", v.onlyDayFirst, setting.DateOrder)
	case dayFirst && monthFirst:
		err = fmt.Errorf("%q has the day first but %q the month; analyze them apart, or write both as 2006-01-02", v.onlyDayFirst, v.onlyMonthFirst)
	case order != DayFirst && order != MonthFirst && !dayFirst && !monthFirst && v.ambiguous != "":
		err = setting.Errorf("day and month are ambiguous in %q; pass %s dmy or %s mdy", v.ambiguous, setting.DateOrder, setting.DateOrder)
	}
	return monthFirst || order == MonthFirst, err
}
