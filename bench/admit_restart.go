package main

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/coder/websocket"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	pb "google.golang.org/grpc/interop/grpc_testing"

	"github.com/stagger/stagger/admit"
	"github.com/stagger/stagger/admit/admitgrpc"
	"github.com/stagger/stagger/retry"
)

const (
	restartClients = 400
	restartAfter   = 11 * time.Second // Keep starts its backoff again after a session of 10 s
	restartDown    = 2 * time.Second
	connectCost    = 25 * time.Millisecond // as in admit_server.mjs
)

// measureRestart kills and restarts a server that is short of CPU, under a fleet on retry.Keep.
func measureRestart(b *bench) error {
	for _, c := range []struct {
		name string
		run  func(guarded bool) (string, error)
	}{
		{"400 WebSocket clients; a Node server behind `stagger admit` is killed", b.restartNode},
		{"400 gRPC streams; a server with `admitgrpc` is stopped", restartGRPC},
	} {
		ours, err := c.run(true)
		if err != nil {
			return err
		}
		bare, err := c.run(false)
		if err != nil {
			bare = err.Error()
		}
		row(c.name, ours, "unguarded: "+bare)
	}
	return nil
}

// A reconnectingFleet is clients that each keep a session open.
type reconnectingFleet struct {
	connected, dials atomic.Int32

	mu      sync.Mutex
	longest time.Duration // the most that a server has said it spent on connections
}

// A session dials, calls greeted with the server's greeting, and lasts until it is cut off.
type session func(ctx context.Context, greeted func(busyMillis string)) error

// throughRestart connects the fleet, has the server restarted, and times the way back
// from when restart returns.
func (f *reconnectingFleet) throughRestart(newSession func() (session, func()), restart func() error) (string, error) {
	ctx, stop := context.WithCancel(context.Background())
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()
	for range restartClients {
		clients.Go(func() {
			session, release := newSession()
			defer release()
			_ = retry.Keep(ctx, retry.Policy{}, func(ctx context.Context) error { return f.run(ctx, session) })
		})
	}
	if err := f.awaitAll(); err != nil {
		return "", err
	}
	time.Sleep(restartAfter)
	f.dials.Store(0)
	f.mu.Lock()
	f.longest = 0
	f.mu.Unlock()
	if err := restart(); err != nil {
		return "", err
	}
	back := time.Now()
	if err := f.awaitAll(); err != nil {
		return "", err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	took, least := time.Since(back), restartClients*connectCost
	return fmt.Sprintf("back in %.1f s, %.2f× the least; the server was at work for %.1f s; %.1f sessions begun by each",
		took.Seconds(), took.Seconds()/least.Seconds(), f.longest.Seconds(), float64(f.dials.Load())/restartClients), nil
}

func (f *reconnectingFleet) run(ctx context.Context, s session) error {
	f.dials.Add(1)
	connected := false
	err := s(ctx, func(busyMillis string) {
		connected = true
		millis, _ := strconv.Atoi(busyMillis)
		f.mu.Lock()
		f.longest = max(f.longest, time.Duration(millis)*time.Millisecond)
		f.mu.Unlock()
		f.connected.Add(1)
	})
	if !connected {
		return err
	}
	f.connected.Add(-1)
	return nil
}

func (f *reconnectingFleet) awaitAll() error {
	const patience = 2 * time.Minute
	for start := time.Now(); f.connected.Load() < restartClients; time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > patience {
			return fmt.Errorf("%d connected after %v", f.connected.Load(), patience)
		}
	}
	return nil
}

func (b *bench) restartNode(guarded bool) (string, error) {
	argv := func(addr string) []string { return []string{"node", "admit_server.mjs", addr} }
	node, err := startServer(argv)
	if err != nil {
		return "", err
	}
	defer func() { node.stop() }()
	target := node.addr
	if guarded {
		front, err := startServer(func(addr string) []string {
			return []string{b.stagger, "admit", "--listen", addr, "--upstream", "http://" + node.addr}
		})
		if err != nil {
			return "", err
		}
		defer front.stop()
		target = front.addr
	}
	socket := func(ctx context.Context, greeted func(string)) error {
		dialing, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		conn, resp, err := websocket.Dial(dialing, "ws://"+target, nil) //nolint:bodyclose // Dial does
		if err != nil {
			return retry.FromResponse(err, resp)
		}
		defer func() { _ = conn.CloseNow() }()
		_, greeting, err := conn.Read(ctx)
		if err == nil {
			greeted(string(greeting))
			_, _, err = conn.Read(ctx)
		}
		return err
	}
	return new(reconnectingFleet).throughRestart(func() (session, func()) { return socket, func() {} }, func() error {
		node.end(syscall.SIGKILL)
		time.Sleep(restartDown)
		next, err := startServerAt(node.addr, argv(node.addr))
		if err == nil {
			node = next
		}
		return err
	})
}

// A greeter is the gRPC counterpart of admit_server.mjs. It works on one stream at a time.
type greeter struct {
	pb.UnimplementedTestServiceServer
	mu   sync.Mutex
	busy time.Duration
}

func (g *greeter) StreamingOutputCall(_ *pb.StreamingOutputCallRequest, stream pb.TestService_StreamingOutputCallServer) error {
	g.mu.Lock()
	began := time.Now()
	for time.Since(began) < connectCost { //nolint:revive // it is meant to spin
	}
	g.busy += time.Since(began)
	greeting := strconv.FormatInt(g.busy.Milliseconds(), 10)
	g.mu.Unlock()
	err := stream.Send(&pb.StreamingOutputCallResponse{Payload: &pb.Payload{Body: []byte(greeting)}})
	if err == nil {
		<-stream.Context().Done()
	}
	return err
}

func restartGRPC(guarded bool) (string, error) {
	var server *grpc.Server
	addr := "127.0.0.1:0"
	start := func() error {
		listener, err := net.Listen("tcp", addr)
		if err != nil {
			return err
		}
		addr, server = listener.Addr().String(), grpc.NewServer()
		if guarded {
			server = grpc.NewServer(admitgrpc.ServerOptions(admit.Auto())...)
		}
		pb.RegisterTestServiceServer(server, &greeter{})
		go func(s *grpc.Server) { _ = s.Serve(listener) }(server) // a failure shows in the clients
		return nil
	}
	if err := start(); err != nil {
		return "", err
	}
	defer func() { server.Stop() }()
	target := addr
	return new(reconnectingFleet).throughRestart(func() (session, func()) { return newStreamSession(target, guarded) }, func() error {
		server.Stop()
		time.Sleep(restartDown)
		return start()
	})
}

func newStreamSession(target string, guarded bool) (_ session, release func()) {
	options := []grpc.DialOption{grpc.WithTransportCredentials(insecure.NewCredentials())}
	if guarded {
		options = admitgrpc.DialOptions(options...)
	}
	conn, err := grpc.NewClient(target, options...)
	if err != nil {
		panic(err) // only wrong options cause one
	}
	return func(ctx context.Context, greeted func(string)) error {
		stream, err := pb.NewTestServiceClient(conn).StreamingOutputCall(ctx, &pb.StreamingOutputCallRequest{})
		if err != nil {
			return err
		}
		greeting, err := stream.Recv()
		if err == nil {
			greeted(string(greeting.GetPayload().GetBody()))
			_, err = stream.Recv()
		}
		return err
	}, func() { conn.Close() }
}
