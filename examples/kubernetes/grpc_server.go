package kubernetes

import (
	"strconv"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/stagger/stagger/admit"
)

// AdmitStreams opens streams at the limiter's rate, and tells the other clients
// when to come back. Pass it to grpc.NewServer.
func AdmitStreams(limiter *admit.Limiter) grpc.ServerOption {
	return grpc.ChainStreamInterceptor(func(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, next grpc.StreamHandler) error {
		wait := limiter.Book(time.Now())
		if wait == 0 {
			return next(server, stream)
		}
		stream.SetTrailer(metadata.Pairs("grpc-retry-pushback-ms", strconv.FormatInt(wait.Milliseconds(), 10)))
		return status.Error(codes.Unavailable, "the server is busy")
	})
}
