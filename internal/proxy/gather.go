package proxy

import (
	"context"
	"net"
	"net/http"
	"sync"
)

// net/http sends a large answer in two writes: a buffer's worth that begins
// with the header, and then the rest. Each wakes the client. A gatherConn can
// hold the first back and send both in one system call.
type gatherConn struct {
	*net.TCPConn
	head *[]byte // not nil while gathering
}

// gatherFrom is the size of a body that is sure to take two writes.
const gatherFrom = 8 << 10

var heads = sync.Pool{New: func() any { return new([]byte) }}

func (c *gatherConn) Write(p []byte) (int, error) {
	switch {
	case c.head == nil:
		return c.TCPConn.Write(p)
	case len(*c.head) == 0:
		*c.head = append(*c.head, p...)
		return len(p), nil
	}
	return c.send(p)
}

// send ends the gathering, and writes what was held back and then p.
func (c *gatherConn) send(p []byte) (int, error) {
	head := *c.head
	defer func() {
		*c.head = head[:0]
		heads.Put(c.head)
		c.head = nil
	}()
	n := writeNow(c.TCPConn, head, p)
	if n == len(head)+len(p) {
		return len(p), nil
	}
	rest := net.Buffers{head[min(n, len(head)):], p[max(n-len(head), 0):]}
	more, err := rest.WriteTo(c.TCPConn)
	return max(n+int(more)-len(head), 0), err
}

// gather joins the next two writes to a request's connection. The function
// that it returns sends the first, if there was no second.
func gather(r *http.Request) (done func()) {
	c, ok := r.Context().Value(connKey{}).(*gatherConn)
	if !ok {
		return func() {}
	}
	c.head = heads.Get().(*[]byte)
	return func() {
		if c.head != nil {
			_, _ = c.send(nil) // the next write fails as this one did
		}
	}
}

type connKey struct{}

func rememberConn(ctx context.Context, c net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, c)
}

// A gatherListener is for plain HTTP/1 only, where the handler's goroutine is
// the one that writes.
type gatherListener struct{ net.Listener }

func (l gatherListener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &gatherConn{TCPConn: c.(*net.TCPConn)}, nil
}
