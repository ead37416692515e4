package admit

import (
	"bufio"
	"context"
	"math/rand/v2"
	"net"
	"net/http"
	"sync"
	"time"
)

// closeGrace is how long a handler has to close a hijacked connection in its own way,
// such as with a WebSocket's close frame, before Drain closes it.
const closeGrace = 250 * time.Millisecond

// Drain wraps a handler of long connections, so that their clients do not all lose
// them at once when the server stops. Once stopping ends, each request's context ends
// at a random moment within the window. A connection that the handler has taken over,
// such as a WebSocket, is closed just after that, even if the handler has returned.
//
// Wrap only the routes with long connections, and keep the process alive for the
// window: [http.Server.Shutdown] does not wait for WebSockets.
func Drain(stopping context.Context, window time.Duration, next http.Handler) http.Handler {
	deadline := sync.OnceValue(func() time.Time { return time.Now().Add(window) })
	context.AfterFunc(stopping, func() { deadline() })
	draw := func() time.Duration {
		left := time.Until(deadline())
		if left <= 0 { // the server goes on serving, so a latecomer gets a window of its own
			left = window
		}
		return rand.N(max(left, 1))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		drained := &drainWriter{writer: writer{ResponseWriter: w}}
		drained.unwatch = context.AfterFunc(stopping, func() {
			wait := draw()
			time.AfterFunc(wait, cancel)
			time.AfterFunc(wait+closeGrace, drained.closeHijacked)
		})
		defer drained.handlerReturned()
		next.ServeHTTP(drained, r.WithContext(ctx))
	})
}

// A drainWriter keeps hold of a connection that its handler takes over.
type drainWriter struct {
	writer
	unwatch func() bool // ends the watch for the server's stop

	mu       sync.Mutex
	hijacked net.Conn
}

func (w *drainWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := w.writer.Hijack()
	if err != nil {
		return nil, nil, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.hijacked = conn
	return &hookedConn{Conn: conn, onClose: func() { w.unwatch() }}, buffers, nil
}

func (w *drainWriter) conn() net.Conn {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.hijacked
}

func (w *drainWriter) handlerReturned() {
	if w.conn() == nil {
		w.unwatch()
	}
}

func (w *drainWriter) closeHijacked() {
	if conn := w.conn(); conn != nil {
		conn.Close()
	}
}
