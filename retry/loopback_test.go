//go:build go1.26

package retry_test

import (
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stagger/stagger/retry"
)

var brisk = retry.Policy{Base: time.Millisecond}

// failingOnce starts a server that treats its first request with first, and
// echoes the body of the others.
func failingOnce(t *testing.T, first http.HandlerFunc) *httptest.Server {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) == 1 {
			first(w, r)
			return
		}
		w.Header().Set("Peer", r.RemoteAddr)
		_, _ = io.Copy(w, r.Body)
	}))
	t.Cleanup(server.Close)
	return server
}

func TestBodyIsReplayedOnTheSameConnection(t *testing.T) {
	peer := make(chan string, 1)
	server := failingOnce(t, func(w http.ResponseWriter, r *http.Request) {
		peer <- r.RemoteAddr
		if body, _ := io.ReadAll(r.Body); string(body) != "abc" {
			t.Errorf("the first attempt sent %q", body)
		}
		http.Error(w, strings.Repeat("busy ", 2000), http.StatusServiceUnavailable)
	})
	client := &http.Client{Transport: &retry.Transport{Policy: brisk}}
	defer client.CloseIdleConnections()
	resp, err := client.Do(newRequest(t.Context(), http.MethodPut, server.URL, strings.NewReader("abc")))
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if body, _ := io.ReadAll(resp.Body); string(body) != "abc" {
		t.Errorf("the second attempt sent %q", body)
	}
	if first, second := <-peer, resp.Header.Get("Peer"); first != second {
		t.Errorf("attempts came from %s and %s", first, second)
	}
}

func TestBrokenFirstAnswers(t *testing.T) {
	for name, first := range map[string]http.HandlerFunc{
		"dropped connection": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"stalled body": func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body) // or the server would not notice the client leave
			w.WriteHeader(http.StatusBadGateway)
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		},
	} {
		req := newRequest(t.Context(), http.MethodPut, failingOnce(t, first).URL, strings.NewReader("abc"))
		if got, err := send(&retry.Transport{Policy: brisk}, req); got != "abc" {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestWrongURLOrCertificateIsPermanent(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	plain := httptest.NewServer(http.NotFoundHandler())
	defer plain.Close()
	for _, address := range []string{server.URL, "https://" + plain.Listener.Addr().String(), "htp://" + plain.Listener.Addr().String(), "http:///path"} {
		if _, err := send(&retry.Transport{}, newRequest(t.Context(), http.MethodGet, address, nil)); !errors.Is(err, retry.ErrPermanent) {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestMalformedRequestIsSentOnce(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	for name, spoil := range map[string]func(*http.Request){
		"header value": func(r *http.Request) { r.Header.Set("Authorization", "Bearer token\n") },
		"header name":  func(r *http.Request) { r.Header.Set("Api Key", "1") },
		"query":        func(r *http.Request) { r.URL.RawQuery = "a=\n" },
		"no body":      func(r *http.Request) { r.Body = nil },
		"long body":    func(r *http.Request) { r.ContentLength = 2 },
	} {
		req := newRequest(t.Context(), http.MethodPut, server.URL, strings.NewReader("abc"))
		spoil(req)
		_, err := send(&retry.Transport{Policy: brisk}, req)
		if stop, ok := errors.AsType[*retry.Error](err); !ok || stop.Attempts != 1 || !errors.Is(err, retry.ErrPermanent) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestTLSAlerts(t *testing.T) {
	// In TLS 1.3 a write can fail before the alert is read, and hide it for an attempt.
	patient := retry.Policy{Attempts: 20, Cap: time.Millisecond}
	failing := func(*tls.ClientHelloInfo) (*tls.Config, error) { return nil, errDown }
	for name, c := range map[string]struct {
		config *tls.Config
		want   error
	}{
		"certificate required": {&tls.Config{ClientAuth: tls.RequireAnyClientCert}, retry.ErrPermanent},
		"the same in TLS 1.2":  {&tls.Config{ClientAuth: tls.RequireAnyClientCert, MaxVersion: tls.VersionTLS12}, retry.ErrPermanent},
		"no common version":    {&tls.Config{MinVersion: tls.VersionTLS10, MaxVersion: tls.VersionTLS10}, retry.ErrPermanent},
		"internal error":       {&tls.Config{GetConfigForClient: failing}, retry.ErrAttempts},
	} {
		for _, http2 := range []bool{false, true} {
			server := httptest.NewUnstartedServer(http.NotFoundHandler())
			server.Config.ErrorLog, server.TLS, server.EnableHTTP2 = log.New(io.Discard, "", 0), c.config, http2
			server.StartTLS()
			_, err := send(&retry.Transport{Base: server.Client().Transport, Policy: patient}, newRequest(t.Context(), http.MethodGet, server.URL, nil))
			if !errors.Is(err, c.want) {
				t.Errorf("%s, HTTP/2 %v: %v", name, http2, err)
			}
			server.Close()
		}
	}
}

func TestTimeoutOfAnAttemptIsStillATimeout(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer server.Close()
	transport := &retry.Transport{Base: &http.Transport{ResponseHeaderTimeout: time.Millisecond}, Policy: brisk}
	_, err := send(transport, newRequest(t.Context(), http.MethodGet, server.URL, nil))
	if outer, ok := errors.AsType[*url.Error](err); !ok || !outer.Timeout() || !errors.Is(err, retry.ErrAttempts) {
		t.Errorf("got %v", err)
	}
}
