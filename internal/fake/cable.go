//go:build go1.25

package fake

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// A Cable carries TCP connections to a server, and can be cut. While it is cut
// it swallows what is sent, as a network does that has lost its route.
type Cable struct {
	Addr     string
	listener net.Listener
	cut      atomic.Bool
	sent     atomic.Int64
	delay    atomic.Int64
	copies   sync.WaitGroup
}

// NewCable returns a cable from a free loopback port to the target.
func NewCable(target string) (*Cable, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	c := &Cable{Addr: listener.Addr().String(), listener: listener}
	c.copies.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			c.copies.Go(func() { c.carry(client, target) })
		}
	})
	return c, nil
}

func (c *Cable) carry(client net.Conn, target string) {
	defer client.Close()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	c.copies.Go(func() {
		defer client.Close()
		_, _ = io.Copy(client, server)
	})
	for buf := make([]byte, 32<<10); ; {
		n, err := client.Read(buf)
		if err == nil && !c.cut.Load() {
			c.sent.Add(1)
			time.Sleep(time.Duration(c.delay.Load()))
			_, err = server.Write(buf[:n])
		}
		if err != nil {
			return
		}
	}
}

// Cut cuts the cable, or mends it.
func (c *Cable) Cut(cut bool) { c.cut.Store(cut) }

// Delay makes each trip take longer.
func (c *Cable) Delay(d time.Duration) { c.delay.Store(int64(d)) }

// Trips returns how many times clients have sent something to the server.
func (c *Cable) Trips() int { return int(c.sent.Load()) }

// Close waits for the clients to hang up.
func (c *Cable) Close() {
	_ = c.listener.Close()
	c.copies.Wait()
}
