package proxy

import (
	"context"
	"net"
	"net/http"
)

// DialWith replaces the network, which a synctest bubble cannot wait on.
func (p *Proxy) DialWith(dial func(context.Context, string, string) (net.Conn, error)) {
	for _, r := range p.routes {
		r.target.transport.DialContext = dial
	}
}

func (p *Proxy) Admin() http.Handler { return p.admin() }
