package logs

import (
	"fmt"
	"slices"

	"github.com/stagger/stagger/cmd/stagger/internal/setting"
)

// A DateOrder says how to read 01/02/2024.
type DateOrder string

// With no DateOrder, some date in the log must settle it by a day above 12.
const (
	DayFirst   DateOrder = "dmy"
	MonthFirst DateOrder = "mdy"
)

// dateVotes puts off the choice between day and month until every line has
// had its say, since the lines may come in any order.
type dateVotes struct {
	order DateOrder

	// Examples of each kind of date seen.
	ambiguous, onlyDayFirst, onlyMonthFirst string
	open                                    []openDate
}

// An openDate is an event that is taken as day first for now.
type openDate struct {
	event      int
	monthFirst int64
}

// vote returns the time for the event with the given index.
func (v *dateVotes) vote(at instant, text []byte, event int) int64 {
	note := func(example *string) {
		if *example == "" {
			*example = string(text)
		}
	}
	switch {
	case at.dayFirst == at.monthFirst:
	case at.dayFirst == impossible:
		note(&v.onlyMonthFirst)
		return at.monthFirst
	case at.monthFirst == impossible:
		note(&v.onlyDayFirst)
	default:
		note(&v.ambiguous)
		v.open = append(v.open, openDate{event, at.monthFirst})
	}
	return at.dayFirst
}

// settle corrects the events if the month turned out to come first.
func (v *dateVotes) settle(events []Event) error {
	dayFirst, monthFirst := v.onlyDayFirst != "", v.onlyMonthFirst != ""
	switch {
	case v.order == DayFirst && monthFirst:
		return setting.Errorf("%q does not fit %s dmy; try mdy", v.onlyMonthFirst, setting.DateOrder)
	case v.order == MonthFirst && dayFirst:
		return setting.Errorf("%q does not fit %s mdy; try dmy", v.onlyDayFirst, setting.DateOrder)
	case dayFirst && monthFirst:
		return fmt.Errorf("%q has the day first but %q the month; analyze them apart, or write both as 2006-01-02", v.onlyDayFirst, v.onlyMonthFirst)
	case v.order == MonthFirst || monthFirst:
		for _, date := range v.open {
			events[date.event].Micro = date.monthFirst
		}
	case v.order == "" && !dayFirst && len(v.open) > 0:
		return setting.Errorf("day and month are ambiguous in %q; pass %s dmy or %s mdy", v.ambiguous, setting.DateOrder, setting.DateOrder)
	}
	return nil
}

// areSerialDates reports whether times that were read as seconds are more
// likely days since 1900: within a year of each other, between 2000 and 2060.
func areSerialDates(events []Event) bool {
	const year2000, year2060, year = 36526e6, 58441e6, 366e6
	return !slices.ContainsFunc(events, func(e Event) bool {
		return e.Micro < year2000 || e.Micro > year2060 || max(e.Micro-events[0].Micro, events[0].Micro-e.Micro) > year
	})
}
