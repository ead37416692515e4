package front_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stagger/stagger/admit"
	"github.com/stagger/stagger/cmd/stagger/internal/front"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A rig is the proxy on loopback.
type rig struct {
	url     string
	stop    func()
	stopped chan struct{}
	log     lines
}

type lines chan string

func (l lines) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

func start(t *testing.T, upstream string, c front.Config) *rig {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	ctx, stop := context.WithCancel(t.Context())
	r := &rig{url: "http://" + listener.Addr().String(), stop: stop, stopped: make(chan struct{}), log: make(lines, 1000)}
	if c.Upstream = must(front.ParseUpstream(upstream)); c.Limiter == nil {
		c.Limiter = admit.Auto()
	}
	go func() {
		defer close(r.stopped)
		if err := front.Serve(ctx, listener, c, slog.New(slog.NewTextHandler(r.log, nil))); err != nil {
			t.Error(err)
		}
	}()
	t.Cleanup(func() { <-r.stopped })
	return r
}

func behind(t *testing.T, c front.Config, handler http.HandlerFunc) *rig {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return start(t, server.URL, c)
}

func (r *rig) awaitLog(t *testing.T, text string) {
	t.Helper()
	for timeout := time.After(30 * time.Second); ; {
		select {
		case line := <-r.log:
			if strings.Contains(line, text) {
				return
			}
		case <-timeout:
			t.Fatalf("%q was not logged", text)
		}
	}
}

// An answer is a response whose body the test's end closes.
type answer struct{ *http.Response }

func (a answer) text() string { return string(must(io.ReadAll(a.Body))) }

// send takes headers as names and values in turn.
func (r *rig) send(t *testing.T, method, path string, headers ...string) answer {
	t.Helper()
	req := must(http.NewRequestWithContext(t.Context(), method, r.url+path, nil))
	req.Host = "app.test"
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := (&http.Transport{DisableCompression: true}).RoundTrip(req)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { resp.Body.Close() })
	return answer{resp}
}

func TestServerSeesTheRequestAsItWasSent(t *testing.T) {
	r := behind(t, front.Config{}, func(w http.ResponseWriter, r *http.Request) {
		w.Header()["Content-Type"] = nil
		fmt.Fprint(w, "<html> ", r.Host, " ", r.RequestURI)
		for _, name := range []string{"X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "Forwarded", "Accept-Encoding"} {
			fmt.Fprint(w, "|", r.Header.Get(name))
		}
	})
	direct := r.send(t, http.MethodGet, "/a%2Fb//c?x=1;y=%zz")
	if got, want := direct.text(), "<html> app.test /a%2Fb//c?x=1;y=%zz|127.0.0.1|app.test|http||"; got != want || direct.Header["Content-Type"] != nil {
		t.Errorf("got %q as %q, want %q", got, direct.Header["Content-Type"], want)
	}
	balanced := r.send(t, http.MethodGet, "/", "X-Forwarded-For", "192.0.2.7", "X-Forwarded-Host", "www.test", "X-Forwarded-Proto", "https", "Forwarded", "for=192.0.2.7")
	if got, want := balanced.text(), "<html> app.test /|192.0.2.7, 127.0.0.1|www.test|https|for=192.0.2.7|"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOnlyTheGivenPathsArePaced(t *testing.T) {
	r := behind(t, front.Config{Limiter: admit.New(0.001), Paths: []string{"/ws", "/api/login/"}}, func(http.ResponseWriter, *http.Request) {})
	r.send(t, http.MethodGet, "/ws") // takes the only turn
	for path, want := range map[string]int{
		"/ws": 503, "/ws/1": 503, "//ws": 503, "/x/../ws": 503, "/%77s": 503, "/api/login?next=1": 503,
		"/": 200, "/wsdl": 200, "/api": 200, "/healthz": 200,
	} {
		if got := r.send(t, http.MethodGet, path).StatusCode; got != want {
			t.Errorf("%s: status %d, want %d", path, got, want)
		}
	}
}

func TestCallersAreBookedWhileTheUpstreamIsDown(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/crash" {
			panic(http.ErrAbortHandler)
		}
	}))
	address := server.Listener.Addr().String()
	server.Listener.Close()
	r := start(t, "http://"+address, front.Config{})
	told := func(a answer) string {
		return fmt.Sprint(a.StatusCode, " booked:", a.Header.Get("Stagger-Sleep") != "", " unhandled:", a.Header.Get("Stagger-Unhandled"))
	}
	if got := told(r.send(t, http.MethodPost, "/")); got != "503 booked:true unhandled:1" {
		t.Errorf("down: %s", got)
	}
	r.awaitLog(t, "upstream is down")
	r.awaitLog(t, "herd began")

	server.Listener = must(net.Listen("tcp", address))
	server.Start()
	defer server.Close()
	if got := told(r.send(t, http.MethodPost, "/")); got != "200 booked:false unhandled:" {
		t.Errorf("back: %s", got)
	}
	r.awaitLog(t, "herd ended")
	// The server saw this one, so it must not be sent again.
	if got := told(r.send(t, http.MethodPost, "/crash")); got != "502 booked:true unhandled:" {
		t.Errorf("cut off: %s", got)
	}
}

func TestLongConnectionsTakeNoPlaceAndAreDrained(t *testing.T) {
	limiter, ordinary := admit.Auto(), make(chan struct{})
	r := behind(t, front.Config{Limiter: limiter, Drain: 100 * time.Millisecond}, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/socket":
			conn, buffers, _ := http.NewResponseController(w).Hijack()
			defer conn.Close()
			fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
			_, _ = io.Copy(conn, buffers)
		case "/events":
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprint(w, "hello\n")
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		default:
			w.(http.Flusher).Flush()
			<-ordinary
			fmt.Fprint(w, "whole")
		}
	})
	var long []*bufio.Reader
	for range 40 {
		socket := r.send(t, http.MethodGet, "/socket", "Connection", "Upgrade", "Upgrade", "websocket")
		fmt.Fprint(socket.Body.(io.Writer), "hello\n")
		long = append(long, bufio.NewReader(socket.Body), bufio.NewReader(r.send(t, http.MethodGet, "/events", "Accept", "text/event-stream").Body))
	}
	for _, conn := range long {
		if line, err := conn.ReadString('\n'); line != "hello\n" {
			t.Fatalf("read %q, %v", line, err)
		}
	}
	if s := limiter.Stats(); s.InFlight != 0 || s.Booked != 0 {
		t.Errorf("%+v", s)
	}

	download := r.send(t, http.MethodGet, "/download")
	r.stop()
	for _, conn := range long {
		if _, err := conn.ReadByte(); err == nil {
			t.Error("a connection went on")
		}
	}
	close(ordinary)
	if got := download.text(); got != "whole" {
		t.Errorf("an ordinary request got %q", got)
	}
	r.awaitLog(t, "stopped")
}
