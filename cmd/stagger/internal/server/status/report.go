package status

import (
	"math"
	"time"

	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/proxy"
)

// A Report is the status at one moment. Its JSON is in docs/operating.md.
type Report struct {
	OK            bool       `json:"ok"`
	Problems      []string   `json:"problems"`
	Details       []Problem  `json:"problem_details"`
	Time          time.Time  `json:"time"`
	RecentSeconds float64    `json:"recent_seconds"`
	Upstreams     []upstream `json:"upstreams"`
	Routes        []route    `json:"routes"`
	Devices       []devices  `json:"devices"`
	Cache         cache      `json:"cache"`
	Store         string     `json:"store"`
	PerSecond     []int      `json:"requests_per_second"`
}

type upstream struct {
	Name          string  `json:"name"`
	PausedSeconds float64 `json:"paused_seconds"`
	Pauses        int     `json:"pauses"`
	Failing       bool    `json:"failing"`
	Running       int     `json:"running"`
	Queued        int     `json:"queued"`
	Limits        []limit `json:"limits"`
}

type limit struct {
	Limit          string  `json:"limit"`
	Remaining      float64 `json:"remaining"`
	RunsOutSeconds float64 `json:"runs_out_seconds,omitempty"`
	WaitSeconds    float64 `json:"wait_seconds,omitempty"`
}

type route struct {
	Path       string  `json:"path"`
	Requests   uint64  `json:"requests"`
	HitRate    float64 `json:"hit_rate"`
	StandIns   uint64  `json:"stand_ins"`
	Unanswered uint64  `json:"unanswered"`
	Ages       []age   `json:"ages"`
}

type age struct {
	UpToSeconds float64 `json:"up_to_seconds,omitempty"` // 0 in the last, which has the rest
	Answers     uint64  `json:"answers"`
}

type devices struct {
	PeriodSeconds float64 `json:"period_seconds"`
	Seen          int     `json:"seen"`
	Overdue       int     `json:"overdue"`
}

type cache struct {
	Copies int   `json:"copies"`
	Bytes  int64 `json:"bytes"`
	Size   int64 `json:"size"`
}

// Report judges a proxy by its present state and by what it has counted lately.
// The history must have had an Add, whose arguments these are.
func (h *History) Report(now time.Time, s proxy.Status, own []Problem) Report {
	h.mu.Lock()
	defer h.mu.Unlock()
	base := h.minutes[0]
	r := Report{
		Time: now.UTC().Truncate(time.Second), RecentSeconds: math.Round(now.Sub(base.at).Seconds()), Cache: cache(s.Cache), Store: s.Store,
		Details: h.judge(now, s, own),
		// Lists are never null.
		Problems: []string{}, Devices: append([]devices{}, h.devices...), PerSecond: append([]int{}, h.perSecond...),
	}
	for _, totals := range s.Routes {
		r.Routes = append(r.Routes, routeOf(since(base.routes[totals.Path], totals)))
	}
	for _, u := range s.Upstreams {
		r.Upstreams = append(r.Upstreams, upstreamOf(u, base, now))
	}
	for _, p := range r.Details {
		r.Problems = append(r.Problems, p.String())
	}
	r.OK = len(r.Problems) == 0
	return r
}

func routeOf(s proxy.RouteStatus) route {
	out := route{Path: s.Path, Requests: total(s), StandIns: s.Stale, Unanswered: s.Limited + s.Failed}
	if out.Requests > 0 {
		out.HitRate = float64(s.Hit+s.Collapsed) / float64(out.Requests)
	}
	for _, a := range s.Ages {
		out.Ages = append(out.Ages, age{a.UpTo.Seconds(), a.Count})
	}
	return out
}

func upstreamOf(s proxy.UpstreamStatus, base sample, now time.Time) upstream {
	out := upstream{s.Name, math.Ceil(s.Paused.Seconds()), s.Pauses, s.Failing, s.Running, s.Queued, []limit{}}
	for _, l := range s.Limits {
		out.Limits = append(out.Limits, limit{units.Limit(l.Limit).String(), l.Remaining, base.runsOut(now, s.Name, l), math.Ceil(l.Wait.Seconds())})
	}
	return out
}

// roughly writes seconds as a duration, from ten minutes on to the minute.
func roughly(seconds float64) string {
	d := time.Duration(math.Ceil(seconds)) * time.Second
	if d >= 10*time.Minute {
		d = d.Round(time.Minute)
	}
	return units.FormatDuration(d)
}
