// Incident plays one herd from its cause to its fix. A controller polls 500
// objects at a server on loopback, and stagger analyze reads the server's log.
// A second controller does the same with stagger.RequeueAfter.
//
// Run it in a clone with `go run ./examples/incident`. It takes about 20 seconds.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/stagger/stagger"
)

const (
	objects = 500
	period  = 4 * time.Second // a real controller's is minutes
	length  = 5 * period      // analyze needs a few cycles to tell a herd from chance
)

// A requeue returns the wait until an object's next visit.
type requeue func(object string) time.Duration

func onePeriod(string) time.Duration { return period }

func ownSlot(object string) time.Duration { return stagger.RequeueAfter(object, period) }

func main() {
	fmt.Printf("Two controllers each poll %d objects every %v, for %v.\n", objects, period, length)
	var before, after bytes.Buffer
	var both sync.WaitGroup
	both.Go(func() { play(onePeriod, &before) })
	both.Go(func() { play(ownSlot, &after) })
	both.Wait()

	show("RequeueAfter: period", &before)
	show("RequeueAfter: stagger.RequeueAfter(object, period)", &after)
}

// play runs a server and its controller.
func play(wait requeue, accessLog io.Writer) {
	server := httptest.NewServer(logging(accessLog))
	defer server.Close()
	client := &http.Client{Transport: &http.Transport{MaxConnsPerHost: 8, MaxIdleConnsPerHost: 8}}
	control(wait, func(object string) {
		response, err := client.Get(server.URL + object)
		if err != nil {
			log.Fatal(err)
		}
		response.Body.Close()
	})
}

// logging returns a server that does nothing but log.
func logging(accessLog io.Writer) http.HandlerFunc {
	logger := slog.New(slog.NewJSONHandler(accessLog, nil))
	return func(_ http.ResponseWriter, r *http.Request) {
		logger.Info("request", "remote_addr", r.RemoteAddr, "path", r.URL.Path)
	}
}

// control visits each object whenever its wait ends. It begins just after a
// controller's first pass, in which all objects are visited whatever the wait.
func control(wait requeue, visit func(object string)) {
	ctx, cancel := context.WithTimeout(context.Background(), length+period/2)
	defer cancel()
	var all sync.WaitGroup
	for i := range objects {
		object := fmt.Sprint("/databases/db-", i)
		all.Go(func() {
			for {
				select {
				case <-ctx.Done():
					return
				case <-time.After(wait(object)):
					visit(object)
				}
			}
		})
	}
	all.Wait()
}

// An analysis is the part of stagger analyze's JSON that is shown.
type analysis struct {
	Verdict string
	Peak    int `json:"peak_per_second"`
	Herds   []struct{ Cause, Evidence, Go string }
}

func analyze(accessLog io.Reader) (analysis, error) {
	cmd := exec.Command("go", "run", "github.com/stagger/stagger/cmd/stagger", "analyze", "-", "--json")
	cmd.Stdin, cmd.Stderr = accessLog, os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return analysis{}, fmt.Errorf("stagger analyze: %w", err)
	}
	var a analysis
	err = json.Unmarshal(out, &a)
	return a, err
}

func show(title string, accessLog io.Reader) {
	a, err := analyze(accessLog)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("\nWith %s, the peak is %d a second. stagger analyze says:\n  %s\n", title, a.Peak, a.Verdict)
	for _, herd := range a.Herds {
		fmt.Printf("  %s\n  Fix: %s\n", herd.Evidence, herd.Go)
	}
}
