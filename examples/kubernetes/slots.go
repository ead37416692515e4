package kubernetes

import (
	"context"
	"math/rand/v2"
	"net/http"
	"time"
)

// Poll fetches url through stagger proxy, each time in the slot that the proxy
// gives this pod, until ctx ends.
func Poll(ctx context.Context, client *http.Client, url, pod string, use func(*http.Response)) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	req.Header.Set("Stagger-Device", pod)
	for {
		next := time.After(150*time.Second + rand.N(5*time.Minute)) // if the proxy does not answer
		if resp, err := client.Do(req); err == nil {
			if sleep, err := time.ParseDuration(resp.Header.Get("Stagger-Sleep") + "s"); err == nil {
				next = time.After(sleep)
			}
			use(resp)
			resp.Body.Close()
		}
		select {
		case <-next:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
