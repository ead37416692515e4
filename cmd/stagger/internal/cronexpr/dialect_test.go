package cronexpr

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	robfig1 "github.com/robfig/cron"
	robfig3 "github.com/robfig/cron/v3"

	"github.com/stagger/stagger/internal/testenv"
)

const runsCompared = 40

var comparedFrom = time.Date(2031, 2, 25, 0, 0, 30, 0, time.UTC)

// A peer lists the first runs of an expression after a time, by a scheduler's own parser.
type peer func(t *testing.T, text string, from time.Time) []time.Time

func follow(next func(time.Time) time.Time, from time.Time) (runs []time.Time) {
	for range runsCompared {
		from = next(from)
		runs = append(runs, from)
	}
	return runs
}

func byRobfig3(parser robfig3.Parser) peer {
	return func(t *testing.T, text string, from time.Time) []time.Time {
		schedule, err := parser.Parse(text)
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		return follow(schedule.Next, from)
	}
}

func byRobfig1(t *testing.T, text string, from time.Time) []time.Time {
	schedule, err := robfig1.Parse(text)
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return follow(schedule.Next, from)
}

var elapse = regexp.MustCompile(`(?m)(?:elapse|#\d+): \w+ (\S+ \S+) UTC$`)

func bySystemd(t *testing.T, text string, from time.Time) (runs []time.Time) {
	cmd := exec.Command(testenv.Program(t, "systemd-analyze"), "calendar",
		fmt.Sprint("--iterations=", runsCompared), fmt.Sprint("--base-time=@", from.Unix()), text)
	cmd.Env = []string{"TZ=UTC"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v: %s", text, err, out)
	}
	for _, match := range elapse.FindAllStringSubmatch(string(out), -1) {
		run, _ := time.Parse(time.DateTime, match[1])
		runs = append(runs, run)
	}
	return runs
}

// Each dialect finds the runs that its scheduler finds, and the scheduler reads a
// moved expression as the same runs, shifted.
func TestSchedulersAgree(t *testing.T) {
	const standard = robfig3.Minute | robfig3.Hour | robfig3.Dom | robfig3.Month | robfig3.Dow | robfig3.Descriptor
	minutes := []string{"0", "0", "07", "30", "59", "*/5", "*/7", "10/20", "0,30", "5,45", "10-40/10"}
	hours := []string{"0", "2", "23", "*", "*", "*/6", "9-17", "4,16", "5,11,17,23", "1-23/2"}
	dates := []string{"* * *", "* * *", "* * 1-5", "? * sun", "1,15 * *", "*/2 * mon", "1 */3 *"}
	names := []string{"@hourly", "@daily", "@midnight", "@weekly", "@monthly"}
	seconds := []string{"0 ", "0 ", "15 "}
	for name, c := range map[string]struct {
		dialect Dialect
		peer    peer
		tries   int
		parts   [][]string
		names   []string
	}{
		"Kubernetes":        {Kubernetes, byRobfig3(robfig3.NewParser(standard)), 500, [][]string{minutes, {" "}, hours, {" "}, dates}, names},
		"unknown":           {Unknown, byRobfig3(robfig3.NewParser(standard)), 500, [][]string{minutes, {" "}, hours, {" "}, dates}, names},
		"seconds first":     {SecondsFirst, byRobfig1, 500, [][]string{seconds, minutes, {" "}, hours, {" "}, append(dates, "* *", "1 *")}, names},
		"Spring's six only": {Spring, byRobfig3(robfig3.NewParser(robfig3.Second | standard)), 500, [][]string{seconds, minutes, {" "}, hours, {" "}, dates[:5]}, nil},
		"systemd": {Systemd, bySystemd, 80, [][]string{
			{"", "", "*-*-* ", "Mon..Fri ", "Sat,Sun *-*-* ", "*-*-01,15 ", "Mon *-*-1..7 ", "*-*~01 ", "Friday..Sunday "},
			{"0", "02", "23", "*", "0/6", "9..17", "4,16"}, {":"}, {"00", "30", "59", "0/15", "5,45", "10..40/10"},
			{"", ":00", ":15"}, {"", "", " UTC", " Asia/Kolkata"},
		}, []string{"hourly", "daily", "weekly", "monthly", "quarterly", "daily UTC", "Sun", "*-*-01"}},
	} {
		t.Run(name, func(t *testing.T) {
			r, moved := rand.New(rand.NewPCG(23, 1)), 0
			for try := range c.tries {
				text := ""
				for _, choices := range c.parts {
					text += choices[r.IntN(len(choices))]
				}
				if try < len(c.names) {
					text = c.names[try]
				}
				if compareMove(t, c.dialect, c.peer, text, r) != 0 {
					moved++
				}
			}
			if moved < c.tries/2 {
				t.Errorf("only %d of %d moved", moved, c.tries)
			}
		})
	}
}

// compareMove moves an expression at random, and returns by how many minutes.
func compareMove(t *testing.T, dialect Dialect, runsOf peer, text string, r *rand.Rand) int {
	e, err := dialect(text, time.UTC)
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	want := runsOf(t, text, comparedFrom)
	ours := follow(func(t time.Time) time.Time { return e.After(t).Add(e.Second()) }, comparedFrom)
	if !slices.EqualFunc(ours, want, time.Time.Equal) {
		t.Fatalf("%q: got %v, want %v", text, ours, want)
	}
	l := e.Leeway(nil)
	delay := r.IntN(l.Earlier+l.Later+1) - l.Earlier
	shift, edited := time.Duration(delay)*time.Minute, e.Delayed(delay).String()
	got := runsOf(t, edited, comparedFrom.Add(shift))
	if !slices.EqualFunc(got, want, func(got, want time.Time) bool { return got.Sub(want) == shift }) {
		t.Errorf("%q, %d minutes later, is not %q", text, delay, edited)
	}
	return delay
}

func TestDialectsKeepTheirForm(t *testing.T) {
	for _, c := range []struct {
		dialect    Dialect
		text, want string
	}{
		{Spring, "@daily", "0 7 0 * * *"},
		{SecondsFirst, "0 4 * * *", "0 11 * * *"},
		{Cloudflare, "0 17 * * 2-6", "7 17 * * 2-6"},
		{Systemd, "weekly", "Mon *-*-* 00:07:00"},
		{Systemd, "*:0/15", "*:07/15"},
		{TimeOfDay("* * 1"), "05:55", "06:02"},
	} {
		if e, err := c.dialect(c.text, time.UTC); err != nil || e.Delayed(7).String() != c.want {
			t.Errorf("%q: got %v, %v; want %q", c.text, e, err, c.want)
		}
	}
}

func TestCloudflareStartsTheWeekAtOne(t *testing.T) {
	for days, want := range map[string]time.Weekday{"1": time.Sunday, "7": time.Saturday, "mon": time.Monday, "6#2": time.Friday} {
		if e, err := Cloudflare("0 0 * * "+days, time.UTC); err != nil || e.After(comparedFrom).Weekday() != want {
			t.Errorf("%q is not %v: %v", days, want, err)
		}
	}
}

func TestKubernetesRefuses(t *testing.T) {
	for _, text := range []string{"0 0 * * 7", "0 0 L * *", "0 0 * * 1#2", "0 0 * * fri-mon", "0 0 * * monday", "0 0 0 * * *"} {
		if _, err := Kubernetes(text, time.UTC); err == nil {
			t.Errorf("%q was taken", text)
		}
	}
}

func FuzzDialects(f *testing.F) {
	for _, text := range []string{"*/5 1-3 * jan MON", "@daily", "0 07 4,16 L * ?", "Mon..Fri *-*-* 0/6:30 UTC", "daily", "UTC"} {
		f.Add(text, uint16(70))
	}
	f.Fuzz(func(t *testing.T, text string, minutes uint16) {
		text = strings.TrimSpace(text)
		for _, dialect := range []Dialect{Vixie, Kubernetes, Unknown, Cloudflare, Spring, SecondsFirst, Systemd} {
			e, err := dialect(text, time.UTC)
			if err != nil || e.Hashed() {
				continue
			}
			delay := int(minutes) % (e.Leeway(nil).Later + 1)
			want := e.Times()
			for i := range want {
				want[i] = (want[i] + delay) % minutesADay
			}
			slices.Sort(want)
			edited := e.Delayed(delay).String()
			if later, err := dialect(edited, time.UTC); err != nil || !slices.Equal(later.Times(), want) || later.DatesKey() != e.DatesKey() {
				t.Errorf("%q, %d minutes later, is %q: %v", text, delay, edited, err)
			}
		}
	})
}
