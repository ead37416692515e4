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

// Accept takes the connection before its turn, since a turn taken while nobody
// was calling would be used late, and too close to the next.
func (l *listener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		// Were such clients given turns, a queue that is longer than their timeout
		// would serve nobody else, and their retries would keep it so.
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
