package cronexpr

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	_ "time/tzdata" // the tests must not depend on the machine's zone files

	"github.com/stagger/stagger"
)

func zone(t testing.TB, name string) *time.Location {
	t.Helper()
	zone, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

func instant(t testing.TB, text string) time.Time {
	t.Helper()
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t.Fatal(err)
	}
	return at
}

func mustCron(t testing.TB, expr, zoneName string) *Expr {
	t.Helper()
	c, err := Parse(expr, zone(t, zoneName), 0)
	if err != nil {
		t.Fatalf("Parse(%q): %v", expr, err)
	}
	return c
}

func TestCronTimes(t *testing.T) {
	const la = "America/Los_Angeles"
	for _, c := range []struct{ name, expr, zone, after, want string }{
		{"a skipped time runs when the gap ends", "0 2 * * *", la, "2025-03-08T12:00:00Z", "2025-03-09T03:00:00-07:00 2025-03-10T02:00:00-07:00"},
		{"two skipped times run once", "15,45 2 * * *", la, "2025-03-08T12:00:00Z", "2025-03-09T03:00:00-07:00 2025-03-10T02:15:00-07:00"},
		{"a repeated time runs once", "30 1 * * *", la, "2025-11-01T12:00:00Z", "2025-11-02T01:30:00-07:00 2025-11-03T01:30:00-08:00"},
		{"also after a restart in the repeated hour", "30 1 * * *", la, "2025-11-02T01:10:00-08:00", "2025-11-03T01:30:00-08:00"},
		{"hourly runs in both repeated hours", "@hourly", la, "2025-11-02T00:30:00-07:00", "2025-11-02T01:00:00-07:00 2025-11-02T01:00:00-08:00"},
		{"a skipped midnight", "@daily", "America/Santiago", "2025-09-06T12:00:00Z", "2025-09-07T01:00:00-03:00"},
		{"day or weekday", "0 0 13 * fri", "UTC", "2025-01-09T00:00:00Z", "2025-01-10T00:00:00Z 2025-01-13T00:00:00Z"},
		{"a stepped star is a star", "0 0 */2 * MON", "UTC", "2025-01-01T00:00:00Z", "2025-01-13T00:00:00Z 2025-01-27T00:00:00Z"},
		{"Sunday as 7", "0 0 * jan-feb 7", "UTC", "2025-02-20T00:00:00Z", "2025-02-23T00:00:00Z 2026-01-04T00:00:00Z"},
		{"steps as long as their field", " */60\t*/24 * * * ", "UTC", "2025-01-01T00:00:00Z", "2025-01-02T00:00:00Z"},
		{"a step longer than its range", "41-59/24 * * * *", "UTC", "2025-01-01T00:00:00Z", "2025-01-01T00:41:00Z 2025-01-01T01:41:00Z"},
		{"the last day", "0 0 L * *", "UTC", "2024-02-01T00:00:00Z", "2024-02-29T00:00:00Z 2024-03-31T00:00:00Z"},
		{"the last Friday", "0 0 * * 5L", "UTC", "2025-01-01T00:00:00Z", "2025-01-31T00:00:00Z 2025-02-28T00:00:00Z"},
		{"the second Monday", "0 0 ? * 1#2", "UTC", "2025-01-01T00:00:00Z", "2025-01-13T00:00:00Z 2025-02-10T00:00:00Z"},
		{"the nearest weekday", "0 0 15W * *", "UTC", "2025-02-01T00:00:00Z", "2025-02-14T00:00:00Z"},
		{"whole names", "0 0 * July Monday-TUESDAY", "UTC", "2025-07-02T00:00:00Z", "2025-07-07T00:00:00Z 2025-07-08T00:00:00Z"},
		{"a star later in a list is no star", "0 0 1,* * mon", "UTC", "2025-01-01T00:00:00Z", "2025-01-02T00:00:00Z"},
		{"the longest wait", "0 0 29 2 */7", "UTC", "2088-03-01T00:00:00Z", "2128-02-29T00:00:00Z"},
	} {
		t.Run(c.name, func(t *testing.T) {
			times, at := mustCron(t, c.expr, c.zone), instant(t, c.after)
			for want := range strings.FieldsSeq(c.want) {
				if at = times.After(at); !at.Equal(instant(t, want)) {
					t.Fatalf("got %v, want %s", at, want)
				}
			}
		})
	}
}

func TestCronRefuses(t *testing.T) {
	for expr, want := range map[string]string{
		"0 0 30 2 *":        "never fires",
		", * * * *":         "never fires",
		"* 2 8-14 3 */7":    "never fires", // always in the hour that summer time skips
		"":                  "five fields",
		"0 0 0 * * *":       "five fields",
		"@every 5m":         "five fields",
		"@reboot":           "five fields",
		"61 * * * *":        `"61" is not a valid minute`,
		"H(9-3) * * * *":    `"H(9-3)" is not a valid minute`,
		"H(0-60) * * * *":   "valid minute",
		"H(0-5)x * * * *":   "valid minute",
		"0 H/0 * * *":       "valid hour",
		"0 0 H(0-9) * *":    "valid day",
		"0 0 * L *":         "valid month",
		"0 0 * * L":         "valid weekday",
		"0 0 * * 1#6":       "valid weekday",
		"0 0 * * Mondy":     `"Mondy" is not a valid weekday`,
		"TZ=UTC 0 0 * * * ": "time zone",
	} {
		if _, err := Parse(expr, zone(t, "America/Los_Angeles"), 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q) = %v, want an error with %q", expr, err, want)
		}
	}
}

func TestCronGap(t *testing.T) {
	for expr, want := range map[string]time.Duration{
		"* * * * *":       time.Minute,
		"*/7 * * * *":     4 * time.Minute,
		"5,50 0,23 * * *": 15 * time.Minute,
		"5,50 0,23 * * 1": 45 * time.Minute,
		"0 2 * * *":       24 * time.Hour,
		"@monthly":        28 * 24 * time.Hour,
	} {
		if got := mustCron(t, expr, "Europe/Berlin").Gap(); got != want {
			t.Errorf("gap of %q = %v, want %v", expr, got, want)
		}
	}
}

func TestSets(t *testing.T) {
	e := mustCron(t, "*/20 22-1 13 jan fri", "Asia/Tokyo")
	var days []int
	for date := range e.Dates(instant(t, "2025-01-03T00:00:00Z")) {
		if date.Year() > 2025 {
			break
		}
		days = append(days, date.YearDay())
	}
	if got, want := fmt.Sprint(e.Minutes(), e.Hours(), days), "[0 20 40] [0 1 22 23] [3 10 13 17 24 31]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// These values are a promise: a change would move users' jobs.
func TestHTakesItsValueFromThePhase(t *testing.T) {
	const last = ^stagger.Phase(0)
	for _, c := range []struct {
		expr  string
		phase stagger.Phase
		want  string
	}{
		{"H * * * *", stagger.Nth(7, 60), "01-01T00:07 01-01T01:07"},
		{"H/15 * * * *", stagger.Nth(1, 2), "01-01T00:07 01-01T00:22 01-01T00:37 01-01T00:52 01-01T01:07"},
		{"H(0-29) * * * *", last, "01-01T00:29 01-01T01:29"},
		{"H(10-29)/10 * * * *", last, "01-01T00:19 01-01T00:29 01-01T01:19"},
		{"H(0-4)/10 * * * *", last, "01-01T00:04 01-01T01:04"},
		{"H H * * *", stagger.Nth(13*60+5, 24*60), "01-01T13:05 01-02T13:05"},
		{"0 0 H * *", last, "01-28T00:00 02-28T00:00"},
		{"0 0 * * H", last, "01-04T00:00 01-11T00:00"},
		{"H H H H *", last, "12-28T23:59"},
	} {
		e, err := Parse(c.expr, time.UTC, c.phase)
		if err != nil {
			t.Fatalf("%q: %v", c.expr, err)
		}
		at := instant(t, "2025-01-01T00:00:00Z")
		for want := range strings.FieldsSeq(c.want) {
			if at = e.After(at); at.Format("01-02T15:04") != want {
				t.Errorf("%q: got %v, want %s", c.expr, at, want)
			}
		}
	}
}

// A field is one field of a random expression, made together with its meaning
// so that the oracle needs no parser.
type field struct {
	text   string
	values [60]bool
}

func (f *field) star() bool { return f.text[0] == '*' }

func randomField(r *rand.Rand, first, last, stars int) *field {
	f := new(field)
	var parts []string
	for range 1 + r.IntN(3)/2 {
		low := first + r.IntN(last-first+1)
		if r.IntN(2) == 0 {
			low = first + r.IntN(4) // clocks change in the small hours
		}
		high, step, text := low, 1, strconv.Itoa(low)
		if kind := r.IntN(stars + 2); kind > 1 {
			low, high, text = first, last, "*"
		} else if kind == 1 {
			high = low + r.IntN(last-low+1)
			text = fmt.Sprintf("%d-%d", low, high)
		}
		if high-low > 1 && r.IntN(3) == 0 {
			step = 2 + r.IntN(high-low-1)
			text += "/" + strconv.Itoa(step)
		}
		for v := low; v <= high; v += step {
			f.values[v] = true
		}
		parts = append(parts, text)
	}
	f.text = strings.Join(parts, ",")
	return f
}

type crontab struct{ minute, hour, day, month, weekday *field }

func (c crontab) matches(face time.Time) bool {
	day := c.day.values[face.Day()]
	weekday := c.weekday.values[face.Weekday()] || face.Weekday() == time.Sunday && c.weekday.values[7]
	date := day || weekday
	if c.day.star() || c.weekday.star() {
		date = day && weekday
	}
	return date && c.minute.values[face.Minute()] && c.hour.values[face.Hour()] && c.month.values[face.Month()]
}

// daemon wakes each minute as cron(8) does. Jobs at fixed times run for every
// minute that the clock has newly reached or skipped.
func (c crontab) daemon(from, to time.Time) (starts []time.Time) {
	reached := face(from)
	for t := from.Add(time.Minute); t.Before(to); t = t.Add(time.Minute) {
		fires := false
		for reached.Before(face(t)) {
			reached = reached.Add(time.Minute)
			fires = fires || c.matches(reached)
		}
		if c.minute.star() || c.hour.star() {
			fires = c.matches(face(t))
		}
		if fires {
			starts = append(starts, t)
		}
	}
	return starts
}

func TestCronAgreesWithADaemon(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	compared := 0
	for _, change := range []struct{ zone, day string }{
		{"America/Los_Angeles", "2025-03-09"}, {"America/Los_Angeles", "2025-11-02"},
		{"Australia/Lord_Howe", "2025-04-06"}, {"Australia/Lord_Howe", "2025-10-05"}, // by half an hour
		{"America/Havana", "2025-03-09"}, {"America/Havana", "2025-11-02"}, // at midnight
		{"Antarctica/Troll", "2025-03-30"}, {"Antarctica/Troll", "2025-10-26"}, // by two hours
		{"Europe/Berlin", "2040-12-31"}, {"Asia/Kathmandu", "2028-02-29"},
	} {
		in := zone(t, change.zone)
		day := instant(t, change.day+"T00:00:00Z").In(in)
		from, to := day.Add(-30*time.Hour), day.Add(48*time.Hour)
		for range 60 {
			c := crontab{randomField(r, 0, 59, 1), randomField(r, 0, 23, 1), randomField(r, 1, 31, 3), randomField(r, 1, 12, 20), randomField(r, 0, 7, 3)}
			expr := strings.Join([]string{c.minute.text, c.hour.text, c.day.text, c.month.text, c.weekday.text}, " ")
			want := c.daemon(from, to)
			times, err := Parse(expr, in, 0)
			if err != nil {
				if len(want) > 0 {
					t.Fatalf("%q: %v", expr, err)
				}
				continue
			}
			// From any moment, as after a restart, and not only from the last start.
			for at := from; len(want) > 0 && at.Before(want[len(want)-1]); at = at.Add(time.Duration(r.Int64N(int64(time.Hour)))) {
				i := slices.IndexFunc(want, at.Before)
				if got := times.After(at); !got.Equal(want[i]) {
					t.Fatalf("%q in %s after %v: got %v, want %v", expr, in, at, got, want[i])
				}
			}
			var got []time.Time
			for at := times.After(from); at.Before(to); at = times.After(at) {
				got = append(got, at)
			}
			if !slices.EqualFunc(got, want, time.Time.Equal) {
				t.Fatalf("%q in %s:\n got %v\nwant %v", expr, in, got, want)
			}
			compared += len(want)
		}
	}
	if compared < 10_000 {
		t.Errorf("only %d starts were compared", compared)
	}
}

func FuzzParse(f *testing.F) {
	for _, expr := range []string{"*/5 1-3 * jan MON", "@daily", "0 0 31 2 ?", "*/99 , 1 1 7", "H(0-29)/10 H L * 5L"} {
		f.Add(expr)
	}
	berlin, from := zone(f, "Europe/Berlin"), instant(f, "2025-03-29T00:00:00Z")
	f.Fuzz(func(t *testing.T, expr string) {
		if c, err := Parse(expr, berlin, 1<<63); err == nil && (!c.After(from).After(from) || c.Gap() < time.Minute) {
			t.Errorf("%q: next %v, gap %v", expr, c.After(from), c.Gap())
		}
	})
}
