package admit

import (
	"net"
	"sync"
	"time"
)

// Listener paces the Accept of inner, so that no second has more new connections
// than the rate. The others wait in the system's listen queue, and need no header
// to tell them so. All the Listeners of a Limiter share one rate, which is
// counted apart from that of Book and Handler.
//
// On Linux, a TCP client that gave up waiting is dropped and costs no turn. For
// that, inner must be the TCP listener itself, with any TLS on top of the result.
func (l *Limiter) Listener(inner net.Listener) net.Listener {
	return &listener{Listener: inner, limiter: l, closed: make(chan struct{})}
}

// bookConnection returns a new connection's turn. Those that follow one that
// waited are spaced evenly, or the first burst would be repeated each second.
func (l *Limiter) bookConnection() turn {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	hold := max(l.connections.hold(now), l.nextAccept.Sub(now))
	if hold > 0 {
		l.nextAccept = now.Add(hold + l.interval)
	}
	return l.connections.add(now, hold)
}

type listener struct {
	net.Listener
	limiter *Limiter
	closed  chan struct{}
	closing sync.Once
}

// Accept first takes a connection, and then waits for its turn. The other way
// round, a turn could begin while nobody was calling. A connection would use it
// later, too close to the next one, and pass the rate.
func (l *listener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		// Once the queue is longer than the clients' timeout, every connection at its
		// head is dead. If those took turns, no live client would ever be served.
		if gaveUp(conn) {
			conn.Close()
			continue
		}
		if !l.limiter.await(l.limiter.bookConnection(), l.closed) {
			conn.Close()
			return nil, &net.OpError{Op: "accept", Net: l.Addr().Network(), Addr: l.Addr(), Err: net.ErrClosed}
		}
		return conn, nil
	}
}

func (l *listener) Close() error {
	l.closing.Do(func() { close(l.closed) })
	return l.Listener.Close()
}
