package proxy

import (
	"hash/maphash"
	"log/slog"
	"net/http"
	"sync"

	"github.com/stagger/stagger/proxy/internal/cache"
	"github.com/stagger/stagger/proxy/internal/httpcache"
)

const (
	// uncachedEnough is how many answers must go uncached for one reason
	// before it is worth a line in the log.
	uncachedEnough = 10
	// unusedEnough is how many answers a route may store without one hit.
	unusedEnough = 1000

	// Callers choose header names and keys, so these bound what is kept of them.
	maxHeaderNames = 16
	maxNameLength  = 64
	maxSamples     = 1024
)

// waysOut says for each reason what the operator can do about it.
var waysOut = map[httpcache.Reason]string{
	httpcache.NoLifetime: "they state no lifetime; give the route a ttl (--ttl)",
	httpcache.Cookie:     "they set a cookie; if they are the same for all, use ttl with force_ttl (--force-ttl)",
	httpcache.Private:    "they are marked private; to keep them for each credential, use ttl with force_ttl (--force-ttl)",
	httpcache.NoCache:    "they are marked no-cache, or are stale at once; ttl with force_ttl (--force-ttl) overrules no-cache",
	httpcache.Authorized: "they answer Authorization and are not marked public; to keep them for each credential, give the route a ttl (--ttl)",
	httpcache.NoStore:    "they are marked no-store or Vary: *, which only the upstream can change",
	cache.TooLarge:       "they are over max_answer (--max-answer), or over a quarter of cache_size (--cache-size)",
	cache.NoRoom:         "too many large ones are being sent at once; raise cache_size (--cache-size)",
	cache.Endless:        "their bodies do not end",
	cache.BrokenJSON:     "they claim to be JSON, and are empty or broken",
	cache.NoField:        "they have none of the fields in keep (--keep), and count as failures; check the spelling and the letter case",
}

// What the operator is told once.
const (
	unreadableBoard = "callers cannot share a board, as an answer is not JSON or has a row without a readable time; check list and times in rows"
	noMidnight      = "an answer lacks the field that until_midnight (--until-midnight) names, so its copy does not end with its day; check the spelling"
	neverReused     = "answers are cached but never asked for again: if a query parameter or a cookie changes with each request, use drop (--drop), round (--round) or ignore_headers (--ignore-header)"
)

// An advisor counts why a route's answers are not shared, and logs each cause
// once, with the way out. It sees misses only.
type advisor struct {
	route  Route
	counts *routeCounts
	log    *slog.Logger
	seed   maphash.Seed
	said   sync.Map // of messages

	mu      sync.Mutex
	reasons map[httpcache.Reason]int
	headers map[string]bool // those that have been logged
	stored  int
	// samples has the unknown headers of recent misses, as digests by name,
	// under the key that each request would have had without them.
	samples map[cache.Key]map[string]uint64
}

func newAdvisor(r Route, counts *routeCounts, log *slog.Logger) *advisor {
	return &advisor{
		route: r, counts: counts, log: log.With("route", r.Path), seed: maphash.MakeSeed(),
		reasons: map[httpcache.Reason]int{}, headers: map[string]bool{}, samples: map[cache.Key]map[string]uint64{},
	}
}

func (a *advisor) uncached(reason httpcache.Reason) {
	a.counts.counter("stagger_uncached_total", "reason", string(reason)).Inc()
	a.mu.Lock()
	defer a.mu.Unlock()
	a.reasons[reason]++
	if a.reasons[reason] == uncachedEnough {
		a.log.Warn("answers are not cached: "+waysOut[reason], "reason", reason)
	}
}

func (a *advisor) warnOnce(message string) {
	if _, said := a.said.LoadOrStore(message, true); !said {
		a.log.Warn(message)
	}
}

// missed looks at a request that was not a hit.
func (a *advisor) missed(q *request, answer *cache.Answer) {
	if answer.Result != cache.Miss && answer.Result != cache.Passed {
		return
	}
	unknown, keyWithout := q.unknownHeaders()
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.route.TTL > 0 {
		for name := range unknown {
			if _, first := a.note(name); first {
				a.log.Info("a request header does not go upstream, as the route has a ttl; if the upstream needs it, list it in headers (--header)", "header", name)
			}
		}
	}
	if !answer.Stored {
		return
	}
	if a.route.TTL == 0 && len(unknown) > 0 {
		a.compare(keyWithout, unknown)
	}
	if c := answer.Copy; a.route.UntilMidnight != "" && c != nil && c.Status == http.StatusOK && !c.EndsAtMidnight() {
		a.warnOnce(noMidnight)
	}
	a.stored++
	if a.stored == unusedEnough && a.counts.reused() == 0 && len(a.headers) == 0 {
		a.log.Warn(neverReused)
	}
}

// compare finds the unknown headers that alone kept a request from an answer
// which had been stored for another.
func (a *advisor) compare(keyWithout cache.Key, unknown http.Header) {
	earlier, sample := a.samples[keyWithout], map[string]uint64{}
	for name, values := range unknown {
		if len(sample) == maxHeaderNames || len(name) > maxNameLength {
			continue
		}
		for _, value := range values {
			sample[name] = 31*sample[name] + maphash.String(a.seed, value)
		}
		if earlier == nil || earlier[name] == sample[name] {
			continue
		}
		known, first := a.note(name)
		if known {
			a.counts.counter("stagger_split_total", "header", name).Inc()
		}
		if first {
			a.log.Warn("a request header keeps callers from sharing answers; if it does not change the answer, list it in ignore_headers (--ignore-header)", "header", name)
		}
	}
	if len(a.samples) == maxSamples {
		clear(a.samples)
	}
	a.samples[keyWithout] = sample
}

// note adds a header to those that logs and metrics may name, if there is room.
func (a *advisor) note(header string) (known, first bool) {
	first = !a.headers[header] && len(a.headers) < maxHeaderNames && len(header) <= maxNameLength
	if first {
		a.headers[header] = true
	}
	return a.headers[header], first
}
