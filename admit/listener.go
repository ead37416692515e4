package admit

import (
	"context"
	"net"

	"github.com/stagger/stagger/internal/gate"
)

// Listener paces the Accept of inner. Connections that must wait do so in the
// system's listen queue, and need no header to tell them so.
//
// For a Limiter from [New], no second has more new connections than the rate. All
// its Listeners share one rate, which is counted apart from that of Book and Handler.
// For one from [Auto], a connection's work lasts until the server first writes to it
// or closes it. Give such a Listener a Limiter of its own.
//
// On Linux, a TCP client that gave up waiting is dropped and costs no turn. For
// that, inner must be the TCP listener itself, with any TLS on top of the result.
func (l *Limiter) Listener(inner net.Listener) net.Listener {
	open, stop := context.WithCancel(context.Background())
	return &listener{Listener: inner, limiter: l, closed: open.Done(), stop: stop}
}

type listener struct {
	net.Listener
	limiter *Limiter
	closed  <-chan struct{}
	stop    func()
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
		admit := l.limiter.acceptAtRate
		if l.limiter.auto != nil {
			admit = l.limiter.acceptWork
		}
		if admitted, ok := admit(conn, l.closed); ok {
			return admitted, nil
		}
		conn.Close()
		return nil, &net.OpError{Op: "accept", Net: l.Addr().Network(), Addr: l.Addr(), Err: net.ErrClosed}
	}
}

func (l *listener) Close() error {
	l.stop()
	return l.Listener.Close()
}

func (l *Limiter) acceptAtRate(conn net.Conn, closed <-chan struct{}) (net.Conn, bool) {
	l.mu.Lock()
	turn := l.fixed.connection(l.now())
	l.admitted++
	l.mu.Unlock()
	return conn, l.await(turn, closed)
}

func (l *Limiter) acceptWork(conn net.Conn, closed <-chan struct{}) (net.Conn, bool) {
	w := &Work{limiter: l, ticket: gate.Ticket{Caller: context.Background()}}
	l.mu.Lock()
	defer l.mu.Unlock()
	for {
		l.auto.Hold(l.now(), &w.ticket)
		if w.ticket.State() != gate.Held || l.awaitPlace(&w.ticket, closed) {
			l.admitted++
			return &hookedConn{Conn: conn, onWrite: w.Done, onClose: w.Done}, true
		}
		select {
		case <-closed:
			return nil, false
		default:
		}
	}
}
