package kubernetes

import (
	"math/rand/v2"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
)

// ClientOptions spread a client's reconnects, and have it obey pushback. Pass
// them to grpc.NewClient.
func ClientOptions() []grpc.DialOption {
	return []grpc.DialOption{
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff: backoff.Config{
				BaseDelay:  time.Second + rand.N(10*time.Second), // gRPC adds no jitter to the first wait
				Multiplier: 1.6,
				Jitter:     0.5,
				MaxDelay:   time.Minute,
			},
			MinConnectTimeout: 20 * time.Second, // gRPC's default, which these parameters would replace with 0
		}),
		grpc.WithDefaultServiceConfig(`{"methodConfig": [{"name": [{}], "retryPolicy": {
			"maxAttempts": 5, "retryableStatusCodes": ["UNAVAILABLE"],
			"initialBackoff": "1s", "maxBackoff": "30s", "backoffMultiplier": 2}}]}`),
	}
}
