package admit

import (
	"errors"
	"net"
)

// A hookedConn is a connection that tells when it is written to and closed.
type hookedConn struct {
	net.Conn
	onWrite, onClose func() // onWrite may be nil
}

func (c *hookedConn) Write(data []byte) (int, error) {
	if c.onWrite != nil {
		c.onWrite()
	}
	return c.Conn.Write(data)
}

func (c *hookedConn) Close() error {
	c.onClose()
	return c.Conn.Close()
}

// CloseWrite lets net/http and proxies pass on the end of one direction.
func (c *hookedConn) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}
