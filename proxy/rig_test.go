package proxy_test

import (
	"bytes"
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/redis/go-redis/v9/logging"

	"github.com/stagger/stagger/internal/fake"
	"github.com/stagger/stagger/internal/testenv"
	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/proxy"
)

const (
	upstreamURL = "http://upstream.test"
	upstreamKey = "k3y/of+the=upstream"
	callerToken = "t0ken-of-the-fleet"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "8")             // the tests on Redis mostly wait
	logging.Disable()                              // the Redis client would print a line for every failed dial
	slog.SetDefault(slog.New(slog.DiscardHandler)) // for the proxies that a test gives no logger
	m.Run()
}

// A rig is an upstream, and the means to put proxies before it.
type rig struct {
	*testing.T
	*fake.Recorder
	redis  *fake.Redis // nil for the memory store
	server *http.Server
	conns  chan net.Conn
	closed chan struct{}
	down   atomic.Bool // the upstream refuses connections
}

// virtual runs a test on the memory store and virtual time. Such tests take all
// the processor that there is, so they do not run beside those on real time.
func virtual(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) { test(newRig(t)) })
}

// withRedis runs a test on a real Redis, and so on real time.
func withRedis(t *testing.T, test func(*rig)) {
	t.Parallel()
	redis, err := fake.StartRedis(testenv.Program(t, "redis-server", "valkey-server"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(redis.Kill)
	r := newRig(t)
	r.redis = redis
	test(r)
}

// onDisk has a proxy keep its state in a folder.
func onDisk(folder string) func(*proxy.Config) {
	return func(c *proxy.Config) { c.Store, c.State = "", folder }
}

func bothStores(t *testing.T, test func(*rig)) {
	t.Run("memory", func(t *testing.T) { virtual(t, test) })
	t.Run("redis", func(t *testing.T) { withRedis(t, test) })
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t, Recorder: fake.Record(echo()), conns: make(chan net.Conn), closed: make(chan struct{})}
	r.server = &http.Server{Handler: r.Recorder}
	go func() { _ = r.server.Serve(pipes{r}) }()
	t.Cleanup(func() { r.server.Close() })
	return r
}

// pipes is the upstream's listener.
type pipes struct{ *rig }

func (p pipes) Addr() net.Addr { return &net.TCPAddr{} }
func (p pipes) Close() error   { close(p.closed); return nil }
func (p pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-p.conns:
		return conn, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

func (r *rig) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	if r.down.Load() {
		return nil, &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
	}
	ours, theirs := net.Pipe()
	select {
	case r.conns <- theirs:
		return ours, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// goDown has the upstream drop its connections and refuse new ones.
func (r *rig) goDown() {
	r.down.Store(true)
	r.Answer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
}

func (r *rig) wantCalls(want int) {
	r.Helper()
	if got := len(r.Calls()); got != want {
		r.Errorf("the upstream got %d calls, want %d", got, want)
	}
}

// echo answers with the request's path and query, and the given headers.
func echo(header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		fake.Status(http.StatusOK, header...)(w, r)
		fmt.Fprint(w, r.URL.RequestURI())
	}
}

func say(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		fake.Status(status, header...)(w, r)
		fmt.Fprint(w, body)
	}
}

// A node is one running proxy.
type node struct {
	*proxy.Proxy
	t      *testing.T
	config proxy.Config
	stop   func()

	mu  sync.Mutex
	log bytes.Buffer
}

func (n *node) Write(line []byte) (int, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.log.Write(line)
}

// start runs a proxy with one upstream and one route.
func (r *rig) start(upstream proxy.Upstream, route proxy.Route, changes ...func(*proxy.Config)) *node {
	r.Helper()
	upstream.URL = cmp.Or(upstream.URL, upstreamURL)
	return r.startConfig(proxy.Config{Upstreams: map[string]proxy.Upstream{"api": upstream}, Routes: []proxy.Route{route}}, changes...)
}

func (r *rig) startRoutes(routes ...proxy.Route) *node {
	r.Helper()
	return r.start(proxy.Upstream{}, proxy.Route{}, func(c *proxy.Config) { c.Routes = routes })
}

// startConfig runs a proxy on the rig's store. Every call that it makes comes
// to the rig's upstream, whatever the host.
func (r *rig) startConfig(c proxy.Config, changes ...func(*proxy.Config)) *node {
	r.Helper()
	n := &node{t: r.T}
	c.Store, c.Logger = "memory", slog.New(slog.NewTextHandler(n, nil))
	if r.redis != nil {
		c.Store = r.redis.URL()
	}
	c.Upstreams = maps.Clone(c.Upstreams)
	for name, u := range c.Upstreams {
		u.Transport = &http.Transport{DialContext: r.dial, MaxIdleConnsPerHost: proxy.DefaultConcurrency}
		c.Upstreams[name] = u
	}
	for _, change := range changes {
		change(&c)
	}
	var err error
	if n.Proxy, err = proxy.New(c); err != nil {
		r.Fatal(err)
	}
	n.config = c
	n.stop = sync.OnceFunc(func() { must(0, n.Close()) })
	r.Cleanup(n.stop)
	return n
}

// limit reads limits as the command line has them, like 50/s,300/d.
func limit(text string) (limits []proxy.Limit) {
	for _, l := range must(units.ParseLimits(text)) {
		limits = append(limits, proxy.Limit(l))
	}
	return limits
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// told returns all that the proxy has told its operator: logs and metrics.
func (n *node) told() string {
	var metrics strings.Builder
	n.WriteMetrics(&metrics)
	n.FlushLog()
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.log.String() + metrics.String()
}

type answer struct {
	t      *testing.T
	status int // zero if the proxy hung up
	header http.Header
	body   string
}

func (n *node) get(target string, header ...string) answer {
	return n.send(context.Background(), http.MethodGet, target, nil, header...)
}

func (n *node) send(ctx context.Context, method, target string, body io.Reader, header ...string) (a answer) {
	req, w := httptest.NewRequestWithContext(ctx, method, target, body), httptest.NewRecorder()
	for pair := range slices.Chunk(header, 2) {
		req.Header.Add(pair[0], pair[1])
	}
	a.t = n.t
	defer func() {
		if p := recover(); p != nil && p != http.ErrAbortHandler { //nolint:errorlint // as net/http compares it
			panic(p)
		}
	}()
	n.ServeHTTP(w, req)
	return answer{n.t, w.Code, w.Header(), w.Body.String()}
}

func (a answer) want(status int, body string) answer {
	a.t.Helper()
	if a.status != status || !strings.Contains(a.body, body) {
		a.t.Errorf("got %d %.200q, want %d with %q", a.status, a.body, status, body)
	}
	return a
}

func (a answer) wantHeader(name, want string) answer {
	a.t.Helper()
	if got := strings.Join(a.header.Values(name), ", "); got != want {
		a.t.Errorf("%s is %q, want %q", name, got, want)
	}
	return a
}

// together makes n requests at once.
func together(n int, request func(i int) answer) []answer {
	answers := make([]answer, n)
	var wg sync.WaitGroup
	for i := range answers {
		wg.Go(func() { answers[i] = request(i) })
	}
	wg.Wait()
	return answers
}

func numbered(i int) string { return fmt.Sprintf("/item?n=%d", i) }
