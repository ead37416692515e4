package proxy_test

import (
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stagger/stagger/internal/fake"
	"github.com/stagger/stagger/internal/testenv"
	"github.com/stagger/stagger/proxy"
)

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
		_, err := proxy.New(proxy.Config{Upstreams: map[string]proxy.Upstream{"api": {URL: upstreamURL}}, Routes: []proxy.Route{{}}, Store: url})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s: got %v, want %s and no password", url, err, want)
		}
	}

	r := newRig(t)
	for range 2 {
		r.start(proxy.Upstream{}, proxy.Route{TTL: 10 * time.Minute}, func(c *proxy.Config) { c.Store = "rediss://:hunter2@" + secure.Addr + "?skip_verify=true" }).get("/a").want(200, "/a")
	}
	r.wantCalls(1)
}
