package proxy_test

import (
	"context"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/stagger/stagger/internal/fake"
	"github.com/stagger/stagger/internal/testenv"
	"github.com/stagger/stagger/proxy"
	"github.com/stagger/stagger/proxy/config"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// certificate writes out the certificate that httptest has for loopback, and
// returns a client that trusts it.
func certificate(t *testing.T) (certFile, keyFile string, client *http.Client) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	write := func(kind string, der []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		must(0, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	key := must(x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey))
	return write("CERTIFICATE", server.Certificate().Raw), write("PRIVATE KEY", key), server.Client()
}

func fetch(t *testing.T, client *http.Client, url string, header ...string) answer {
	req := must(http.NewRequest(http.MethodGet, url, nil))
	if len(header) > 0 {
		req.Header.Set(header[0], header[1])
	}
	resp, err := client.Do(req)
	if err != nil {
		return answer{t: t, body: err.Error()}
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return answer{t: t, body: err.Error()}
	}
	return answer{t, resp.StatusCode, resp.Header, string(body)}
}

// serve runs a proxy on real sockets, with TLS if there is a certificate.
func serve(t *testing.T, origin, cert, key string) (c config.Config, interrupt func(), served chan error) {
	c, upstream := config.Default(), config.DefaultUpstream()
	upstream.URL = origin
	c.Upstreams, c.Routes = map[string]config.Upstream{"api": upstream}, []config.Route{config.DefaultRoute()}
	c.Listen, c.Admin, c.TLSCert, c.TLSKey = must(fake.FreeAddr()), must(fake.FreeAddr()), cert, key
	p := must(proxy.New(c, slog.New(slog.DiscardHandler)))
	ctx, interrupt := context.WithCancel(t.Context())
	served = make(chan error, 1)
	go func() {
		defer close(served)
		defer p.Close()
		served <- p.Serve(ctx)
	}()
	t.Cleanup(func() {
		if err := <-served; err != nil {
			t.Error(err)
		}
	})
	must(0, fake.AwaitAddr(c.Admin))
	return c, interrupt, served
}

func TestAnswersOfEverySizeArriveWhole(t *testing.T) {
	text := rand.Text()
	body := func(size int) string { return strings.Repeat(text, size/len(text)+1)[:size] }
	origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		say(200, body(must(strconv.Atoi(r.URL.RawQuery))), "Cache-Control", "max-age=600")(w, r)
	}))
	defer origin.Close()
	c, _, _ := serve(t, origin.URL, "", "")
	client := origin.Client()
	for _, size := range []int{0, 4000, 8 << 10, 8<<10 + 1, 150_000, 256 << 10, 3_000_000} {
		url := "http://" + c.Listen + "/?" + strconv.Itoa(size)
		head, err := client.Head(url)
		if err != nil {
			t.Fatal(err)
		}
		head.Body.Close()
		if a := fetch(t, client, url); a.body != body(size) || head.ContentLength != int64(size) {
			t.Errorf("of %d bytes, GET gave %d and HEAD said %d", size, len(a.body), head.ContentLength)
		}
	}
}

func TestServe(t *testing.T) {
	arrived, finish := make(chan struct{}), make(chan struct{})
	mux := http.NewServeMux()
	mux.Handle("/", echo())
	mux.Handle("/broken", say(200, "half", "Cache-Control", "no-store", "Content-Length", "8"))
	mux.HandleFunc("/slow", func(w http.ResponseWriter, r *http.Request) {
		close(arrived)
		<-finish
		echo()(w, r)
	})
	origin := httptest.NewServer(mux)
	defer origin.Close()

	cert, key, client := certificate(t)
	c, interrupt, served := serve(t, origin.URL, cert, key)
	front := "https://" + c.Listen
	fetch(t, client, front+"/a").want(200, "/a")
	fetch(t, client, front+"/broken").want(0, "EOF")
	fetch(t, client, front+"/a", "X-Large", strings.Repeat("x", 50_000)).want(431, "")
	fetch(t, client, "http://"+c.Admin+"/healthz").want(200, "ok")
	fetch(t, client, "http://"+c.Admin+"/metrics").want(200, `stagger_upstream_calls_total{upstream="api",status="200"} 2`)

	go func() {
		<-arrived
		interrupt()
		for fetch(t, client, front+"/a").status == 200 {
			runtime.Gosched()
		}
		close(finish)
	}()
	fetch(t, client, front+"/slow").want(200, "/slow")
	if err := <-served; err != nil {
		t.Error(err)
	}
}

func TestRedisWithPasswordAndTLS(t *testing.T) {
	program := testenv.Program(t, "redis-server", "valkey-server")
	cert, key, _ := certificate(t)
	plain := must(fake.StartRedis(program, "--requirepass", "hunter2"))
	defer plain.Kill()
	secure := must(fake.StartRedis(program, "--tls-cert-file", cert, "--tls-key-file", key, "--tls-auth-clients", "no", "--requirepass", "hunter2"))
	defer secure.Kill()

	for url, want := range map[string]string{
		"redis://:hunter3@" + plain.Addr:   "WRONGPASS",
		"redis://" + plain.Addr:            "NOAUTH",
		"redis://:hunter2@[" + plain.Addr:  "not a Redis URL",
		"rediss://:hunter2@" + secure.Addr: "certificate",
	} {
		c := config.Default()
		c.Store = url
		_, err := proxy.New(c, slog.New(slog.DiscardHandler))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s: got %v, want %s and no password", url, err, want)
		}
	}

	r := newRig(t)
	for range 2 {
		r.start("", "ttl: 10m", func(c *config.Config) { c.Store = "rediss://:hunter2@" + secure.Addr + "?skip_verify=true" }).get("/a").want(200, "/a")
	}
	r.wantCalls(1)
}
