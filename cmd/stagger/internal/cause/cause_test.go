package cause_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/cause"
	"github.com/stagger/stagger/cmd/stagger/internal/finding"
	"github.com/stagger/stagger/cmd/stagger/internal/finding/findingtest"
)

func ofLog(traffic *findingtest.Traffic) cause.Case {
	return cause.Diagnose(finding.InLog(traffic.Log(), "poll"))
}

func ofGraph(g *findingtest.Graph) cause.Case { return cause.Diagnose(finding.InSeries(g.Set())) }

func TestNamesEachCause(t *testing.T) {
	const logs = 10
	for _, drawn := range findingtest.Causes {
		t.Run(drawn, func(t *testing.T) {
			t.Parallel()
			var wrong []string
			for seed := range uint64(logs) {
				if named := ofLog(findingtest.WithCause(seed, drawn, 200)).Leading(); string(named) != drawn {
					wrong = append(wrong, fmt.Sprintf("seed %d: %q", seed, named))
				}
			}
			if len(wrong) > logs/10 {
				t.Error(wrong)
			}
		})
	}
}

func TestWavesOfRetriesAreOneSpikeAndNoHerd(t *testing.T) {
	traffic := findingtest.New(1, 3600)
	traffic.Steady(4000, traffic.Visitors(700))
	for client := range 400 {
		for at, wait := 600.0, 2.0; at < 1500; at, wait = at+wait, min(2*wait, 60) {
			traffic.Request(at+traffic.Between(0, 0.3), fmt.Sprint("agent-", client), "/connect")
		}
	}
	c := ofLog(traffic)
	if len(c.Herds)+len(c.Fleets) > 0 || len(c.Spikes) != 1 || c.Spikes[0].Cause != cause.Retries || math.Abs(float64(c.Spikes[0].Clients-400)) > 4 {
		t.Errorf("%d herds, %d fleets and the spikes %+v", len(c.Herds), len(c.Fleets), c.Spikes)
	}
}

func TestSaysWhatIsMissing(t *testing.T) {
	bursts := func(client func(burst, i int) string, path string) *findingtest.Traffic {
		traffic := findingtest.New(2, 8*86400)
		traffic.StartAtMidnight()
		for i := range 8 * 60 {
			traffic.Request(float64(i/60)*86400+7663+traffic.Between(0, 15), client(i/60, i), path)
		}
		return traffic
	}
	for name, c := range map[string]struct {
		client func(burst, i int) string
		want   cause.Missing
	}{
		"a nightly job on one host": {func(int, int) string { return "host" }, cause.OwnTimer},
		"no names":                  {func(int, int) string { return "" }, cause.ClientNames},
		"new names":                 {func(_, i int) string { return fmt.Sprint("visitor-", i) }, cause.LastingNames},
	} {
		traffic := bursts(c.client, "")
		traffic.Steady(500, func() string { return c.client(0, -traffic.IntN(1e6)) })
		if got := ofLog(traffic).Herds; len(got) != 1 || got[0].Period != 24*time.Hour || got[0].Cause != cause.Unknown || got[0].Missing != c.want {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestAControllerIsFoundBesideASpreadFleetOfItsPeriod(t *testing.T) {
	traffic := findingtest.New(3, 3600)
	traffic.Hashed(findingtest.Timer{Name: "web", Clients: 300, Period: 300})
	for i := range 12 * 200 {
		traffic.Request(float64(i/200)*300+traffic.Between(40, 42), "controller", fmt.Sprint("/objects/", i%200))
	}
	if c := ofLog(traffic); c.Leading() != cause.Controller || len(c.Fleets) != 1 {
		t.Errorf("%q, and %d fleets", c.Leading(), len(c.Fleets))
	}
}

func TestClientsWithMACAddressesAreDevicesOnATimer(t *testing.T) {
	traffic := findingtest.New(4, 6*3600)
	traffic.StartAtMidnight()
	for i := range 12 * 40 {
		traffic.Request(float64(i/40)*1800+traffic.Between(0, 2), fmt.Sprintf("a4:cf:12:00:00:%02x", i%40), "/")
	}
	if h := ofLog(traffic).Herds[0]; !h.Devices || h.Cause != cause.Timer {
		t.Errorf("devices %v, cause %s", h.Devices, h.Cause)
	}
}

// day returns two weeks of traffic that peaks at 500 at noon.
func day() *findingtest.Graph {
	g := findingtest.NewGraph(5, 300, 14*288, 0)
	g.Each(func(at, _ float64) float64 { return 300 - 200*math.Cos(2*math.Pi*at/86400) })
	return g
}

func TestAJobBelowTheDailyPeakIsARipple(t *testing.T) {
	for height, ripple := range map[float64]bool{250: true, 900: false} {
		g := day()
		g.Noise(0.02)
		g.Repeat(600, 86400, 60, height)
		if c := ofGraph(g); len(c.Herds) != 1 || c.Herds[0].Ripple != ripple || !c.Daily {
			t.Errorf("a job of %v: daily %v, herds %+v", height, c.Daily, c.Herds)
		}
	}
}

func TestIrregularBurstsLeadOverARipple(t *testing.T) {
	g := findingtest.NewGraph(6, 300, 4032, 2.5)
	g.Noise(0.04)
	g.Repeat(600, 3600, 60, 1.3)
	for range 40 {
		g.Burst(g.Between(0, g.Span), 900, g.Between(60, 97))
	}
	if c := ofGraph(g); !c.SpikeLeads() || len(c.Herds) != 1 || !c.Herds[0].Ripple {
		t.Errorf("%d spikes, herds %+v", len(c.Spikes), c.Herds)
	}
}

func TestLunchtimeIsDailyTraffic(t *testing.T) {
	for _, height := range []float64{100, 300, 600} {
		g := day()
		g.Each(func(at, value float64) float64 {
			return value + height*math.Exp(-math.Pow(math.Remainder(at-45000, 86400)/1200, 2)/2)
		})
		g.Noise(0.02)
		if c := ofGraph(g); len(c.Herds) > 0 || !c.Daily {
			t.Errorf("a lunchtime of %v: daily %v, herds %+v", height, c.Daily, c.Herds)
		}
	}
}

// TestNamesTheJobs makes a series from three of 200 jobs. No other job has the
// same starts as one of the three, or only starts that are among theirs. In
// another zone some may have, and then the doubt must be told.
func TestNamesTheJobs(t *testing.T) {
	t.Parallel()
	type schedule struct{ every, first int } // minutes
	for seed := range uint64(4) {
		step, zone := []float64{30, 60}[seed%2], []float64{0, 2, -5, 5.5}[seed%4]
		g := findingtest.NewGraph(seed, step, int(4*86400/step), 20)
		g.Noise(0.05)
		own := []schedule{{15, 1 + g.IntN(3)}, {60, 7 + g.IntN(3)}, {1440, 60*g.IntN(24) + 40}}
		all := slices.Clone(own)
		for len(all) < 200 {
			every := []int{5, 10, 15, 30, 60, 60, 120, 360, 1440}[g.IntN(9)]
			if s := (schedule{every, g.IntN(every)}); !slices.ContainsFunc(own, func(o schedule) bool { return s.every%o.every == 0 && s.first%o.every == o.first }) {
				all = append(all, s)
			}
		}
		var jobs []cause.Job
		for i, s := range all {
			job, delay := cause.Job{Line: i}, g.Between(1, 25)
			for minute := s.first - 1440; minute < 6*1440; minute += s.every {
				job.Starts = append(job.Starts, g.Time(float64(60*minute)))
				if at := float64(60*minute) + 3600*zone + delay; i < len(own) && at >= 0 {
					g.Burst(at, 5, 100)
				}
			}
			jobs = append(jobs, job)
		}

		c := ofGraph(g)
		c.NameJobs(jobs, zone != 0)
		var named []int
		for _, h := range c.Herds {
			for _, job := range h.Jobs {
				named = append(named, job.Line)
			}
		}
		if slices.Sort(named); !slices.Equal(named, []int{0, 1, 2}) && (zone == 0 || !c.OtherShifts) {
			t.Errorf("seed %d: %d herds name the jobs %v at a shift of %v, not %vh", seed, len(c.Herds), named, c.Shift, zone)
		}
	}
}

// jobsOf draws the bursts of the first few jobs in a graph, and returns the jobs
// that are named for them. A job is its period and its first start, in minutes.
func jobsOf(step float64, drawn int, schedules ...[2]int) (named []int, c cause.Case) {
	g := findingtest.NewGraph(7, step, int(2*86400/step), 20)
	g.Noise(0.05)
	var jobs []cause.Job
	for i, s := range schedules {
		job := cause.Job{Line: i}
		for minute := s[1]; minute < 2*1440; minute += s[0] {
			job.Starts = append(job.Starts, g.Time(float64(60*minute)))
			if i < drawn {
				g.Burst(float64(60*minute+20), 70, 100)
			}
		}
		jobs = append(jobs, job)
	}
	c = ofGraph(g)
	c.NameJobs(jobs, false)
	for _, h := range c.Herds {
		for _, job := range h.Jobs {
			named = append(named, job.Line)
		}
	}
	slices.Sort(named)
	return named, c
}

func TestNamesJobsWhoseBurstsRunIntoEachOther(t *testing.T) {
	for _, step := range []float64{15, 60} {
		named, _ := jobsOf(step, 2, [2]int{20, 10}, [2]int{60, 29}, [2]int{60, 10}, [2]int{60, 50}, [2]int{20, 9})
		if !slices.Equal(named, []int{0, 1}) {
			t.Errorf("at a step of %v s, the jobs %v are named", step, named)
		}
	}
}

func TestALongStepNamesAJobOnlyIfNoOtherMinuteFits(t *testing.T) {
	if named, c := jobsOf(300, 1, [2]int{60, 11}, [2]int{60, 33}); !slices.Equal(named, []int{0}) || c.Ambiguous {
		t.Errorf("alone: the jobs %v, ambiguous %v", named, c.Ambiguous)
	}
	if named, c := jobsOf(300, 1, [2]int{60, 11}, [2]int{60, 13}); named != nil || !c.Ambiguous {
		t.Errorf("beside another: the jobs %v, ambiguous %v", named, c.Ambiguous)
	}
}

func TestTheCauseOfSmallOrQuickCrowds(t *testing.T) {
	for want, draw := range map[cause.Cause]func(*findingtest.Traffic){
		cause.Expiry: func(traffic *findingtest.Traffic) { // of seven servers
			for i := range 12 * 42 {
				traffic.Request(float64(i/42)*300+traffic.Between(77, 78), fmt.Sprint("app-", i%7), "/prices")
			}
		},
		cause.Retries: func(traffic *findingtest.Traffic) { // within two seconds
			for i := range 100 * 5 {
				traffic.Request(900+0.1*math.Pow(2, float64(i/100)), fmt.Sprint("agent-", i%100), "/connect")
			}
		},
	} {
		traffic := findingtest.New(8, 3600)
		traffic.Steady(500, traffic.Visitors(300))
		draw(traffic)
		if got := ofLog(traffic).Leading(); got != want {
			t.Errorf("%q, not %q", got, want)
		}
	}
}

func TestJobsThatTakeTurnsAreNothingToFix(t *testing.T) {
	for second, apart := range map[int]bool{15: true, 0: false} {
		named, c := jobsOf(15, 2, [2]int{30, 0}, [2]int{30, second})
		if len(named) != 2 || len(c.Herds) != 1 || c.Herds[0].Ripple != apart {
			t.Errorf("%d minutes apart: the jobs %v, and the herds %+v", second, named, c.Herds)
		}
	}
}

func TestARestartThatAsksForSeveralPathsIsNoRetryStorm(t *testing.T) {
	for seed := range uint64(8) {
		traffic := findingtest.New(seed, 1800)
		for range 10_000 {
			traffic.Request(traffic.Between(0, 1800), fmt.Sprint("visitor-", traffic.IntN(5000)), fmt.Sprint("/page/", traffic.IntN(500)))
		}
		for i := range 500 * 4 {
			traffic.Request(traffic.Between(900, 910), fmt.Sprint("agent-", i/4), fmt.Sprint("/boot/", i%4))
		}
		if got := ofLog(traffic).Leading(); got != cause.Restart {
			t.Errorf("seed %d: %q", seed, got)
		}
	}
}

func TestAJobThatMayHideInAnothersBurstsIsTold(t *testing.T) {
	named, c := jobsOf(15, 3, [2]int{30, 0}, [2]int{30, 15}, [2]int{120, 15})
	if h := c.Herds[0]; !slices.Equal(named, []int{0, 1}) || h.Apart || !strings.Contains(h.Evidence, "rule out 1 further job: :2.") {
		t.Errorf("the jobs %v, apart %v: %s", named, h.Apart, h.Evidence)
	}
}

func TestAControllersFirstPassIsNoTimerOfItsMachine(t *testing.T) {
	traffic := findingtest.New(9, 1800)
	traffic.Steady(2000, traffic.Visitors(300))
	for object := range 500 {
		traffic.Request(traffic.Between(900, 905), "controller", fmt.Sprint("/objects/", object))
	}
	if c := ofLog(traffic); len(c.Spikes) != 1 || c.Spikes[0].Missing != cause.Sweep {
		t.Errorf("spikes %+v", c.Spikes)
	}
}

func TestAControllerOfAFewSecondsShowsInAShortLog(t *testing.T) {
	for _, period := range []float64{2, 3, 5, 10} {
		traffic := findingtest.New(10, 6*period)
		for i := range 6 * 100 {
			traffic.Request(float64(i/100)*period+traffic.Between(0, 0.05), "controller", fmt.Sprint("/objects/", i%100))
		}
		if c := ofLog(traffic); c.Leading() != cause.Controller || c.Herds[0].Period.Seconds() != period {
			t.Errorf("every %v s: %q", period, c.Leading())
		}
	}
}

// A few of this log's many visitors come with the bursts by chance.
func TestVisitorsDoNotMakeAControllerAFleet(t *testing.T) {
	if c := ofLog(findingtest.WithCause(7_000_119, "controller", 5000)); c.Leading() != cause.Controller || len(c.Herds[0].Members) != 1 {
		t.Errorf("%q, with the herds %+v", c.Leading(), c.Herds)
	}
}
