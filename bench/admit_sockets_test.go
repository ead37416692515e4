package main

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/coder/websocket"
	gorilla "github.com/gorilla/websocket"
	xnet "golang.org/x/net/websocket"

	"github.com/stagger/stagger/admit"
)

// The library can depend on none of these, so they are tried here. Each sends back
// what it gets.
var echoServers = map[string]http.HandlerFunc{
	"coder": func(w http.ResponseWriter, r *http.Request) {
		if conn, err := websocket.Accept(w, r, nil); err == nil {
			stream := websocket.NetConn(r.Context(), conn, websocket.MessageText)
			defer stream.Close()
			_, _ = io.Copy(stream, stream)
		}
	},
	"gorilla": func(w http.ResponseWriter, r *http.Request) {
		conn, err := new(gorilla.Upgrader).Upgrade(w, r, nil)
		if err != nil {
			return
		}
		go func() {
			defer conn.Close()
			for kind, message, err := conn.ReadMessage(); err == nil; kind, message, err = conn.ReadMessage() {
				_ = conn.WriteMessage(kind, message)
			}
		}()
	},
	"x/net": xnet.Server{Handler: func(conn *xnet.Conn) { _, _ = io.Copy(conn, conn) }}.ServeHTTP,
}

func TestWebSocketLibrariesWorkThroughAutoAndDrain(t *testing.T) {
	for name, echo := range echoServers {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			stopping, stop := context.WithCancel(ctx)
			defer stop()
			limiter := admit.Auto()
			server := httptest.NewServer(limiter.Handler(admit.Drain(stopping, 50*time.Millisecond, echo)))
			defer server.Close()

			conns := make([]*websocket.Conn, 50) // more than the limiter has places
			for i := range conns {
				conn, _, err := websocket.Dial(ctx, server.URL, nil) //nolint:bodyclose // Dial does
				if err != nil {
					t.Fatal(err)
				}
				defer func() { _ = conn.CloseNow() }()
				_ = conn.Write(ctx, websocket.MessageText, []byte("hello"))
				if _, got, err := conn.Read(ctx); string(got) != "hello" {
					t.Fatalf("read %q, %v", got, err)
				}
				conns[i] = conn
			}
			if s := limiter.Stats(); s.InFlight != 0 || s.Admitted != 50 {
				t.Errorf("%+v", s)
			}
			stop()
			for _, conn := range conns {
				if _, _, err := conn.Read(ctx); err == nil || ctx.Err() != nil {
					t.Fatalf("a connection was not drained: %v", err)
				}
			}
		})
	}
}
