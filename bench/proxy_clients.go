package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stagger/stagger/internal/fake"
)

const (
	herdSize    = 2000
	originDelay = 100 * time.Millisecond
	smallAnswer = 2600
	largeAnswer = 150_000
)

// An origin is an upstream that records its calls.
type origin struct {
	*fake.Recorder
	*httptest.Server
	addr string
}

func startOrigin(handler http.Handler) origin {
	o := origin{Recorder: fake.Record(handler)}
	o.Server = httptest.NewServer(o.Recorder)
	o.addr = o.Listener.Addr().String()
	return o
}

// document answers with JSON of a size that names the request.
func document(size int, cacheControl string) http.HandlerFunc {
	padding := strings.Repeat("x", size)
	return func(w http.ResponseWriter, r *http.Request) {
		if cacheControl != "" {
			w.Header().Set("Cache-Control", cacheControl)
		}
		head := fmt.Sprintf(`[%q,"`, r.URL.RequestURI())
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Length", strconv.Itoa(size))
		fmt.Fprint(w, head, padding[len(head)+2:], `"]`)
	}
}

// A caller is one connection. It is lighter than an http.Client, which matters
// when the load and the server share two cores.
type caller struct {
	net.Conn
	reader *bufio.Reader
}

func dial(addr string) (caller, error) {
	conn, err := net.Dial("tcp", addr)
	return caller{conn, bufio.NewReader(conn)}, err
}

// A response has status 0 if the request failed.
type response struct {
	status int
	header http.Header
	body   string
	at     time.Time
}

// get takes the target, and optionally a line of header.
func (c caller) get(target string, header ...string) response {
	_ = c.SetDeadline(time.Now().Add(time.Minute))
	lines := slices.Concat([]string{"GET " + target + " HTTP/1.1", "Host: bench"}, header, []string{"\r\n"})
	if _, err := io.WriteString(c, strings.Join(lines, "\r\n")); err != nil {
		return response{}
	}
	resp, err := http.ReadResponse(c.reader, nil)
	if err != nil {
		return response{}
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return response{}
	}
	return response{resp.StatusCode, resp.Header, string(body), time.Now()}
}

func getOnce(addr, target string) response {
	c, err := dial(addr)
	if err != nil {
		return response{}
	}
	defer c.Close()
	return c.get(target)
}

func keyPath(i int) string { return "/item?n=" + strconv.Itoa(i) }

// stampede has the herd connect and ask at once, dealt over keys and servers.
// It returns how many got no 200, and the median wait.
func stampede(keys int, servers ...*server) (failed int, median time.Duration) {
	return stampedeFrom(0, keys, servers...)
}

func stampedeFrom(firstKey, keys int, servers ...*server) (failed int, median time.Duration) {
	waits, start := make([]time.Duration, herdSize), make(chan struct{})
	var failures atomic.Int64
	var wg sync.WaitGroup
	var began time.Time
	for i := range waits {
		wg.Go(func() {
			<-start
			if getOnce(servers[i%len(servers)].addr, keyPath(firstKey+i%keys)).status != http.StatusOK {
				failures.Add(1)
			}
			waits[i] = time.Since(began)
		})
	}
	began = time.Now()
	close(start)
	wg.Wait()
	slices.Sort(waits)
	return int(failures.Load()), waits[herdSize/2]
}

// stream makes n requests over a few lasting connections, and fails unless each
// gets a 200.
func stream(s *server, n int, request func(c caller, i int) response) error {
	return streamOver(32, s, n, request)
}

func streamOver(connections int, s *server, n int, request func(c caller, i int) response) error {
	var next, failures atomic.Int64
	var wg sync.WaitGroup
	for range connections {
		c, err := dial(s.addr)
		if err != nil {
			return err
		}
		wg.Go(func() {
			defer c.Close()
			for i := int(next.Add(1)); i <= n; i = int(next.Add(1)) {
				if request(c, i-1).status != http.StatusOK {
					failures.Add(1)
				}
			}
		})
	}
	wg.Wait()
	if failures.Load() > 0 {
		return fmt.Errorf("%d of %d requests failed", failures.Load(), n)
	}
	return nil
}
