package proxy_test

import (
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stagger/stagger/internal/fake"
	"github.com/stagger/stagger/proxy"
)

var mixes = flag.Int("mixes", 12, "how many seeds TestGoodCallersAreServedBesideAnyMix runs")

// A crowd is callers whose requests each have a fate at the upstream. The proxy
// cannot see it: it knows only paths, credentials and addresses.
type crowd struct {
	*rig
	proxy   *node
	fates   sync.Map // of http.HandlerFunc, by URL
	callers sync.WaitGroup
}

// A request is what one caller sends, and what the upstream does with it.
type request struct {
	url, token, address string
	fate                http.HandlerFunc
}

func newCrowd(r *rig, u proxy.Upstream) *crowd { return crowdOn(r, u, proxy.Route{TTL: time.Minute}) }

func crowdOn(r *rig, u proxy.Upstream, route proxy.Route) *crowd {
	c := &crowd{rig: r}
	r.Answer(fake.Slow(20*time.Millisecond, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		fate, _ := c.fates.Load(req.URL.RequestURI())
		fate.(http.HandlerFunc)(w, req)
	})))
	c.proxy = r.start(u, route, func(config *proxy.Config) {
		u.URL, u.Transport = upstreamURL, c
		config.Upstreams["api"] = u
	})
	return c
}

// RoundTrip spares the simulation the cost of HTTP.
func (c *crowd) RoundTrip(req *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	c.ServeHTTP(w, req)
	if err := req.Context().Err(); err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: w.Code, Header: w.Header(), Body: io.NopCloser(w.Body), ContentLength: int64(w.Body.Len())}, nil
}

func (c *crowd) ask(q request) (served bool) {
	c.fates.Store(q.url, q.fate)
	req, w := httptest.NewRequest(http.MethodGet, q.url, nil), httptest.NewRecorder()
	if q.token != "" {
		req.Header.Set("Authorization", "Bearer "+q.token)
	}
	req.RemoteAddr = q.address + ":1"
	c.proxy.ServeHTTP(w, req)
	return w.Code == http.StatusOK
}

// A score counts requests.
type score struct{ asked, served atomic.Int64 }

func (s *score) share() float64 { return float64(s.served.Load()) / float64(s.asked.Load()) }

func (s *score) String() string { return fmt.Sprintf("%d of %d", s.served.Load(), s.asked.Load()) }

// stream sends requests at random moments, at a mean rate a second. With no
// source of chance, they are evenly spaced.
func (c *crowd) stream(random *rand.Rand, rate float64, length time.Duration, s *score, next func(i int) request) {
	for i, at := 0, time.Duration(0); at < length; i++ {
		q, wait := next(i), at
		c.callers.Go(func() {
			time.Sleep(wait)
			s.asked.Add(1)
			if c.ask(q) {
				s.served.Add(1)
			}
		})
		gap := 1.0
		if random != nil {
			gap = random.ExpFloat64()
		}
		at += time.Duration(gap / rate * float64(time.Second))
	}
}

const balancer = "192.0.2.1"

var (
	throttled     = fake.Status(429)
	throttledLong = fake.Status(429, "Retry-After", "3600")
	broken        = fake.Status(500)
	storable      = echo("Cache-Control", "public, max-age=60")
)

func hanging(_ http.ResponseWriter, req *http.Request) { <-req.Context().Done() }

// mix runs three good callers beside one to four sources of trouble.
func mix(r *rig, seed uint64, good *score) {
	random := rand.New(rand.NewPCG(seed, 1))
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	base, oneAddress, goodToken := pick("", "/v1"), random.IntN(2) == 0, pick("", "good")
	from := func(network, host int) string {
		if oneAddress {
			return balancer
		}
		return fmt.Sprintf("10.0.%d.%d", network, host)
	}
	const perSecond = 300
	c := newCrowd(r, proxy.Upstream{Limit: limit(fmt.Sprint(perSecond, "/s"))})
	for caller := range 3 {
		path := base + pick("/weather?n=", "/repos/", "/item/")
		c.stream(random, 1, 45*time.Second, good, func(int) request {
			return request{fmt.Sprint(path, random.Uint64()), goodToken, from(0, caller), echo()}
		})
	}
	time.Sleep(time.Duration(random.IntN(3)) * time.Second)
	for source := range 1 + random.IntN(4) {
		fate := []http.HandlerFunc{throttled, throttledLong, fake.Status(503, "Retry-After", "3600"), broken, hanging}[random.IntN(5)]
		path, token, hosts := fmt.Sprint(base, "/bad", source, pick("?q=", "/")), goodToken, 1+random.IntN(2)*200
		culprit := pick("path", "path", "credential", "changing credential")
		if culprit != "path" {
			path, token = base+pick("/weather?n=", "/repos/", "/item/"), fmt.Sprint("bad", source)
		}
		c.stream(random, 2+random.Float64()*28, 40*time.Second, new(score), func(i int) request {
			q := request{fmt.Sprint(path, random.Uint64()), token, from(1+source, random.IntN(hosts)), fate}
			if culprit == "changing credential" {
				q.token += fmt.Sprint("-", i)
			}
			return q
		})
	}
	c.callers.Wait()
	if peak := r.Peak(time.Second); peak > perSecond {
		r.Errorf("seed %d: %d calls in a second", seed, peak)
	}
}

func TestGoodCallersAreServedBesideAnyMix(t *testing.T) {
	var all score
	for seed := range uint64(*mixes) {
		var good score
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			virtual(t, func(r *rig) { mix(r, seed, &good) })
			if good.share() < 0.99 {
				t.Logf("seed %d: %v", seed, &good)
			}
		})
		all.asked.Add(good.asked.Load())
		all.served.Add(good.served.Load())
	}
	if t.Logf("| Good requests served beside 1 to 4 bad paths or credentials, %d mixes | %v | |", *mixes, &all); all.share() < 0.99 {
		t.Fail()
	}
}

func TestGoodIDsAreServedAmongBadOnes(t *testing.T) {
	for name, bad := range map[string]struct {
		fate, others http.HandlerFunc
		url          string
		ttl          time.Duration
	}{
		"500":                 {broken, echo(), "/item/", time.Minute},
		"500, with no TTL":    {broken, echo(), "/item/", 0},
		"500, by their query": {broken, echo(), "/item?id=", 0},
		// Only the repeat of a good ID tells these from a limit on the whole folder.
		"429":                   {throttled, echo(), "/item/", time.Minute},
		"429 for an hour":       {throttledLong, echo(), "/item/", time.Minute},
		"429, by their query":   {throttled, echo(), "/item?id=", time.Minute},
		"429, beside a max-age": {throttled, storable, "/item/", 0},
	} {
		var good score
		for seed := range uint64(2) {
			virtual(t, func(r *rig) {
				c, random := crowdOn(r, proxy.Upstream{}, proxy.Route{TTL: bad.ttl}), rand.New(rand.NewPCG(seed, 2))
				ids := func(fate http.HandlerFunc) func(int) request {
					return func(int) request { return request{fmt.Sprint(bad.url, random.Uint64()), "", balancer, fate} }
				}
				c.stream(random, 1, time.Minute, &good, ids(bad.others))
				c.stream(random, 50, time.Minute, new(score), ids(bad.fate))
				c.callers.Wait()
			})
		}
		if t.Logf("| Good IDs served among 50 a second that get %s | %v | |", name, &good); good.share() < 0.9 {
			t.Fail()
		}
	}
}

// The good caller begins when the trouble is two seconds old.
func TestNewcomerIsServedBesideOneBadCaller(t *testing.T) {
	for name, c := range map[string]struct {
		bad, good request
	}{
		"a throttled path":   {request{"/search?q=#", "", balancer, throttled}, request{"/weather?n=#", "", balancer, echo()}},
		"a throttled folder": {request{"/search/#", "", balancer, throttledLong}, request{"/weather/#", "", balancer, echo()}},
		"a closed route": {
			request{"/a", "", balancer, fake.Status(503, "Retry-After", "3600")}, request{"/b/#", "", balancer, echo()},
		},
		"GitHub's search": {
			request{"/search/code?q=#", "token", balancer, fake.Status(403, "X-RateLimit-Remaining", "0", "X-RateLimit-Reset-After", "60", "X-RateLimit-Resource", "search")},
			request{"/repos/o/#", "token", balancer, echo()},
		},
		"a changing token":                {request{"/a?bad=#", "t#", "192.0.2.2", throttled}, request{"/a?n=#", "valid", balancer, echo()}},
		"a changing token at one address": {request{"/a?bad=#", "t#", balancer, throttled}, request{"/a?n=#", "valid", balancer, echo()}},
		"failing IDs of one form":         {request{"/item/old-#", "", balancer, broken}, request{"/item/#", "", balancer, echo()}},
	} {
		virtual(t, func(r *rig) {
			crowd, random := newCrowd(r, proxy.Upstream{}), rand.New(rand.NewPCG(1, 3))
			numbered := func(q request) func(int) request {
				return func(i int) request {
					number := strings.NewReplacer("#", fmt.Sprint(i))
					return request{number.Replace(q.url), number.Replace(q.token), q.address, q.fate}
				}
			}
			var good score
			crowd.stream(random, 20, 30*time.Second, new(score), numbered(c.bad))
			time.Sleep(2 * time.Second)
			crowd.stream(random, 2, 28*time.Second, &good, numbered(c.good))
			crowd.callers.Wait()
			if r.Logf("beside %s: %v", name, &good); good.share() < 1 {
				r.Fail()
			}
		})
	}
}

func TestUpstreamThatRefusesEverythingIsSpared(t *testing.T) {
	shapes := []struct {
		name          string
		url           func(i int) string
		tokens, hosts int
	}{
		{"one path", numbered, 1, 1},
		{"IDs", func(i int) string { return fmt.Sprint("/item/", i) }, 1, 1},
		{"folders, many callers", func(i int) string { return fmt.Sprintf("/%c/%d/x", 'a'+i%7, i) }, 1, 100},
		{"three tokens", func(i int) string { return fmt.Sprint("/item/", i) }, 3, 3},
		{"a token each", func(i int) string { return fmt.Sprint("/item/", i) }, 1e6, 1},
	}
	for _, c := range []struct {
		name string
		fate http.HandlerFunc
		most [5]int // calls in a minute, by shape
	}{
		{"429", throttled, [5]int{8, 8, 9, 9, 9}},
		{"429 for an hour", throttledLong, [5]int{1, 4, 4, 6, 10}},
		{"500", broken, [5]int{46, 46, 46, 46, 46}},
	} {
		for n, shape := range shapes {
			var calls [3]int
			for phase, before := range []http.HandlerFunc{nil, echo(), storable} {
				virtual(t, func(r *rig) {
					crowd, sent := newCrowd(r, proxy.Upstream{}), 0
					run := func(length time.Duration, fate http.HandlerFunc) {
						crowd.stream(nil, 10, length, new(score), func(int) request {
							sent++
							return request{shape.url(sent), fmt.Sprint(sent % shape.tokens), fmt.Sprint("10.0.0.", sent%shape.hosts), fate}
						})
						crowd.callers.Wait()
					}
					if before != nil {
						run(3*time.Second, before)
					}
					crowd.fates.Range(func(url, _ any) bool { crowd.fates.Store(url, c.fate); return true })
					earlier := len(r.Calls())
					run(time.Minute, c.fate)
					calls[phase] = len(r.Calls()) - earlier
				})
			}
			t.Logf("%s, %s: %d calls from cold, %d after good ones, %d after storable ones", c.name, shape.name, calls[0], calls[1], calls[2])
			if slices.Max(calls[:]) > c.most[n] {
				t.Fail()
			}
		}
	}
}
