package server

import (
	"container/list"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/stagger/stagger/internal/throttle"
)

const (
	// A connection is left alone for this long after an answer, as its next
	// request may be on the way.
	graceAfterAnswer = 100 * time.Millisecond
	// A new one gets longer, since it may be in a TLS handshake.
	graceWhenNew = time.Second
)

// connections keeps a server from running out of file descriptors, which would
// stop its calls upstream too. At the limit, the connection that has been idle
// longest gives way to a new one. If none is idle, new ones wait in the kernel.
type connections struct {
	limit int
	log   *slog.Logger
	freed chan struct{} // says that a connection has closed
	done  chan struct{}

	mu     sync.Mutex
	open   map[net.Conn]*connection
	silent list.List // of those that have yet to send a request, oldest first
	idle   list.List // of those between requests, likewise
	full   throttle.Warning
}

type connection struct {
	net.Conn
	safeUntil time.Time
	queue     *list.List // nil during a request
	place     *list.Element
}

func newConnections(limit int, log *slog.Logger) *connections {
	return &connections{
		limit: limit, log: log, open: map[net.Conn]*connection{},
		freed: make(chan struct{}, 1), done: make(chan struct{}),
	}
}

// track is an http.Server's ConnState. The server calls it for a new connection in
// the loop that accepts them, so while it waits for room, no more are accepted.
func (s *connections) track(conn net.Conn, state http.ConnState) {
	if state == http.StateNew {
		s.makeRoom()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.open[conn]
	switch {
	case state == http.StateNew:
		c = &connection{Conn: conn}
		s.open[conn] = c
		c.join(&s.silent, graceWhenNew)
	case c == nil: // it has had to give way
	case state == http.StateActive:
		c.leave()
	case state == http.StateIdle:
		c.leave()
		c.join(&s.idle, graceAfterAnswer)
	default:
		s.forget(c)
		select {
		case s.freed <- struct{}{}:
		default:
		}
	}
}

func (c *connection) join(queue *list.List, grace time.Duration) {
	c.safeUntil, c.queue, c.place = time.Now().Add(grace), queue, queue.PushBack(c)
}

func (c *connection) leave() {
	if c.queue != nil {
		c.queue.Remove(c.place)
		c.queue = nil
	}
}

func (s *connections) forget(c *connection) {
	c.leave()
	delete(s.open, c.Conn)
}

func (s *connections) makeRoom() {
	for {
		victim, ok := s.findRoom()
		if victim != nil {
			_ = beneathTLS(victim).Close() // TLS's goodbye could block
		}
		if ok {
			return
		}
		select {
		case <-s.freed:
		case <-time.After(graceAfterAnswer / 2):
		case <-s.done:
			return
		}
	}
}

// findRoom reports whether there is room for one more connection, once any that
// it returns has been closed.
func (s *connections) findRoom() (victim net.Conn, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.open) < s.limit {
		return nil, true
	}
	now := time.Now()
	s.full.Log(s.log, slog.LevelWarn, "out of file descriptors, so idle connections are closed early; raise ulimit -n", "connections", s.limit)
	for _, queue := range []*list.List{&s.idle, &s.silent} {
		if oldest := queue.Front(); oldest != nil {
			if c := oldest.Value.(*connection); now.After(c.safeUntil) {
				s.forget(c)
				return c.Conn, true
			}
		}
	}
	return nil, false
}

// stopWaiting lets the loop that accepts connections see that it must end.
func (s *connections) stopWaiting() { close(s.done) }

// shareFiles divides the process's file descriptors between callers and the
// admin address. The rest are for upstreams, Redis and the state folder.
func shareFiles(files int) (front, admin int) {
	admin = max(files/32, 4)
	return max(files*3/4-admin-24, 4), admin
}
