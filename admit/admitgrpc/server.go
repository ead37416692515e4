// Package admitgrpc puts package admit in front of a gRPC server, and has clients
// come back when they are told. It takes one line on each side:
//
//	server := grpc.NewServer(admitgrpc.ServerOptions(admit.Auto())...)
//	conn, err := grpc.NewClient(target, admitgrpc.DialOptions(credentials)...)
//
// A refused call ends with the code Unavailable, and its wait in gRPC's own pushback
// trailer. So a client in another language obeys it too, if it has a retry policy.
package admitgrpc

import (
	"context"
	"strconv"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/stagger/stagger/admit"
)

// The trailers of a refusal.
const (
	pushbackKey  = "grpc-retry-pushback-ms"
	unhandledKey = "stagger-unhandled" // the handler never saw the call
)

var errRefused = status.Error(codes.Unavailable, "the server is busy")

// healthCheck is never refused, or a probe would restart a server for being busy.
const healthCheck = "/grpc.health.v1.Health/Check"

// ServerOptions returns both interceptors as options for [grpc.NewServer], followed by more.
func ServerOptions(l *admit.Limiter, more ...grpc.ServerOption) []grpc.ServerOption {
	return append([]grpc.ServerOption{
		grpc.ChainUnaryInterceptor(UnaryServerInterceptor(l)),
		grpc.ChainStreamInterceptor(StreamServerInterceptor(l)),
	}, more...)
}

// UnaryServerInterceptor passes on the calls that the server can take, and health
// checks. It books the rest.
func UnaryServerInterceptor(l *admit.Limiter) grpc.UnaryServerInterceptor {
	return func(ctx context.Context, req any, info *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
		if info.FullMethod == healthCheck {
			return next(ctx, req)
		}
		work, err := begin(ctx, l)
		if err != nil {
			return nil, err
		}
		defer work.Fail() // counts only after a panic
		resp, err := next(ctx, req)
		end(work, err)
		return resp, err
	}
}

// StreamServerInterceptor opens the streams that the server can take, and books the rest.
//
// A stream's work lasts until its handler sends a header or a message, or asks for a
// second message. A handler that may have nothing to say for a while should call
// SendHeader when it has set the stream up.
func StreamServerInterceptor(l *admit.Limiter) grpc.StreamServerInterceptor {
	return func(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, next grpc.StreamHandler) error {
		work, err := begin(stream.Context(), l)
		if err != nil {
			return err
		}
		defer work.Fail() // counts only after a panic
		err = next(server, &serverStream{ServerStream: stream, work: work})
		end(work, err)
		return err
	}
}

func begin(ctx context.Context, l *admit.Limiter) (*admit.Work, error) {
	work, wait := l.Begin(ctx)
	switch {
	case work != nil:
		return work, nil
	case wait == 0:
		return nil, status.FromContextError(ctx.Err()).Err()
	}
	millis := strconv.FormatInt((wait-1).Milliseconds()+1, 10)
	_ = grpc.SetTrailer(ctx, metadata.Pairs(pushbackKey, millis, unhandledKey, "1")) // it fails only if the call has ended
	return nil, errRefused
}

func end(work *admit.Work, err error) {
	if code := status.Code(err); code == codes.Unavailable || code == codes.DeadlineExceeded {
		work.Fail()
	} else {
		work.Done()
	}
}

// A serverStream ends its work when it has been set up.
type serverStream struct {
	grpc.ServerStream
	work     *admit.Work
	received bool
}

func (s *serverStream) SendHeader(header metadata.MD) error {
	s.work.Done()
	return s.ServerStream.SendHeader(header)
}

func (s *serverStream) SendMsg(message any) error {
	s.work.Done()
	return s.ServerStream.SendMsg(message)
}

func (s *serverStream) RecvMsg(message any) error {
	if s.received {
		s.work.Done()
	}
	s.received = true
	return s.ServerStream.RecvMsg(message)
}
