package proxy

import (
	"maps"
	"slices"
	"time"

	"github.com/stagger/stagger/proxy/internal/cache"
	"github.com/stagger/stagger/proxy/internal/slots"
)

// A Status is how a proxy stands. Its counts run from the proxy's start.
type Status struct {
	Upstreams []UpstreamStatus // by name
	Routes    []RouteStatus    // in the order of the Config
	Cache     CacheStatus

	Store   string // where copies last: "redis", "disk" or "memory"
	StoreUp bool   // false while Redis is away
	// SaveError is why the last copy could not be saved in the state folder, or
	// empty if it could.
	SaveError string
}

// An UpstreamStatus is how an upstream stands.
type UpstreamStatus struct {
	Name            string
	Running, Queued int
	Paused          time.Duration // until the last pause ends
	Pauses          int           // how many there are, each of some paths and credentials
	Failing         bool          // it keeps failing on some paths or all, and is only probed there
	NoShare         bool          // no call goes until this replica reaches its store and gets a share of the limits
	Limits          []LimitStatus // from the shortest span to the longest
}

// A LimitStatus is how much of a limit is left, for all replicas together.
type LimitStatus struct {
	Limit     Limit
	Remaining float64
	Wait      time.Duration // until it has room for a call of every route; zero if it has now
}

// A RouteStatus says how a route's calls go, and counts its requests by how they
// were answered.
type RouteStatus struct {
	Path     string
	Upstream string // its name

	Fault      *Fault // nil while the route's calls go well
	Unanswered Unanswered
	Paced      uint64 // refreshes that were put off so that a limit lasts

	Hit       uint64 // by a copy that needed no call
	Miss      uint64 // by a call made for that caller
	Collapsed uint64 // by a call made for another
	Stale     uint64 // by a copy that stood in
	Pass      uint64 // by a stream from the upstream
	Limited   uint64 // with an error, for lack of quota
	Failed    uint64 // with an error, for any other lack of an answer
	Refused   uint64 // with an error, as the request was at fault

	Ages []AgeCount // of the copies that were served, the youngest first
}

// A Fault is what is wrong with a route's calls to its upstream.
type Fault struct {
	Since time.Time
	// Status is that of the last bad call, or zero if the upstream gave none.
	Status int
	// Error says how the last bad call went. It holds no secret, and nothing that
	// a caller or the upstream wrote.
	Error string
	// Slow says that the upstream takes calls, and is late with its answers.
	Slow bool
	// PausedUntil is the end of the pause that the last bad call was told, if any.
	PausedUntil time.Time
}

// Unanswered is the latest request that got an error in place of an answer.
type Unanswered struct {
	At    time.Time // zero if there has been none
	Error string    // as its caller was told
	// Reason is why no call was made for it, as stagger_upstream_refusals_total
	// has it, or empty if one was.
	Reason string
}

// An AgeCount is a bar of a histogram: the answers that were older than those of
// the bar before, and at most UpTo old. UpTo is zero in the last, which has the
// rest.
type AgeCount struct {
	UpTo  time.Duration
	Count uint64
}

// A CacheStatus is what the cache holds in memory, and the most that it may.
type CacheStatus struct {
	Copies      int
	Bytes, Size int64
}

// Status returns how the proxy stands now. It is cheap enough to call every
// second.
func (p *Proxy) Status() Status {
	s := p.settings.Load()
	status := Status{Cache: CacheStatus{Size: s.config.CacheSize}, Store: "memory", StoreUp: true, SaveError: p.cache.SaveError()}
	status.Cache.Copies, status.Cache.Bytes = p.cache.Usage()
	if p.redis != nil {
		status.Store, status.StoreUp = "redis", p.redis.Up()
	} else if p.folder != nil {
		status.Store = "disk"
	}
	now := time.Now()
	heaviest, lastGood := map[string]float64{}, map[string]time.Time{}
	for _, e := range s.endpoints {
		heaviest[e.Upstream] = max(heaviest[e.Upstream], e.Weight)
		if good := e.counts.health.lastGoodCall(); good.After(lastGood[e.Upstream]) {
			lastGood[e.Upstream] = good
		}
	}
	running := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(s.targets)) {
		u := s.targets[name].status(name, heaviest[name])
		status.Upstreams, running[name] = append(status.Upstreams, u), u.Running > 0
	}
	for _, e := range s.endpoints {
		r := e.counts.status()
		r.Upstream = e.Upstream
		e.counts.health.describe(&r, now, lastGood[e.Upstream], running[e.Upstream])
		status.Routes = append(status.Routes, r)
	}
	return status
}

func (t *target) status(name string, weight float64) UpstreamStatus {
	s := t.Status(weight)
	status := UpstreamStatus{Name: name, Running: s.Running, Queued: s.Queued, Paused: s.Paused, Pauses: s.Pauses, Failing: s.Failing, NoShare: s.NoShare}
	for _, l := range s.Limits {
		status.Limits = append(status.Limits, LimitStatus{Limit(l.Limit), l.Remaining, l.Wait})
	}
	return status
}

func (c *routeCounts) status() RouteStatus {
	status := RouteStatus{
		Path: c.path, Hit: c.byResult[cache.Hit].Get(), Miss: c.byResult[cache.Miss].Get(),
		Collapsed: c.byResult[cache.Collapsed].Get(), Stale: c.byResult[cache.StandIn].Get(), Pass: c.byResult[cache.Passed].Get(),
		Limited: c.limited.Get(), Failed: c.byResult[cache.Failed].Get(), Refused: c.refused.Get(),
		Ages: make([]AgeCount, len(c.ages)),
	}
	for i := range c.ages {
		status.Ages[i].Count = c.ages[i].Load()
	}
	for i, bound := range ageBounds {
		status.Ages[i].UpTo = bound
	}
	return status
}

// SavedCopies counts the copies in the state folder, which after a restart has more
// than the memory does. It lists every file.
func (p *Proxy) SavedCopies() int { return p.cache.Saved() }

// A DeviceCount is how many devices have a wake slot in one period.
type DeviceCount struct {
	Period  time.Duration
	Devices int
	Overdue int // of those, how many have missed their last wake
}

// Devices counts the devices of each wake period that a route has, the shortest
// first. It looks at every device.
func (p *Proxy) Devices() (counts []DeviceCount) {
	tables := map[time.Duration]*slots.Table{}
	for _, e := range p.settings.Load().endpoints {
		if e.slots != nil {
			tables[e.WakePeriod] = e.slots
		}
	}
	for _, period := range slices.Sorted(maps.Keys(tables)) {
		devices, overdue := tables[period].Count(time.Now())
		counts = append(counts, DeviceCount{period, devices, overdue})
	}
	return counts
}
