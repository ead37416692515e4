// Package status answers "is the fleet all right?" from what a proxy counts, as
// a page and as JSON.
package status

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/stagger/stagger/proxy"
)

const (
	chartSeconds = 60 * 60

	// recent is how far back rates and ages look: long enough for a small fleet
	// to show, and short enough that a mended fault soon leaves the page.
	recent = 15 * time.Minute
)

// A History turns a proxy's running totals into recent rates. The zero value is
// ready for use by many goroutines.
type History struct {
	mu        sync.Mutex
	perSecond []int // requests, oldest first
	last      sample
	minutes   []sample          // one a minute, as far back as recent
	fleets    map[fleetHour]int // the most devices, for the last day
	devices   []devices
	began     map[string]time.Time // of the present problems, by their keys
}

type sample struct {
	at        time.Time
	routes    map[string]proxy.RouteStatus
	remaining map[quota]float64
}

type fleetHour struct {
	period time.Duration
	hour   int64 // since the Unix epoch
}

type quota struct {
	upstream string
	limit    proxy.Limit
}

// Add takes the proxy's totals, once a second. own are the problems that the
// process around it knows of.
func (h *History) Add(now time.Time, s proxy.Status, own []Problem) {
	h.mu.Lock()
	defer h.mu.Unlock()
	next, requests := sample{now, map[string]proxy.RouteStatus{}, map[quota]float64{}}, 0
	for _, u := range s.Upstreams {
		for _, l := range u.Limits {
			next.remaining[quota{u.Name, l.Limit}] = l.Remaining
		}
	}
	for _, r := range s.Routes {
		next.routes[r.Path] = r
		requests += int(total(since(h.last.routes[r.Path], r)))
	}
	if !h.last.at.IsZero() {
		// A late sample covers several seconds, and must not look like a spike.
		seconds := min(max(int(now.Sub(h.last.at).Round(time.Second)/time.Second), 1), chartSeconds)
		for i := range seconds {
			h.perSecond = append(h.perSecond, (requests+i)/seconds)
		}
		h.perSecond = h.perSecond[max(len(h.perSecond)-chartSeconds, 0):]
	}
	h.last = next

	if len(h.minutes) == 0 || now.Sub(h.minutes[len(h.minutes)-1].at) >= time.Minute {
		h.minutes = append(h.minutes, next)
	}
	for len(h.minutes) > 1 && now.Sub(h.minutes[1].at) >= recent {
		h.minutes = h.minutes[1:]
	}
	h.judge(now, s, own)
}

// judge returns the present problems, and remembers when each was first seen.
func (h *History) judge(now time.Time, s proxy.Status, own []Problem) []Problem {
	problems := append([]Problem{}, slices.Concat(problemsOf(now, s, h.minutes), deviceProblems(h.devices), own)...)
	began := map[string]time.Time{}
	for i, p := range problems {
		began[p.Key] = cmp.Or(p.Since, h.began[p.Key], now)
		problems[i].Since = began[p.Key].UTC().Truncate(time.Second)
	}
	h.began = began
	return problems
}

// AddDevices takes the proxy's count of devices, at least once a minute. The proxy
// forgets a device that stays away, so only the history can tell that a fleet has
// shrunk.
func (h *History) AddDevices(now time.Time, counts []proxy.DeviceCount) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.fleets == nil {
		h.fleets = map[fleetHour]int{}
	}
	hour := now.Unix() / 3600
	maps.DeleteFunc(h.fleets, func(at fleetHour, _ int) bool { return at.hour < hour-24 })
	h.devices = nil
	for _, c := range counts {
		at := fleetHour{c.Period, hour}
		h.fleets[at] = max(h.fleets[at], c.Devices)
		seen := h.mostDevices(c.Period)
		h.devices = append(h.devices, devices{c.Period.Seconds(), seen, c.Overdue + seen - c.Devices})
	}
}

// mostDevices returns the size of a fleet at its largest in the last day.
func (h *History) mostDevices(period time.Duration) (most int) {
	for at, devices := range h.fleets {
		if at.period == period {
			most = max(most, devices)
		}
	}
	return most
}

// runsOut returns the seconds until a limit is spent, if it goes on falling as it
// has since the sample. It returns 0 if the limit lasts for its span, by when
// what has been used comes back.
//
// The rate is never taken over less than recent. The first seconds, in which the
// cache fills, would make any limit look short.
func (s sample) runsOut(now time.Time, upstream string, l proxy.LimitStatus) float64 {
	used := s.remaining[quota{upstream, l.Limit}] - l.Remaining
	if seconds := l.Remaining / used * max(now.Sub(s.at), recent).Seconds(); used > 0 && seconds < l.Limit.Per.Seconds() {
		return math.Ceil(seconds)
	}
	return 0
}

func total(r proxy.RouteStatus) uint64 {
	return r.Hit + r.Miss + r.Collapsed + r.Stale + r.Pass + r.Limited + r.Failed + r.Refused
}

// since returns what a route has counted after an earlier reading. The page's own
// reading can be a moment older than the last sample, so no count goes below zero.
func since(earlier, r proxy.RouteStatus) proxy.RouteStatus {
	less := func(n *uint64, by uint64) { *n -= min(*n, by) }
	less(&r.Hit, earlier.Hit)
	less(&r.Miss, earlier.Miss)
	less(&r.Collapsed, earlier.Collapsed)
	less(&r.Stale, earlier.Stale)
	less(&r.Pass, earlier.Pass)
	less(&r.Limited, earlier.Limited)
	less(&r.Failed, earlier.Failed)
	less(&r.Refused, earlier.Refused)
	less(&r.Paced, earlier.Paced)
	r.Ages = slices.Clone(r.Ages)
	for i, age := range earlier.Ages {
		less(&r.Ages[i].Count, age.Count)
	}
	return r
}
