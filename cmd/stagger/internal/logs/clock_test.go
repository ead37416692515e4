package logs

import (
	"testing"
	"time"
)

// writtenTimes all mean 2024-03-13 14:00:05 UTC.
func writtenTimes() []string {
	return []string{
		"2024-03-13T14:00:05Z", "2024-03-13t14:00:05z", "2024-03-13T19:30:05+05:30", "2024-03-13T15:00:05.000+0100",
		"2024-03-13 14:00:05", " 2024-03-13 14:00:05.0000000 ", "2024-03-13 15:00:05+01", "2024-03-13 14:00:05 UTC",
		"2024-03-13 15:00:05 +0100 CET", "2024/03/13 14:00:05", "2024-03-13 14:00:05 IST", "2024-03-13 14:00:05 utc", "20240313T140005Z", "20240313140005",
		"13/Mar/2024:07:00:05 -0700", "[13/Mar/2024:14:00:05 +0000]", "13.03.2024 14:00:05", "13/03/24 14:00:05", "20240313 140005", "Wed 2024-03-13 15:00:05 CET",
		"3/13/2024 2:00:05 PM", "3/13/2024, 02:00:05\u202fpm", "13-Mar-2024 14:00:05", "March 13, 2024 2:00:05 PM",
		"Wed, 13 Mar 2024 14:00:05 GMT", "Wed Mar 13 14:00:05 2024", "Wed Mar 13 14:00:05 UTC 2024",
		"1710338405", "1710338405.000", "1710338405,0", "1710338405000", "1710338405000000", "1710338405000000000", "1.710338405E+9",
	}
}

func TestSpellings(t *testing.T) {
	want := time.Date(2024, 3, 13, 14, 0, 5, 0, time.UTC).UnixMicro()
	var c clock
	for _, text := range writtenTimes() {
		if at, ok := c.parse([]byte(text)); !ok || max(at.dayFirst, at.monthFirst) != want {
			t.Errorf("%q gave %v, %v", text, at, ok)
		}
	}
}

func TestNotTimes(t *testing.T) {
	for _, text := range []string{
		"", "-", "NaN", "1e999", "10.0.0.1", "14:00:05", "2024-03-13", "2024-02-30 10:00:00", "2024-03-13 24:00:05", "0001-01-01T00:00:00Z",
	} {
		if at, ok := new(clock).parse([]byte(text)); ok {
			t.Errorf("%q gave %v", text, at)
		}
	}
}

func TestLastNanosecondStaysInItsSecond(t *testing.T) {
	for _, text := range []string{"1710338405999999999", "1710338405.999999999", "2024-03-13T14:00:05.999999999Z"} {
		if at, _ := new(clock).parse([]byte(text)); at.dayFirst != 1710338405999999 {
			t.Errorf("%q gave %d", text, at.dayFirst)
		}
	}
}

// What a clock has read before may speed it up, but not change what it reads.
func FuzzClockForgets(f *testing.F) {
	for _, text := range writtenTimes() {
		f.Add(text, text)
	}
	f.Add("13/Mar/2024:07:00:05 -0700", "13/Mar/2024:23:59:59.25 -0700")
	f.Add("3/13/2024 11:00:05 AM", "3/13/2024 12:00:05 AM")
	f.Fuzz(func(t *testing.T, earlier, text string) {
		var used clock
		used.parse([]byte(earlier))
		got, gotOK := used.parse([]byte(text))
		if want, ok := new(clock).parse([]byte(text)); ok && (!gotOK || got != want) {
			t.Errorf("%q after %q gave %v, %v; alone %v", text, earlier, got, gotOK, want)
		}
	})
}

func TestShuffledDaysAreEachReadOnce(t *testing.T) {
	var c clock
	texts := [][]byte{[]byte("13/Mar/2024:07:00:05 -0700"), []byte("14/Mar/2024:07:00:05 -0700"), []byte("14/Mar/2024:07:00:05 +0100")}
	if allocations := testing.AllocsPerRun(3, func() {
		for _, text := range texts {
			c.parse(text)
		}
	}); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}
