// Herd starts 200 timers together, has each call a server on loopback, and
// prints the server's arrivals per second: first with time.NewTicker, then
// with stagger.NewTicker. It takes about 20 seconds.
package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stagger/stagger"
)

const (
	members = 200
	period  = 10 * time.Second
)

func main() {
	watch("time.NewTicker", func(string) (<-chan time.Time, func()) {
		t := time.NewTicker(period)
		return t.C, t.Stop
	})
	watch("stagger.NewTicker", func(id string) (<-chan time.Time, func()) {
		t := stagger.NewTicker(period, stagger.WithID(id, "poll"))
		return t.C, t.Stop
	})
}

// watch runs the fleet for a period and one second.
func watch(title string, newTicker func(id string) (ticks <-chan time.Time, stop func())) {
	var arrivals atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { arrivals.Add(1) }))
	defer server.Close()

	var fleet sync.WaitGroup
	defer fleet.Wait()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()

	// Counting on the half second keeps a herd in one line.
	seconds := time.NewTicker(time.Second)
	defer seconds.Stop()
	time.Sleep(time.Second / 2)
	for i := range members {
		ticks, stop := newTicker(fmt.Sprint("web-", i))
		fleet.Go(func() {
			defer stop()
			poll(ctx, ticks, server.URL)
		})
	}

	fmt.Printf("%d timers of %v with %s\n", members, period, title)
	var peak int64
	for second := range int(period/time.Second) + 1 {
		<-seconds.C
		n := arrivals.Swap(0)
		peak = max(peak, n)
		fmt.Printf("%4ds %4d %s\n", second, n, strings.Repeat("█", int(n+2)/3))
	}
	fmt.Printf("peak %d a second\n\n", peak)
}

func poll(ctx context.Context, ticks <-chan time.Time, url string) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		response, err := http.Get(url)
		if err != nil {
			log.Print(err)
			continue
		}
		response.Body.Close()
	}
}
