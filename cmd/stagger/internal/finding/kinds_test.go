package finding_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/finding"
	"github.com/stagger/stagger/cmd/stagger/internal/finding/findingtest"
	fields "github.com/stagger/stagger/cmd/stagger/internal/traffic"
)

func TestJobsThatChangeTheirNames(t *testing.T) {
	for _, c := range []struct {
		hours      float64
		background int
		jitter     float64
	}{{24, 20_000, 5}, {24, 0, 5}, {12, 0, 60}, {3, 10_000, 5}, {4, 10_000, 10}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			traffic := findingtest.New(20, c.hours*3600)
			traffic.StartAtMidnight()
			traffic.Herd(findingtest.Timer{Name: "job", Clients: 300, Period: 3600, First: 1, Jitter: c.jitter, Renamed: true})
			traffic.Steady(c.background, traffic.Pool("gateway", 10))
			a := wantHerds(t, traffic, "3600s×0")
			if h := a.Herds[0]; !h.Fixed || math.Abs(float64(h.Clients-300)) > 10 || len(h.Starts) != int(c.hours) || len(a.Spikes) > 0 {
				t.Errorf("fixed %v, %d clients, %d bursts, spikes %v", h.Fixed, h.Clients, len(h.Starts), a.Spikes)
			}
		})
	}
}

func TestPlacesAHerdOnTheClock(t *testing.T) {
	traffic := findingtest.New(21, 3600)
	traffic.StartAtMidnight()
	traffic.Herd(findingtest.Timer{Name: "web", Clients: 100, Period: 300, First: 40, Jitter: 2})
	if h := wantHerds(t, traffic, "300s×100").Herds[0]; !h.Fixed || h.Offset != 40*time.Second {
		t.Errorf("%+v, want fixed at 40s", h.Offset)
	}
}

func TestAHerdBehindProxies(t *testing.T) {
	for _, proxies := range []int{1, 3, 12} {
		traffic := findingtest.New(22, 3600)
		crowd := traffic.Pool("proxy", proxies)
		traffic.Steady(60_000, crowd)
		traffic.Request(5, "monitor-a", "/")
		traffic.Request(9, "monitor-b", "/")
		for i := range 12 * 500 {
			traffic.Request(float64(i/500)*300+traffic.Between(70, 73), crowd(), "/poll")
		}
		if h := wantHerds(t, traffic, fmt.Sprint("300s×", proxies)).Herds[0]; !h.Relayed {
			t.Errorf("%d proxies are taken for the herd's clients", proxies)
		}
	}
}

func TestOneClientsBurstsAreItsOwn(t *testing.T) {
	traffic := findingtest.New(23, 3600)
	traffic.Steady(5000, traffic.Visitors(5000))
	for i := range 60 * 100 {
		traffic.Request(float64(i/100)*60+traffic.Between(10, 12), "crawler", "/")
	}
	a := wantHerds(t, traffic, "60s×1")
	if !slices.Equal(a.Herds[0].Senders, []string{"crawler"}) || len(a.Spikes) > 0 {
		t.Errorf("senders %v and spikes %v, want only the crawler", a.Herds[0].Senders, a.Spikes)
	}
}

func TestALogThatKeepsOneMinuteAnHourIsNoHerd(t *testing.T) {
	traffic := findingtest.New(24, 48*3600)
	for i := range 48 * 40 {
		for range int(traffic.Scale(1, 20)) {
			traffic.Request(float64(i/40)*3600+traffic.Between(0, 60), fmt.Sprint("visitor-", i), fmt.Sprint("/page-", traffic.IntN(50)))
		}
	}
	if a := wantHerds(t, traffic); a.SampledEvery != time.Hour {
		t.Errorf("sampled every %v, want each hour", a.SampledEvery)
	}
}

func TestOfficeHoursMakeOneHerd(t *testing.T) {
	for seed := range uint64(20) {
		traffic := findingtest.New(seed, 7*86400)
		traffic.Unnamed = seed%2 == 1
		for day := range 7 {
			for beat := range 18 {
				at := float64(day*86400+8*3600+beat*1800) + traffic.Between(-240, 240)
				for client := range 25 {
					traffic.Request(at, fmt.Sprint("sensor-", client), "/")
				}
			}
		}
		a := finding.InLog(traffic.Log(), "poll")
		if len(a.Herds) != 1 || a.Herds[0].Period != 30*time.Minute || a.Herds[0].Pauses != 6 || len(a.Herds[0].Starts) < 120 {
			t.Fatalf("seed %d: herds %q, want one of 30m with 126 bursts and 6 pauses", seed, found(a))
		}
	}
}

func TestARestartIsASpikeOfItsOwn(t *testing.T) {
	for _, bootPath := range []string{"/token", "/poll"} {
		traffic := findingtest.New(25, 7200)
		traffic.Steady(20_000, traffic.Visitors(5000))
		traffic.Herd(findingtest.Timer{Name: "web", Clients: 1000, Period: 300, First: 3650, Width: 5})
		for i := range 2000 {
			traffic.Request(traffic.Between(3650, 3655), fmt.Sprint("web-", i/2), bootPath)
		}
		a := wantHerds(t, traffic, "300s×1000")
		if len(a.Spikes) != 1 || a.Spikes[0].Peak != a.Peak || a.Spikes[0].At != a.PeakAt || leader(a.Spikes[0].Breakdowns, fields.Path) != bootPath {
			t.Fatalf("spikes %+v, want one on %s that makes the peak of %v", a.Spikes, bootPath, a.Peak)
		}
		if h := a.Herds[0]; h.Peak > 0.7*a.Peak || h.SpreadPeak > 8 || h.Period != 5*time.Minute {
			t.Errorf("the herd of %v peaks at %v of %v, and %v when spread", h.Period, h.Peak, a.Peak, h.SpreadPeak)
		}
	}
}

func TestSpikesWithoutAHerd(t *testing.T) {
	for _, width := range []float64{1, 10, 120} {
		traffic := findingtest.New(26, 7200)
		traffic.Steady(70_000, traffic.Visitors(5000))
		for i := range 4000 {
			traffic.Request(3000+traffic.Between(0, width), fmt.Sprint("device-", i), "/connect")
		}
		a := wantHerds(t, traffic)
		if len(a.Spikes) != 1 || a.Spikes[0].Peak != a.Peak || leader(a.Spikes[0].Breakdowns, fields.Workload) != "device" {
			t.Errorf("%v s wide: spikes %+v, want one from the devices", width, a.Spikes)
		}
	}
}

func TestGroupsHaveTheirShares(t *testing.T) {
	traffic := findingtest.New(27, 6000)
	for name, clients := range map[string]int{"checkout": 1200, "search": 600, "ledger": 200} {
		traffic.Herd(findingtest.Timer{Name: name, Clients: clients, Period: 300, First: 10, Width: 3})
	}
	traffic.Steady(20_000, traffic.Pool("gateway", 10))
	groups := wantHerds(t, traffic, "300s×2000").Herds[0].Breakdowns[0].Groups
	if !slices.EqualFunc(groups, []finding.Group{{Name: "checkout", Share: 0.6}, {Name: "search", Share: 0.3}, {Name: "ledger", Share: 0.1}}, sameGroup) {
		t.Errorf("groups %v", groups)
	}
}

func sameGroup(a, b finding.Group) bool { return a.Name == b.Name && math.Abs(a.Share-b.Share) < 0.02 }

func TestAdvisesTheRoundPeriod(t *testing.T) {
	traffic := findingtest.New(28, 6000)
	traffic.Herd(findingtest.Timer{Name: "web", Clients: 100, Period: 302, Jitter: 1})
	if h := wantHerds(t, traffic, "302s×100").Herds[0]; h.Advised != 5*time.Minute || h.Fixed {
		t.Errorf("advised %v, fixed on the clock %v", h.Advised, h.Fixed)
	}
}
