package kubernetes

import (
	"context"
	"net/http"
	"time"

	"github.com/stagger/stagger/refresh"
)

// LoadFlags fetches within 30 s of the start, and then every five minutes.
// Serve ready as the readiness probe.
func LoadFlags(ctx context.Context, pod string, fetch func(context.Context) ([]byte, error)) (flags *refresh.Value[[]byte], ready http.HandlerFunc) {
	flags = refresh.New(ctx, func(ctx context.Context) ([]byte, time.Time, error) {
		body, err := fetch(ctx)
		return body, time.Time{}, err // no expiry
	}, refresh.WithID(pod, "flags"), refresh.FirstWithin(30*time.Second), refresh.WithPeriod(5*time.Minute))

	return flags, func(w http.ResponseWriter, _ *http.Request) {
		if !flags.Status().Valid {
			http.Error(w, "the flags are not loaded yet", http.StatusServiceUnavailable)
		}
	}
}
