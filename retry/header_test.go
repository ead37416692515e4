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
	{"2025-03-09T13:00:30+01:00", "", 30 * time.Second, true},
	{"1741521630", "", 30 * time.Second, true},
	{"1741521630000", "", 30 * time.Second, true},
	{"1741521570", "", 0, true},
	{"999999999", "", 999999999 * time.Second, true},
	{"1741518030", "Sun, 09 Mar 2025 11:00:00 GMT", 30 * time.Second, true},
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

var waitCases = []struct {
	status int
	header string
	want   time.Duration // negative for none
}{
	{403, "Retry-After: 60", time.Minute},
	{202, "Retry-After: 60", -1},
	{429, "Retry-After: 2\nRetry-After-Ms: 1500", 1500 * time.Millisecond},
	{429, "X-Ms-Retry-After-Ms: 250", 250 * time.Millisecond},
	{429, "Retry-After: 5\nX-RateLimit-Remaining: 0\nX-RateLimit-Reset: 50", 5 * time.Second},
	{403, "X-RateLimit-Remaining: 0\nX-RateLimit-Reset: 1741521650", 50 * time.Second},
	{200, "X-RateLimit-Remaining: 0\nX-RateLimit-Reset: 1741521650", 50 * time.Second},
	{403, "X-RateLimit-Remaining: 4999\nX-RateLimit-Reset: 1741521650", -1},
	{429, "X-RateLimit-Remaining: 4999\nX-RateLimit-Reset: 1741521650", -1},
	{429, "X-RateLimit-Reset: 50", 50 * time.Second},
	{403, "X-RateLimit-Reset: 50", -1},
	{200, "X-RateLimit-Remaining: 0", -1},
	{200, "X-Rate-Limit-Remaining: 0.0\nX-Rate-Limit-Reset: 50", 50 * time.Second},
	{429, "X-RateLimit-Reset: 1741521650\nX-RateLimit-Reset-After: 49.5", 49500 * time.Millisecond},
	{200, "RateLimit-Remaining: 0\nRateLimit-Reset: 50", 50 * time.Second},
	{429, `RateLimit: "default";r=0;t=50`, 50 * time.Second},
	{200, `RateLimit: "day";r=7;t=900, "minute"; r=0; t=50` + "\n" + `RateLimit: "second";r=0;t=1`, 50 * time.Second},
	{200, "RateLimit: limit=100, remaining=0, reset=50", 50 * time.Second},
	{200, "RateLimit: limit=100, remaining=1, reset=50", -1},
	{429, "", -1},
}

func response(status int, lines string) *http.Response {
	resp := &http.Response{StatusCode: status, Header: http.Header{}, Body: http.NoBody}
	for line := range strings.SplitSeq(lines, "\n") {
		name, value, _ := strings.Cut(line, ": ")
		resp.Header.Add(name, value)
	}
	return resp
}

func TestParseWait(t *testing.T) {
	for _, c := range waitCases {
		if got, ok := retry.ParseWait(response(c.status, c.header), noon); got != max(c.want, 0) || ok != (c.want >= 0) { //nolint:bodyclose // it has no body
			t.Errorf("%d with %q = %v, %t; want %v", c.status, c.header, got, ok, c.want)
		}
	}
}

func FuzzParseWait(f *testing.F) {
	for _, c := range waitCases {
		f.Add(c.status, c.header)
	}
	f.Fuzz(func(t *testing.T, status int, header string) {
		if got, ok := retry.ParseWait(response(status, header), noon); got < 0 || !ok && got != 0 { //nolint:bodyclose // it has no body
			t.Errorf("got %v, %t", got, ok)
		}
	})
}
