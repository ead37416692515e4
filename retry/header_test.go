package retry_test

import (
	"math"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stagger/stagger/retry"
)

var noon = time.Date(2025, 3, 9, 12, 0, 0, 0, time.UTC)

var afterCases = []struct {
	after, date string
	want        time.Duration
	ok          bool
}{
	{"30", "", 30 * time.Second, true},
	{" 030 ", "", 30 * time.Second, true},
	{"0", "", 0, true},
	{"1.5", "", 1500 * time.Millisecond, true},
	{"9223372037", "", math.MaxInt64, true},
	{strings.Repeat("9", 400), "", math.MaxInt64, true},
	{"Sun, 09 Mar 2025 12:00:30 GMT", "", 30 * time.Second, true},
	{"Sunday, 09-Mar-25 12:00:30 GMT", "", 30 * time.Second, true},
	{"Sun Mar  9 12:00:30 2025", "", 30 * time.Second, true},
	{"Sun, 09 Mar 2025 12:00:30 UTC", "", 30 * time.Second, true},
	{"Sun, 09 Mar 2025 11:00:30 GMT", "", 0, true},
	{"Sun, 09 Mar 2025 11:00:30 GMT", "Sun, 09 Mar 2025 11:00:00 GMT", 30 * time.Second, true},
	{"Sun, 09 Mar 2025 12:00:30 GMT", "yesterday", 30 * time.Second, true},
	{"", "", 0, false},
	{"-5", "", 0, false},
	{"1.2.3", "", 0, false},
	{"NaN", "", 0, false},
	{"soon", "", 0, false},
}

func TestParseAfter(t *testing.T) {
	for _, c := range afterCases {
		if got, ok := retry.ParseAfter(http.Header{"Retry-After": {c.after}, "Date": {c.date}}, noon); got != c.want || ok != c.ok {
			t.Errorf("%q with Date %q = %v, %t; want %v, %t", c.after, c.date, got, ok, c.want, c.ok)
		}
	}
}

func FuzzParseAfter(f *testing.F) {
	for _, c := range afterCases {
		f.Add(c.after, c.date)
	}
	f.Fuzz(func(t *testing.T, after, date string) {
		if got, ok := retry.ParseAfter(http.Header{"Retry-After": {after}, "Date": {date}}, noon); got < 0 || !ok && got != 0 {
			t.Errorf("got %v, %t", got, ok)
		}
	})
}
