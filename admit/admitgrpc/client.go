package admitgrpc

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"strconv"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/stagger/stagger/retry"
)

// DialOptions returns options for [grpc.NewClient], followed by more. They spread the
// client's reconnects, and have it keep its bookings.
//
// A call with one request, whether its answer is one message or a stream, is made again
// at each moment that the server books, until its context ends. No other failure is
// repeated, so this is safe for every method. If the moment is past the call's deadline,
// or the client streams its requests, the call returns the refusal marked with
// [retry.Booked], and [retry.Keep] comes back on time.
func DialOptions(more ...grpc.DialOption) []grpc.DialOption {
	return append([]grpc.DialOption{
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff: backoff.Config{
				BaseDelay:  time.Second/2 + rand.N(3*time.Second), // gRPC adds no jitter to the first wait
				Multiplier: 1.6,
				Jitter:     0.5,
				MaxDelay:   30 * time.Second,
			},
			MinConnectTimeout: 20 * time.Second, // gRPC's default, which these parameters would replace with 0
		}),
		grpc.WithChainUnaryInterceptor(invoke),
		grpc.WithChainStreamInterceptor(openStream),
	}, more...)
}

func invoke(ctx context.Context, method string, req, reply any, conn *grpc.ClientConn, next grpc.UnaryInvoker, opts ...grpc.CallOption) error {
	for {
		var trailer metadata.MD
		err := next(ctx, method, req, reply, conn, append([]grpc.CallOption{grpc.Trailer(&trailer)}, opts...)...)
		if err == nil {
			return nil
		}
		if err := await(ctx, err, booking(trailer)); err != nil {
			return err
		}
	}
}

// booking returns the wait that a call's trailer has booked, or 0.
func booking(trailer metadata.MD) time.Duration {
	pushback := trailer.Get(pushbackKey)
	if len(pushback) != 1 || len(trailer.Get(unhandledKey)) == 0 {
		return 0
	}
	millis, err := strconv.ParseUint(pushback[0], 10, 32)
	if err != nil {
		return 0
	}
	return time.Duration(millis) * time.Millisecond
}

// await returns nil at the moment that a failed call is booked for, and otherwise the
// error with which the call ends.
func await(ctx context.Context, failure error, wait time.Duration) error {
	if deadline, ok := ctx.Deadline(); wait == 0 || ok && time.Until(deadline) <= wait {
		return retry.Booked(failure, wait)
	}
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return status.FromContextError(ctx.Err()).Err()
	}
}

func openStream(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, next grpc.Streamer, opts ...grpc.CallOption) (grpc.ClientStream, error) {
	open := func() (grpc.ClientStream, error) { return next(ctx, desc, conn, method, opts...) }
	stream, err := open()
	switch {
	case err != nil:
		return nil, err
	case desc.ClientStreams:
		return markingStream{stream}, nil
	}
	return &repeatingStream{ClientStream: stream, ctx: ctx, open: open}, nil
}

// A markingStream marks a refusal with its booking.
type markingStream struct{ grpc.ClientStream }

func (s markingStream) RecvMsg(message any) error {
	if err := s.ClientStream.RecvMsg(message); err != nil {
		return retry.Booked(err, booking(s.Trailer()))
	}
	return nil
}

// A repeatingStream has one request, which it sends again on a new stream after a refusal.
type repeatingStream struct {
	grpc.ClientStream
	ctx     context.Context
	open    func() (grpc.ClientStream, error)
	request any
}

func (s *repeatingStream) SendMsg(request any) error {
	s.request = request
	return s.ClientStream.SendMsg(request)
}

// Header waits, as RecvMsg does, for a stream that is not refused.
func (s *repeatingStream) Header() (metadata.MD, error) {
	for {
		// A stream that ended without a header has none, and its error is for RecvMsg.
		header, err := s.ClientStream.Header()
		if header != nil || err != nil || booking(s.Trailer()) == 0 || s.repeat(errRefused) != nil {
			return header, err
		}
	}
}

func (s *repeatingStream) RecvMsg(message any) error {
	for {
		err := s.ClientStream.RecvMsg(message)
		if err == nil {
			return nil
		}
		if err := s.repeat(err); err != nil {
			return err
		}
	}
}

// repeat replaces a stream that ended with failure, if that was a refusal.
func (s *repeatingStream) repeat(failure error) error {
	if err := await(s.ctx, failure, booking(s.Trailer())); err != nil {
		return err
	}
	stream, err := s.open()
	if err != nil {
		return err
	}
	s.ClientStream = stream
	if err := stream.SendMsg(s.request); err != nil && !errors.Is(err, io.EOF) { // RecvMsg tells why it ended
		return err
	}
	return stream.CloseSend()
}
