package status

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/report"
	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/proxy"
)

// What counts as a problem. deploy/alerts.yaml has the same shares.
const (
	mostUnanswered = 0.01
	mostOverdue    = 0.05 // some batteries are always flat
)

// plentyLeft is the part of a limit above which a fast rate is no problem yet, as
// it may be one burst.
const plentyLeft = 0.75

// A Report is the status at one moment. Its JSON is in docs/operating.md.
type Report struct {
	OK            bool       `json:"ok"`
	Problems      []string   `json:"problems"`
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
// problems are those that the process around it knows of. The history must have
// had an Add.
func (h *History) Report(now time.Time, s proxy.Status, counts []proxy.DeviceCount, problems []string) Report {
	base, perSecond := h.read()
	r := Report{
		Time: now.UTC().Truncate(time.Second), RecentSeconds: math.Round(now.Sub(base.at).Seconds()), Cache: cache(s.Cache), Store: s.Store,
		Problems: []string{}, Devices: []devices{}, PerSecond: append([]int{}, perSecond...), // lists are never null
	}
	for _, totals := range s.Routes {
		r.addRoute(since(base.routes[totals.Path], totals))
	}
	for _, u := range s.Upstreams {
		r.addUpstream(u, base, now)
	}
	for _, c := range counts {
		seen := max(c.Devices, h.mostDevices(c.Period))
		overdue := c.Overdue + seen - c.Devices
		r.Devices = append(r.Devices, devices{c.Period.Seconds(), seen, overdue})
		r.problemIf(float64(overdue) > mostOverdue*float64(seen), "Overdue: %s of %s that wake every %s.",
			report.Count(overdue), report.Counted(seen, "device"), units.FormatDuration(c.Period))
	}
	r.problemIf(s.Store == "redis" && !s.StoreUp, "Redis is not answering, so this replica is on its own.")
	r.Problems = append(r.Problems, problems...)
	r.OK = len(r.Problems) == 0
	return r
}

func (r *Report) problemIf(found bool, format string, args ...any) {
	if found {
		r.Problems = append(r.Problems, fmt.Sprintf(format, args...))
	}
}

func (r *Report) addRoute(s proxy.RouteStatus) {
	out := route{Path: s.Path, Requests: total(s), StandIns: s.Stale, Unanswered: s.Limited + s.Failed}
	if out.Requests > 0 {
		out.HitRate = float64(s.Hit+s.Collapsed) / float64(out.Requests)
	}
	for _, a := range s.Ages {
		out.Ages = append(out.Ages, age{a.UpTo.Seconds(), a.Count})
	}
	r.Routes = append(r.Routes, out)
	var cause string
	if s.Limited > 0 {
		cause = ", " + report.Count(int64(s.Limited)) + " of them for lack of quota"
	}
	r.problemIf(float64(out.Unanswered) > mostUnanswered*float64(out.Requests), "%s of %s to %s got no answer%s.",
		report.Count(int64(out.Unanswered)), report.Counted(int64(out.Requests), "request"), s.Path, cause)
}

func (r *Report) addUpstream(s proxy.UpstreamStatus, base sample, now time.Time) {
	out := upstream{s.Name, math.Ceil(s.Paused.Seconds()), s.Pauses, s.Failing, s.Running, s.Queued, []limit{}}
	r.problemIf(s.Paused > 0, "The upstream %s has asked for a pause, which ends in %s.", s.Name, roughly(out.PausedSeconds))
	r.problemIf(s.Failing, "The upstream %s is failing.", s.Name)
	r.problemIf(s.NoShare, "No calls go to %s: this replica has no share of its limit, and must reach the store to get one.", s.Name)
	// A fleet may be meant to spend its quota, and live on copies for the rest.
	// And a short limit that runs out is only the queue at work.
	uncovered := !slices.ContainsFunc(r.Routes, func(r route) bool { return r.StandIns > 0 })
	for _, l := range s.Limits {
		name, runsOut := units.Limit(l.Limit).String(), base.runsOut(now, s.Name, l)
		out.Limits = append(out.Limits, limit{name, l.Remaining, runsOut})
		if uncovered && l.Limit.Per >= time.Hour && l.Remaining < plentyLeft*float64(l.Limit.Count) {
			r.problemIf(l.Remaining < 1, "The limit %s of %s is used up.", name, s.Name)
			r.problemIf(l.Remaining >= 1 && runsOut > 0, "At this rate the limit %s of %s runs out in %s.", name, s.Name, roughly(runsOut))
		}
	}
	r.Upstreams = append(r.Upstreams, out)
}

// roughly writes seconds as a duration, from ten minutes on to the minute.
func roughly(seconds float64) string {
	d := time.Duration(math.Ceil(seconds)) * time.Second
	if d >= 10*time.Minute {
		d = d.Round(time.Minute)
	}
	return units.FormatDuration(d)
}
