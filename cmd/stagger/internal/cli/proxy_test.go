//go:build unix

package cli_test

import (
	"cmp"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stagger/stagger/internal/fake"
	"github.com/stagger/stagger/internal/testenv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A proxyChild is "stagger proxy" with a home of its own. Change its fields,
// and then start it.
type proxyChild struct {
	*child
	home, listen, admin string
	scheme              string
	client              *http.Client
	env                 []string
	stderr              *os.File // nil: with its output
	maxFiles            int      // zero: as many as the test has
}

func newProxyChild(t *testing.T) *proxyChild {
	transport := &http.Transport{ForceAttemptHTTP2: true}
	t.Cleanup(transport.CloseIdleConnections)
	return &proxyChild{
		child: &child{t: t}, home: t.TempDir(), listen: must(fake.FreeAddr()), admin: must(fake.FreeAddr()),
		scheme: "http", client: &http.Client{Transport: transport, Timeout: patience},
	}
}

func (p *proxyChild) start(flags ...string) *proxyChild {
	p.t.Helper()
	script := `exec "$@"`
	if p.maxFiles > 0 {
		script = fmt.Sprintf("ulimit -n %d; %s", p.maxFiles, script)
	}
	p.child = newChild(p.t, "sh", slices.Concat([]string{"-c", script, "sh", "stagger", "proxy", "--listen", p.listen, "--admin", p.admin}, flags)...)
	p.Env = append(p.Env, "HOME="+p.home, "XDG_STATE_HOME=", "STATE_DIRECTORY=", "STAGGER_STORE=")
	p.Env = append(p.Env, p.env...)
	r, w := testenv.Pipe(p.t)
	defer w.Close()
	p.Dir, p.Stdout, p.Stderr = p.home, w, cmp.Or(p.stderr, w)
	must(0, p.Start())
	p.watch(r)
	if p.stderr == nil {
		p.expect(`"listening"`)
	} else {
		must(0, fake.AwaitAddr(p.admin))
	}
	return p
}

// newCertificate writes cert.pem and key.pem, and has the client trust only them.
func (p *proxyChild) newCertificate() {
	pool := must(fake.WriteCertificate(filepath.Join(p.home, "cert.pem"), filepath.Join(p.home, "key.pem")))
	p.client.CloseIdleConnections()
	p.scheme, p.client.Transport = "https", &http.Transport{ForceAttemptHTTP2: true, TLSClientConfig: &tls.Config{RootCAs: pool}}
}

// stop asks the proxy to end, and fails the test unless it does so cleanly.
func (p *proxyChild) stop() {
	p.t.Helper()
	p.client.CloseIdleConnections()
	p.signal(syscall.SIGTERM)
	p.awaitExit()
}

func (p *proxyChild) awaitExit() {
	p.t.Helper()
	for more := true; more; {
		more = p.read()
	}
	if err := p.Wait(); err != nil {
		p.t.Errorf("%v after %q", err, p.unread)
	}
}

// An answer has status 0, and the error as its body, if the request failed.
type answer struct {
	t      *testing.T
	status int
	proto  string
	header http.Header
	body   string
}

func (p *proxyChild) get(target string, header ...string) answer {
	return p.send(http.MethodGet, p.scheme+"://"+p.listen+target, header...)
}

func (p *proxyChild) getAdmin(target string, header ...string) answer {
	return p.send(http.MethodGet, "http://"+p.admin+target, header...)
}

func (p *proxyChild) send(method, url string, header ...string) answer {
	req := must(http.NewRequest(method, url, nil))
	for pair := range slices.Chunk(header, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	req.Host = cmp.Or(req.Header.Get("Host"), req.Host)
	resp, err := p.client.Do(req)
	if err != nil {
		return answer{t: p.t, body: err.Error()}
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return answer{t: p.t, body: err.Error()}
	}
	return answer{p.t, resp.StatusCode, resp.Proto, resp.Header, string(body)}
}

func (a answer) want(status int, body string) answer {
	a.t.Helper()
	if a.status != status || !strings.Contains(a.body, body) {
		a.t.Errorf("got %d %.300q, want %d with %q", a.status, a.body, status, body)
	}
	return a
}

// An origin is an upstream that records its calls.
type origin struct {
	*fake.Recorder
	url string
}

func startOrigin(t *testing.T, handler http.HandlerFunc) origin {
	recorder := fake.Record(handler)
	server := httptest.NewServer(recorder)
	t.Cleanup(server.Close)
	return origin{recorder, server.URL}
}

func echo(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "max-age=600")
	fmt.Fprint(w, r.URL.RequestURI())
}

// eventually waits for another process to get somewhere.
func eventually(t *testing.T, what string, ok func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !ok(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%s did not happen", what)
		}
	}
}

func TestProxyAnswersOfEverySizeArriveWhole(t *testing.T) {
	t.Parallel()
	text := rand.Text()
	body := func(size int) string { return strings.Repeat(text, size/len(text)+1)[:size] }
	o := startOrigin(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "max-age=600")
		fmt.Fprint(w, body(must(strconv.Atoi(r.URL.RawQuery))))
	})
	p := newProxyChild(t).start("--upstream", o.url)
	for _, size := range []int{0, 4000, 8 << 10, 8<<10 + 1, 150_000, 256 << 10, 3_000_000} {
		target := "/?" + strconv.Itoa(size)
		length := p.send(http.MethodHead, "http://"+p.listen+target).header.Get("Content-Length")
		if a := p.get(target); a.body != body(size) || length != strconv.Itoa(size) {
			t.Errorf("of %d bytes, GET gave %d and HEAD said %s", size, len(a.body), length)
		}
	}
}

func TestProxyServesTLSAndFinishesRequestsWhenStopped(t *testing.T) {
	t.Parallel()
	arrived, finish := make(chan struct{}), make(chan struct{})
	o := startOrigin(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/broken":
			fake.Status(200, "Cache-Control", "no-store", "Content-Length", "8")(w, r)
			fmt.Fprint(w, "half")
			return
		case "/slow":
			close(arrived)
			<-finish
		}
		echo(w, r)
	})
	p := newProxyChild(t)
	p.newCertificate()
	p.start("--upstream", o.url, "--tls-cert", "cert.pem", "--tls-key", "key.pem")
	if a := p.get("/a").want(200, "/a"); a.proto != "HTTP/2.0" {
		t.Errorf("the answer came over %s", a.proto)
	}

	trust := &tls.Config{RootCAs: p.client.Transport.(*http.Transport).TLSClientConfig.RootCAs}
	p.client.CloseIdleConnections()
	p.client.Transport = &http.Transport{TLSClientConfig: trust} // HTTP/1.1 from here on
	p.get("/broken").want(0, "EOF")
	p.get("/a", "X-Large", strings.Repeat("x", 50_000)).want(431, "")
	p.getAdmin("/healthz").want(200, "ok")
	p.getAdmin("/metrics").want(200, `stagger_upstream_calls_total{upstream="default",status="200"} 2`)

	var slow sync.WaitGroup
	slow.Go(func() { p.get("/slow").want(200, "/slow") })
	<-arrived
	p.signal(syscall.SIGTERM)
	eventually(t, "closing the address", func() bool { return p.get("/a").status == 0 })
	close(finish)
	slow.Wait()
	p.awaitExit()
}

func TestProxySendsFixedHeaders(t *testing.T) {
	t.Parallel()
	o := startOrigin(t, func(w http.ResponseWriter, r *http.Request) {
		fake.Status(200, "Set-Cookie", "cdn=1")(w, r)
		fmt.Fprint(w, r.UserAgent(), "|", r.Header.Get("X-Serial"))
	})
	p := newProxyChild(t).start("--upstream", o.url, "--ttl", "1m", "--force-ttl", "--send-header", "User-Agent: fleet/1.0 (a, b)", "--ignore-header", "X-Serial")
	p.get("/", "X-Serial", "1").want(200, "fleet/1.0 (a, b)|1")
	p.get("/", "X-Serial", "2").want(200, "fleet/1.0 (a, b)|1")
}

func TestProxyOutlivesItsLog(t *testing.T) {
	closedPipe := func(t *testing.T) *os.File {
		r, w := testenv.Pipe(t)
		r.Close()
		return w
	}
	for name, stderr := range map[string]func(*testing.T) *os.File{"closed": closedPipe, "full": fullPipe} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := startOrigin(t, fake.Status(500))
			p := newProxyChild(t)
			p.stderr = stderr(t)
			p.start("--upstream", o.url)
			p.get("/bad").want(500, "")
			o.Answer(http.HandlerFunc(echo))
			p.get("/good").want(200, "/good")
			if name == "closed" {
				eventually(t, "counting the lost lines", func() bool {
					_, count, found := strings.Cut(p.getAdmin("/metrics").body, "\nstagger_stderr_dropped_total ")
					return found && count[0] != '0'
				})
			}
			p.stop()
		})
	}
}

func TestProxyClosesIdleConnectionsWhenFilesRunShort(t *testing.T) {
	for name, sent := range map[string]string{
		"silent": "", "half a header": "GET / HTTP/1.1\r\n", "between requests": "GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProxyChild(t)
			p.maxFiles = 256
			p.start("--upstream", startOrigin(t, echo).url)
			for _, address := range append(slices.Repeat([]string{p.listen}, 300), slices.Repeat([]string{p.admin}, 20)...) {
				conn := must(net.Dial("tcp", address))
				defer conn.Close()
				fmt.Fprint(conn, sent)
			}
			p.expect("raise ulimit -n")
			p.client.Timeout = 8 * time.Second // before any connection times out
			p.get("/miss").want(200, "/miss")
			p.getAdmin("/healthz").want(200, "ok")
		})
	}
}

func TestProxyServesAHerdLargerThanItsFiles(t *testing.T) {
	t.Parallel()
	p := newProxyChild(t)
	p.maxFiles = 128
	p.client.Transport = &http.Transport{DisableKeepAlives: true}
	p.start("--upstream", startOrigin(t, fake.Slow(200*time.Millisecond, http.HandlerFunc(echo))).url)
	var herd sync.WaitGroup
	for range 400 {
		herd.Go(func() { p.get("/a").want(200, "/a") })
	}
	herd.Wait()
}
