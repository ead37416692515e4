package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/server/config"
	"github.com/stagger/stagger/internal/fake"
	"github.com/stagger/stagger/proxy"
)

var boardHours = flag.Float64("board-hours", 0, "how long TestBoardFigures runs its fleet, from 06:00")

const (
	boardDisplays = 50_000
	boardStops    = 2000
	boardPeriod   = 3 * time.Minute
	boardOutage   = 10 * time.Minute
	// peerTTL is how long the nginx that stagger is compared with keeps a board.
	peerTTL = time.Minute
)

// TestBoardFigures prints the rows of the boards section. It runs the proxy with
// examples/rmv.yaml on virtual time, from a cold start, with an outage halfway.
func TestBoardFigures(t *testing.T) {
	if *boardHours == 0 {
		t.Skip("it takes minutes, or less with -share; run the bench's boards section")
	}
	t.Setenv("RMV_ACCESS_ID", rmvKey)
	file, err := config.Load("../examples/rmv.yaml", func(c *config.Config) { c.Store = "memory" })
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		start, length := time.Date(2000, time.June, 10, 6, 0, 0, 0, fake.Berlin), time.Duration(*boardHours*float64(time.Hour))
		time.Sleep(time.Until(start))
		f := &boardFleet{api: fake.RMV{Key: rmvKey, Lean: true}, outage: start.Add(length / 2), peerCopies: map[string]time.Time{}}
		f.upstream = fake.Record(fake.Slow(100*time.Millisecond, f.api))
		p, err := proxy.New(fleetSettings(file, f))
		if err != nil {
			t.Fatal(err)
		}
		defer p.Close()

		random := rand.New(rand.NewPCG(1, 2))
		displays, stops := int(boardDisplays**fleetShare), int(boardStops**fleetShare)
		var awake sync.WaitGroup
		for i := range displays {
			stop, walk := strconv.Itoa(3000000+i%stops), time.Duration(random.IntN(16))*time.Minute
			first := time.Duration(random.Int64N(int64(boardPeriod)))
			awake.Go(func() {
				for time.Sleep(first); time.Since(start) < length; {
					time.Sleep(f.ask(p, strconv.Itoa(i), fake.Board(stop, time.Now().Add(walk))))
				}
			})
		}
		awake.Wait()
		f.print(displays, stops)
	})
}

// A boardFleet is the upstream of some displays, and what they have been given.
type boardFleet struct {
	api      fake.RMV
	upstream *fake.Recorder
	outage   time.Time // its start

	mu            sync.Mutex
	usual, during struct{ asked, answered int }
	wrong         int
	// nginx keys its cache by the whole URL. These are the times of its copies, and
	// the calls that it would have made outside the outage.
	peerCopies map[string]time.Time
	peerCalls  int
}

func (f *boardFleet) down(at time.Time) bool {
	return !at.Before(f.outage) && at.Sub(f.outage) < boardOutage
}

func (f *boardFleet) RoundTrip(r *http.Request) (*http.Response, error) {
	if f.down(time.Now()) {
		return nil, &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
	}
	return fake.Transport(f.upstream).RoundTrip(r)
}

// ask makes one display's request, and returns how long it is told to sleep.
func (f *boardFleet) ask(p *proxy.Proxy, id, target string) time.Duration {
	asked := time.Now()
	w := httptest.NewRecorder()
	r, _ := http.NewRequest(http.MethodGet, target, http.NoBody) // fake.Board makes valid URLs
	r.Header.Set("Stagger-Device", id)
	p.ServeHTTP(w, r)
	right := w.Code != http.StatusOK || f.isRight(r, w.Body.Bytes())

	f.mu.Lock()
	defer f.mu.Unlock()
	count := &f.usual
	if f.down(asked) {
		count = &f.during
	} else if asked.Sub(f.peerCopies[target]) >= peerTTL {
		f.peerCopies[target] = asked
		f.peerCalls++
	}
	if count.asked++; w.Code == http.StatusOK {
		count.answered++
	}
	if !right {
		f.wrong++
	}
	sleep, _ := time.ParseDuration(w.Header().Get("Stagger-Sleep") + "s")
	return max(sleep, time.Second)
}

type shownRow struct{ Direction, Time, RtTime string }

// isRight reports whether a board has the rows that the upstream would have given
// this request at the time of the copy.
func (f *boardFleet) isRight(r *http.Request, body []byte) bool {
	var board struct {
		Departure []shownRow
		PlanRtTs  time.Time
	}
	if json.Unmarshal(body, &board) != nil {
		return false
	}
	return slices.EqualFunc(board.Departure, f.api.Departures(r.URL.Query(), board.PlanRtTs), func(got shownRow, d fake.Departure) bool {
		want := shownRow{Direction: d.Direction, Time: d.Planned.Format(time.TimeOnly)}
		if !d.Real.Equal(d.Planned) {
			want.RtTime = d.Real.Format(time.TimeOnly)
		}
		return got == want
	})
}

func (f *boardFleet) print(displays, stops int) {
	percent := func(part, whole int) float64 { return 100 * float64(part) / float64(whole) }
	row(fmt.Sprintf("%d displays at %d stops, %d requests: answered outside the outage, and in it", displays, stops, f.usual.asked+f.during.asked),
		fmt.Sprintf("%.3f %%, %.3f %%", percent(f.usual.answered, f.usual.asked), percent(f.during.answered, f.during.asked)))
	row("Boards that differ from the upstream's own for that display", strconv.Itoa(f.wrong))
	calls := len(f.upstream.Calls())
	row("Calls to the upstream", fmt.Sprintf("%d (%.3f×)", calls, float64(calls)/float64(f.peerCalls)),
		fmt.Sprintf("a cache of 60 s by URL, as nginx's, %d", f.peerCalls))
}
