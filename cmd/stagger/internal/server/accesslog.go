package server

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stagger/stagger/internal/logqueue"
)

// An accessLog writes a line of JSON for each request, while it has a file.
type accessLog struct {
	stdout io.Writer
	queue  *logqueue.Writer
	file   atomic.Pointer[logFile]
}

// A logFile is where lines go. A nil one is nowhere.
type logFile struct {
	io.Writer
	opened *os.File // nil for standard output
}

func (f *logFile) Close() error {
	if f == nil || f.opened == nil {
		return nil
	}
	return f.opened.Close()
}

func newAccessLog(stdout io.Writer) *accessLog {
	a := &accessLog{stdout: stdout}
	a.queue = logqueue.New(a, nil)
	return a
}

// open returns the file that the setting access_log names.
func (a *accessLog) open(name string) (*logFile, error) {
	switch name {
	case "":
		return nil, nil
	case "-":
		return &logFile{Writer: a.stdout}, nil
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o640)
	if err != nil {
		return nil, fmt.Errorf("opening the access log: %w", err)
	}
	return &logFile{file, file}, nil
}

// switchTo sends lines to another file, and closes the old one.
func (a *accessLog) switchTo(file *logFile) {
	a.queue.Flush()
	old := a.file.Swap(file)
	a.queue.Flush() // a write to the old one may just have begun
	_ = old.Close()
}

// Write takes lines from the queue.
func (a *accessLog) Write(lines []byte) (int, error) {
	if file := a.file.Load(); file != nil {
		return file.Write(lines)
	}
	return len(lines), nil
}

// An accessLine has no query, and no header that may hold a credential.
type accessLine struct {
	Time    time.Time `json:"time"`   // of the request's arrival
	Client  string    `json:"client"` // the device, else the address that it came from
	Peer    string    `json:"peer"`   // the other end of the connection
	Method  string    `json:"method"`
	Path    string    `json:"path"`
	Status  int       `json:"status"` // 0 if the caller left first
	Bytes   int64     `json:"bytes"`
	Seconds float64   `json:"seconds"`
	Cache   string    `json:"cache,omitempty"`
}

func (a *accessLog) wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if a.file.Load() == nil {
			next.ServeHTTP(w, r)
			return
		}
		counted := &countingWriter{ResponseWriter: w}
		defer a.record(time.Now(), r, counted) // also when the handler aborts
		next.ServeHTTP(counted, r)
	})
}

func (a *accessLog) record(start time.Time, r *http.Request, w *countingWriter) {
	peer, _, _ := net.SplitHostPort(r.RemoteAddr)
	line := accessLine{
		Time: start.UTC(), Client: cmp.Or(cut(r.Header.Get("Stagger-Device"), 128), forwardedFor(r), peer), Peer: peer,
		Method: cut(r.Method, 32), Path: withoutTokens(cut(r.URL.EscapedPath(), 512)),
		Status: w.status, Bytes: w.bytes, Seconds: float64(time.Since(start).Microseconds()) / 1e6,
	}
	if statuses := w.Header()["Cache-Status"]; len(statuses) > 0 { // the last is ours
		line.Cache = strings.TrimPrefix(statuses[len(statuses)-1], "stagger; ")
	}
	_ = json.NewEncoder(a.queue).Encode(&line) // neither can fail
}

func cut(text string, most int) string { return text[:min(len(text), most)] }

// forwardedFor returns the address that a CDN or load balancer says it is
// calling for, or "".
func forwardedFor(r *http.Request) string {
	first, _, _ := strings.Cut(r.Header.Get("X-Forwarded-For"), ",")
	address, err := netip.ParseAddr(strings.TrimSpace(first))
	if err != nil {
		return ""
	}
	return address.WithZone("").String()
}

// withoutTokens hides each part of a path that could be a key, as some APIs take
// theirs there: one that is long, and has a digit or is not made of words. It
// also hides parameters, as in /a;jsessionid=1.
func withoutTokens(path string) string {
	const shortestToken = 16
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		capitals := 0
		for _, c := range segment {
			if 'A' <= c && c <= 'Z' {
				capitals++
			}
		}
		random := strings.ContainsAny(segment, "0123456789") || capitals > len(segment)/4
		if len(segment) >= shortestToken && random || strings.Contains(segment, "=") {
			segments[i] = "*"
		}
	}
	return strings.Join(segments, "/")
}

type countingWriter struct {
	http.ResponseWriter
	status int
	bytes  int64
}

func (w *countingWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *countingWriter) Write(body []byte) (int, error) {
	n, err := w.ResponseWriter.Write(body)
	w.status, w.bytes = cmp.Or(w.status, http.StatusOK), w.bytes+int64(n)
	return n, err
}

// Unwrap lets the proxy reach deadlines and flushing.
func (w *countingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
