package sleep

import (
	"fmt"
	"strings"
	"time"
)

// Hours is a part of each day, from one reading of the local clock until
// another: 22:30 is 22*time.Hour + 30*time.Minute. It runs past midnight if To
// is less than From. From 0 to 24h is the whole day, and two equal times are
// none of it. The zero value sets no hours.
type Hours struct{ From, To time.Duration }

// ParseHours reads hours written as 22:30-05:30.
func ParseHours(text string) (Hours, error) {
	from, to, _ := strings.Cut(strings.Replace(text, "–", "-", 1), "-")
	start, startOK := parseTimeOfDay(from)
	end, endOK := parseTimeOfDay(to)
	if !startOK || !endOK {
		return Hours{}, fmt.Errorf("%q is not a part of the day; write two times, like 22:30-05:30", text)
	}
	return Hours{start, end}, nil
}

func parseTimeOfDay(text string) (time.Duration, bool) {
	text = strings.TrimSpace(text)
	if text == "24:00" {
		return day, true
	}
	t, err := time.Parse("15:04", text)
	return time.Duration(t.Hour())*time.Hour + time.Duration(t.Minute())*time.Minute, err == nil
}

// String writes the hours, to the minute, as [ParseHours] reads them.
func (h Hours) String() string {
	from, to := int(h.From.Minutes()), int(h.To.Minutes())
	return fmt.Sprintf("%02d:%02d-%02d:%02d", from/60, from%60, to/60, to%60)
}

func (h Hours) isSet() bool { return h != Hours{} }

func (h Hours) contains(timeOfDay time.Duration) bool {
	if h.From <= h.To {
		return h.From <= timeOfDay && timeOfDay < h.To
	}
	return h.From <= timeOfDay || timeOfDay < h.To
}

func (h Hours) hashInto(hash uint64) uint64 {
	return mix(mix(hash, uint64(h.From)), uint64(h.To))
}

// Days is a set of days of the week, such as Friday|Saturday.
type Days uint8

// The days. The bit of a [time.Weekday] is 1 << weekday.
const (
	Sunday Days = 1 << iota
	Monday
	Tuesday
	Wednesday
	Thursday
	Friday
	Saturday

	Weekdays = Monday | Tuesday | Wednesday | Thursday | Friday
	Weekend  = Saturday | Sunday
)

// DayHours are the hours of some days of the week. From 0 to 24h is the whole
// day, and from 0 to 0 is none of it. With no Days, they count for nothing.
//
// Each day follows its own hours from midnight to midnight. So 23:00 to 07:00
// on Saturday is Saturday until 07:00 and Saturday from 23:00, and the night
// from Friday begins by Friday's hours and ends by Saturday's.
type DayHours struct {
	Days     Days
	From, To time.Duration
}

func (d DayHours) hours() Hours { return Hours{d.From, d.To} }
