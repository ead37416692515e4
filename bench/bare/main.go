// Bare is the least that net/http can spend on a request: it serves fixed
// bytes, with the same socket options as the proxy.
//
//	bare ADDRESS SIZE [as-cache]
//
// With the last word it has the timeouts and the headers that a cache needs too.
package main

import (
	"bytes"
	"context"
	"log"
	"maps"
	"net"
	"net/http"
	"os"
	"strconv"
	"syscall"
	"time"
)

func main() {
	size, err := strconv.Atoi(os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	body := bytes.Repeat([]byte("x"), size)
	config := net.ListenConfig{KeepAlive: -1, Control: func(_, _ string, conn syscall.RawConn) error {
		return conn.Control(func(fd uintptr) {
			_ = syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_DEFER_ACCEPT, 1)
		})
	}}
	config.SetMultipathTCP(false)
	listener, err := config.Listen(context.Background(), "tcp", os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	server, asCache := &http.Server{}, len(os.Args) > 3
	if asCache {
		server.ReadTimeout, server.WriteTimeout, server.IdleTimeout = 10*time.Second, 30*time.Second, 75*time.Second
	}
	cacheHeader := http.Header{"Age": {"1"}, "Cache-Control": {"max-age=3600"}, "Cache-Status": {"stagger; hit"}, "Vary": {"Accept-Encoding"}}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if asCache {
			maps.Copy(w.Header(), cacheHeader)
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Length", os.Args[2])
		_, _ = w.Write(body)
	})
	log.Fatal(server.Serve(listener))
}
