package kubernetes

import (
	"context"
	"errors"
	"net"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/test/bufconn"

	"github.com/stagger/stagger/admit"
)

func newClient(t *testing.T, dial func(context.Context) (net.Conn, error), opts ...grpc.DialOption) *grpc.ClientConn {
	t.Helper()
	conn, err := grpc.NewClient("passthrough:///pod.test", append(opts,
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return dial(ctx) }))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

func TestClientsRedialApart(t *testing.T) {
	peakWith := func(options func() []grpc.DialOption) (peak int) {
		synctest.Test(t, func(t *testing.T) {
			dials := newMeter()
			for range 200 {
				newClient(t, func(context.Context) (net.Conn, error) {
					dials.note()
					return nil, errors.New("connection refused")
				}, options()...).Connect()
			}
			time.Sleep(time.Minute)
			_, peak = dials.read(1, 60)
		})
		return peak
	}
	if plain, spread := peakWith(func() []grpc.DialOption { return nil }), peakWith(ClientOptions); plain != 200 || spread > 70 {
		t.Errorf("redials peak at %d by default, and at %d with the options", plain, spread)
	}
}

func TestStreamsOpenAtTheServersRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		opened, listener := newMeter(), bufconn.Listen(1<<12)
		server := grpc.NewServer(AdmitStreams(admit.New(5)))
		healthpb.RegisterHealthServer(server, health.NewServer())
		go func() { _ = server.Serve(listener) }()
		defer server.Stop()

		var clients sync.WaitGroup
		for range 200 {
			client := healthpb.NewHealthClient(newClient(t, listener.DialContext, ClientOptions()...))
			clients.Go(func() {
				stream, err := client.Watch(t.Context(), &healthpb.HealthCheckRequest{})
				if err == nil {
					_, err = stream.Recv()
				}
				if err != nil {
					t.Error(err)
				}
				opened.note()
			})
		}
		clients.Wait()
		if total, peak := opened.read(0, 40); total != 200 || peak != 5 {
			t.Errorf("%d streams within 40 s, with a peak of %d", total, peak)
		}
	})
}
