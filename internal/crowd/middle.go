package crowd

import (
	"context"
	"net/http"
	"sync"
)

// HideTimeouts is a load balancer that does not tell next when a client has left.
func HideTimeouts(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(w, r.WithContext(context.WithoutCancel(r.Context())))
	})
}

// Proxy returns when its client leaves, while the server works on. That work is counted in work.
func Proxy(server http.Handler, work *sync.WaitGroup) http.Handler {
	return http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		ctx, finish := context.WithCancel(r.Context())
		work.Add(1)
		go func() {
			defer work.Done()
			defer finish()
			server.ServeHTTP(nil, nil)
		}()
		<-ctx.Done()
	})
}
