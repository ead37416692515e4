package admitgrpc_test

import (
	"context"
	"errors"
	"io"
	"net"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"

	"github.com/stagger/stagger/admit"
	"github.com/stagger/stagger/admit/admitgrpc"
	"github.com/stagger/stagger/internal/crowd"
	"github.com/stagger/stagger/internal/load"
	"github.com/stagger/stagger/retry"
)

// Package bufconn sets timers that are due already. If two threads do that at once
// in a synctest bubble, Go 1.26's race detector crashes.
func TestMain(m *testing.M) {
	runtime.GOMAXPROCS(1)
	m.Run()
}

// A service does some work for each call, and then keeps a stream open.
type service struct {
	pb.UnimplementedTestServiceServer
	work  func() error
	calls atomic.Int32
}

func (s *service) EmptyCall(context.Context, *pb.Empty) (*pb.Empty, error) {
	s.calls.Add(1)
	return &pb.Empty{}, s.work()
}

func (s *service) StreamingOutputCall(req *pb.StreamingOutputCallRequest, stream pb.TestService_StreamingOutputCallServer) error {
	_ = s.work()
	_ = stream.Send(&pb.StreamingOutputCallResponse{Payload: req.GetPayload()})
	<-stream.Context().Done()
	return nil
}

func (s *service) FullDuplexCall(stream pb.TestService_FullDuplexCallServer) error {
	_ = s.work()
	return stream.Send(&pb.StreamingOutputCallResponse{})
}

func dial(t *testing.T, connect func(context.Context) (net.Conn, error), opts ...grpc.DialOption) *grpc.ClientConn {
	t.Helper()
	conn, err := grpc.NewClient("passthrough:///pod.test", append(opts,
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return connect(ctx) }))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

func serve(t *testing.T, l *admit.Limiter, s *service, opts ...grpc.DialOption) *grpc.ClientConn {
	listener, server := bufconn.Listen(1<<16), grpc.NewServer(admitgrpc.ServerOptions(l)...)
	pb.RegisterTestServiceServer(server, s)
	healthpb.RegisterHealthServer(server, health.NewServer())
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return dial(t, listener.DialContext, opts...)
}

func watch(ctx context.Context, c pb.TestServiceClient, headerFirst bool) error {
	stream, err := c.StreamingOutputCall(ctx, &pb.StreamingOutputCallRequest{Payload: &pb.Payload{Body: []byte("mine")}})
	if err != nil {
		return err
	}
	if headerFirst {
		if header, _ := stream.Header(); header == nil {
			return errors.New("no header")
		}
	}
	answer, err := stream.Recv()
	if err == nil && string(answer.GetPayload().GetBody()) != "mine" {
		return errors.New("the request was lost")
	}
	return err
}

var kindsOfCall = map[string]func(context.Context, pb.TestServiceClient) error{
	"unary": func(ctx context.Context, c pb.TestServiceClient) error {
		_, err := c.EmptyCall(ctx, &pb.Empty{})
		return err
	},
	"stream":               func(ctx context.Context, c pb.TestServiceClient) error { return watch(ctx, c, false) },
	"stream, header first": func(ctx context.Context, c pb.TestServiceClient) error { return watch(ctx, c, true) },
	"both ways, with retry": func(ctx context.Context, c pb.TestServiceClient) error {
		return retry.Policy{Base: time.Hour, Attempts: 10}.Do(ctx, func(ctx context.Context) error {
			stream, err := c.FullDuplexCall(ctx)
			if err != nil {
				return err
			}
			if _, err = stream.Recv(); err != nil {
				return err
			}
			if _, err = stream.Recv(); err != io.EOF { //nolint:errorlint // callers compare it so
				return retry.Permanent(errors.New("the stream's end is not io.EOF"))
			}
			return nil
		})
	},
}

func TestHerdComesInAtTheServersPace(t *testing.T) {
	for name, call := range kindsOfCall {
		synctest.Test(t, func(t *testing.T) {
			cpu := crowd.Server{Work: crowd.Fixed(50 * time.Millisecond), Speed: crowd.Cores(1)}.Start(1)
			l, start := admit.Auto(), time.Now()
			client := pb.NewTestServiceClient(serve(t, l, &service{work: func() error {
				began := time.Now()
				if cpu.ServeHTTP(nil, nil); time.Since(began) > 3*time.Second {
					t.Errorf("%s: work took %v", name, time.Since(began))
				}
				return nil
			}}, admitgrpc.DialOptions()...))
			var clients sync.WaitGroup
			for range 300 {
				clients.Go(func() {
					if err := call(t.Context(), client); err != nil {
						t.Errorf("%s: %v", name, err)
					}
				})
			}
			clients.Wait()
			if s := l.Stats(); time.Since(start) > 20*time.Second || s.Admitted != 300 || s.Booked == 0 || s.InFlight != 0 {
				t.Errorf("%s: done in %v, where 15s is the least: %+v", name, time.Since(start), s)
			}
		})
	}
}

func TestOnlyARefusalIsRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &service{work: func() error { return status.Error(codes.Unavailable, "half done") }}
		client := pb.NewTestServiceClient(serve(t, admit.Auto(), s, admitgrpc.DialOptions()...))
		if _, err := client.EmptyCall(t.Context(), &pb.Empty{}); status.Code(err) != codes.Unavailable || s.calls.Load() != 1 {
			t.Errorf("%v after %d calls", err, s.calls.Load())
		}
	})
}

func TestBookingPastTheDeadlineIsReturnedAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn := serve(t, admit.New(0.1), &service{work: func() error { return nil }}, admitgrpc.DialOptions()...)
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		_ = kindsOfCall["unary"](ctx, pb.NewTestServiceClient(conn))
		err := kindsOfCall["unary"](ctx, pb.NewTestServiceClient(conn))
		if status.Code(err) != codes.Unavailable || retry.Asked(err) != 10*time.Second || ctx.Err() != nil {
			t.Errorf("%v, booked for %v", err, retry.Asked(err))
		}
		if _, err := healthpb.NewHealthClient(conn).Check(ctx, &healthpb.HealthCheckRequest{}); err != nil {
			t.Errorf("a health check: %v", err)
		}
	})
}

func TestPlainRetryPolicyObeysTheBooking(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		policy := grpc.WithDefaultServiceConfig(`{"methodConfig": [{"name": [{}], "retryPolicy": {"maxAttempts": 2,
			"retryableStatusCodes": ["UNAVAILABLE"], "initialBackoff": "1s", "maxBackoff": "1s", "backoffMultiplier": 1}}]}`)
		client, start := pb.NewTestServiceClient(serve(t, admit.New(0.1), &service{work: func() error { return nil }}, policy)), time.Now()
		err := errors.Join(kindsOfCall["unary"](t.Context(), client), kindsOfCall["unary"](t.Context(), client))
		if err != nil || time.Since(start) != 10*time.Second {
			t.Errorf("%v after %v", err, time.Since(start))
		}
	})
}

func TestClientsRedialApart(t *testing.T) {
	peakWith := func(options func(...grpc.DialOption) []grpc.DialOption) (peak int) {
		synctest.Test(t, func(t *testing.T) {
			var mu sync.Mutex
			dials, start := load.NewSeries(time.Hour), time.Now()
			for range 200 {
				dial(t, func(context.Context) (net.Conn, error) {
					mu.Lock()
					defer mu.Unlock()
					dials.Add(time.Since(start) * 10) // by the tenth of a second
					return nil, errors.New("connection refused")
				}, options()...).Connect()
			}
			time.Sleep(time.Minute)
			mu.Lock()
			defer mu.Unlock()
			peak, _ = dials[1:].Peak()
		})
		return peak
	}
	if plain, spread := peakWith(func(...grpc.DialOption) []grpc.DialOption { return nil }), peakWith(admitgrpc.DialOptions); plain != 200 || spread > 30 {
		t.Errorf("redials peak at %d by default, and at %d with the options", plain, spread)
	}
}
