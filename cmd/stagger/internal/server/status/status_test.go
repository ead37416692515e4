package status_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/server/status"
	"github.com/stagger/stagger/proxy"
)

var start = time.Date(2026, 6, 10, 8, 0, 0, 0, time.UTC)

func TestFaultLeavesThePageOnceItIsOld(t *testing.T) {
	var h status.History
	totals, upstreams := []proxy.RouteStatus{{Path: "/"}}, []proxy.UpstreamStatus{{}}
	for second := range 2 * 3600 {
		now := start.Add(time.Duration(second) * time.Second)
		if totals[0].Hit += 9; second < 60 {
			totals[0].Limited++
		} else {
			totals[0].Miss++
		}
		h.Add(now, proxy.Status{Routes: totals, Upstreams: upstreams}, nil)
		switch r := h.Report(now, proxy.Status{Routes: totals, Upstreams: upstreams}, nil); second {
		case 120:
			if want := "59 of 1,200 requests to / got no answer, 59 of them for lack of quota."; r.OK || r.Details[0].Cause != want || !r.Details[0].Since.Equal(start.Add(time.Second)) {
				t.Errorf("got %q, want %q", r.Problems, want)
			}
		case 17 * 60, 2*3600 - 1:
			if !r.OK || r.Routes[0].HitRate != 0.9 || len(r.PerSecond) != min(second, 3600) || slices.Max(r.PerSecond) != 10 {
				t.Errorf("after %d s: %q, %+v and a chart of %d s", second, r.Problems, r.Routes, len(r.PerSecond))
			}
		}
	}
}

func TestFleetThatIsLockedOutNeedsAttention(t *testing.T) {
	var h status.History
	s := proxy.Status{Routes: []proxy.RouteStatus{{Path: "/"}}, Upstreams: []proxy.UpstreamStatus{{}}}
	for second := range 1800 {
		now := start.Add(time.Duration(second) * time.Second)
		s.Routes[0].Refused += 5
		if second < 600 || second >= 1200 {
			s.Routes[0].Hit++
		}
		h.Add(now, s, nil)
		r, noticing := h.Report(now, s, nil), second >= 600 && second < 660
		if locked := second >= 600 && second < 1200; r.OK == locked && !noticing {
			t.Fatalf("after %d s: %q", second, r.Problems)
		}
	}
}

func TestLateSampleIsNoSpike(t *testing.T) {
	var h status.History
	h.Add(start, proxy.Status{}, nil)
	h.Add(start.Add(3*time.Second), proxy.Status{Routes: []proxy.RouteStatus{{Hit: 31}}}, nil)
	if got := h.Report(start, proxy.Status{}, nil).PerSecond; !slices.Equal(got, []int{10, 10, 11}) {
		t.Errorf("got %v", got)
	}
}

func TestPageNamesEachProblem(t *testing.T) {
	var h status.History
	short, long := proxy.Limit{Count: 50, Per: time.Minute}, proxy.Limit{Count: 10_000, Per: 24 * time.Hour}
	h.Add(start, proxy.Status{Upstreams: []proxy.UpstreamStatus{{Name: "<api>", Limits: []proxy.LimitStatus{{Limit: short, Remaining: 50}, {Limit: long, Remaining: 1350}}}}}, nil)
	h.AddDevices(start, []proxy.DeviceCount{{Period: time.Hour, Devices: 100, Overdue: 6}, {Period: time.Minute, Devices: 100, Overdue: 5}})
	r := h.Report(start.Add(15*time.Minute), proxy.Status{
		Upstreams: []proxy.UpstreamStatus{{Name: "<api>", Paused: 90 * time.Second, Failing: true, Limits: []proxy.LimitStatus{
			{Limit: short, Remaining: 3},
			{Limit: long, Remaining: 1200},
		}}},
		Routes: []proxy.RouteStatus{{Path: "/", Hit: 100, Ages: []proxy.AgeCount{{UpTo: time.Minute, Count: 40}, {UpTo: time.Hour, Count: 50}, {Count: 10}}}},
		Store:  "redis",
	}, []status.Problem{{Cause: "The roof leaks."}})

	var page strings.Builder
	if err := r.Document().WriteHTML(&page); err != nil || len(r.Problems) != 6 {
		t.Errorf("got %q, %v; want six problems", r.Problems, err)
	}
	for _, want := range []string{
		`<main class="bad">`, "needs attention: 6 problems", "<dt>Next step</dt>",
		"&lt;api&gt; has asked for a pause. Calls resume in 1m30s", "is failing", "10000/d of &lt;api&gt; runs out in 2h",
		"6 of 100 devices", "Redis is not answering", "The roof leaks.", ">1,200<", ">up to 1h<", ">over 1h<",
	} {
		if !strings.Contains(page.String(), want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}

func TestFleetThatHasGoneSilentIsOverdueForADay(t *testing.T) {
	var h status.History
	h.Add(start, proxy.Status{}, nil)
	h.AddDevices(start, []proxy.DeviceCount{{Period: time.Minute, Devices: 100}})
	for _, c := range []struct {
		after   time.Duration
		overdue int
	}{{time.Hour, 90}, {23 * time.Hour, 90}, {26 * time.Hour, 0}} {
		now, left := start.Add(c.after), []proxy.DeviceCount{{Period: time.Minute, Devices: 10}}
		h.AddDevices(now, left)
		if r := h.Report(now, proxy.Status{}, nil); r.Devices[0].Overdue != c.overdue || r.OK != (c.overdue == 0) {
			t.Errorf("after %v: got %+v and %q", c.after, r.Devices, r.Problems)
		}
	}
}

func TestProxyThatCanMakeNoCallsNeedsAttention(t *testing.T) {
	for want, u := range map[string]proxy.UpstreamStatus{
		"300/d of api is used up": {Name: "api", Limits: []proxy.LimitStatus{{Limit: proxy.Limit{Count: 300, Per: 24 * time.Hour}, Wait: time.Hour}}},
		"No calls go to api":      {Name: "api", NoShare: true},
	} {
		var h status.History
		s := proxy.Status{Upstreams: []proxy.UpstreamStatus{u}}
		h.Add(start, s, nil)
		if r := h.Report(start, s, nil); len(r.Problems) != 1 || !strings.Contains(r.Problems[0], want) {
			t.Errorf("got %q, want %q", r.Problems, want)
		}
	}
}

func TestCacheThatFillsAtTheStartIsNoProblem(t *testing.T) {
	left := func(remaining float64) proxy.Status {
		limits := []proxy.LimitStatus{{Limit: proxy.Limit{Count: 5000, Per: time.Hour}, Remaining: remaining}}
		return proxy.Status{Upstreams: []proxy.UpstreamStatus{{Limits: limits}}}
	}
	var h status.History
	h.Add(start, left(5000), nil)
	if r := h.Report(start.Add(40*time.Second), left(4868), nil); !r.OK || r.Upstreams[0].Limits[0].RunsOutSeconds != 0 {
		t.Errorf("got %q and %+v", r.Problems, r.Upstreams)
	}
}
