package cronexpr

import (
	"testing"
	"time"
)

func TestDelayed(t *testing.T) {
	for _, c := range []struct {
		expr    string
		minutes int
		want    string
	}{
		{"0 2 * * *", 7, "7 2 * * *"},
		{"00\t09-19  *  * MON-fri", 7, "07\t09-19  *  * MON-fri"},
		{"45 04,10,16 * * *", 20, "5 05,11,17 * * *"},
		{"30 9-17 * * *", 40, "10 10-18 * * *"},
		{"30 */6 * * *", 30, "0 1-23/6 * * *"},
		{"*/5 * * * *", 2, "2-59/5 * * * *"},
		{"10-40/10 * * * *", 2, "12-42/10 * * * *"},
		{"10/20 * * * *", 10, "0-59/20 * * * *"},
		{"0,30 * * * *", 7, "7,37 * * * *"},
		{"50 * * * *", 15, "5 * * * *"},
		{"@weekly", 3, "3 0 * * 0"},
	} {
		if got := mustCron(t, c.expr, "UTC").Delayed(c.minutes).String(); got != c.want {
			t.Errorf("%q, %d minutes later: got %q, want %q", c.expr, c.minutes, got, c.want)
		}
	}
}

func TestLeeway(t *testing.T) {
	twoToThree := []ClockChange{{120, 180}}
	for expr, want := range map[string]Leeway{
		"30 23 * * *":     {Earlier: 1230, Later: 149, Period: minutesADay},
		"30 23 * * 1":     {Earlier: 1230, Later: 29},
		"30 1 * * 1":      {Earlier: 90, Later: 29},
		"30 2 * * *":      {Earlier: 30, Later: 29, Period: minutesADay},
		"5,45 9 * * *":    {Earlier: 5, Later: 14},
		"30 * * * 1-5":    {Earlier: 30, Later: 29},
		"*/7 * * * *":     {Later: 3},
		"*/15 2 * * *":    {},
		"50-10/7 9 * * *": {},
		"30 * * * *":      {Earlier: minutesADay - 1, Later: 59, Period: 60},
		"*/15 * * * *":    {Earlier: minutesADay - 1, Later: 14, Period: 15},
	} {
		if got := mustCron(t, expr, "UTC").Leeway(twoToThree); got != want {
			t.Errorf("%q: got %+v, want %+v", expr, got, want)
		}
	}
}

func TestKubernetesJoinsASteppedDayWithOr(t *testing.T) {
	for expr, want := range map[string]int{"0 0 */10 * mon": 6, "0 0 * * mon": 6, "0 0 */10 * tue": 7, "0 0 */3 * mon": 4, "0 0 */1 * tue": 7} {
		e, err := Kubernetes(expr, time.UTC)
		if err != nil {
			t.Fatal(err)
		}
		if got := e.After(instant(t, "2025-01-02T00:00:00Z")); got.YearDay() != want {
			t.Errorf("%q: got %v, want %d January", expr, got, want)
		}
	}
}
