package main

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/stagger/stagger/internal/fake"
)

// A workload keeps a server busy for about a second, and returns how many requests
// it made.
type workload func(*server) (requests int, err error)

func wrk(target string, headers ...string) workload {
	return func(s *server) (int, error) {
		getOnce(s.addr, target) // so that all of wrk's are hits
		args := []string{"-t1", "-c32", "-d1s", "http://" + s.addr + target}
		for _, header := range headers {
			args = append(args, "-H", header)
		}
		out, err := exec.Command("wrk", args...).CombinedOutput()
		count := regexp.MustCompile(`(\d+) requests in`).FindSubmatch(out)
		if err != nil || count == nil || bytes.Contains(out, []byte("Non-2xx")) {
			return 0, fmt.Errorf("wrk failed: %s", out)
		}
		return strconv.Atoi(string(count[1]))
	}
}

// hitCosts takes the servers in turn several times, so that they meet the same
// noise, and returns the median CPU time of each per request, in microseconds.
func hitCosts(servers []*server, apply workload) ([]float64, error) {
	const rounds = 9
	costs := make([][rounds]float64, len(servers))
	for round := range rounds {
		for i, s := range servers {
			before := s.cpu()
			requests, err := apply(s)
			if err != nil {
				return nil, err
			}
			costs[i][round] = float64((s.cpu() - before).Microseconds()) / float64(requests)
		}
	}
	var medians []float64
	for _, c := range costs {
		slices.Sort(c[:])
		medians = append(medians, c[rounds/2])
	}
	return medians, nil
}

func measureHits(b *bench) error {
	bare := filepath.Join(b.dir, "bare")
	if out, err := exec.Command("go", "build", "-o", bare, "./bare").CombinedOutput(); err != nil {
		return fmt.Errorf("building the bare handler: %w\n%s", err, out)
	}
	for _, size := range []int{smallAnswer, largeAnswer} {
		if err := b.measureHitsOfSize(bare, size); err != nil {
			return err
		}
	}
	return b.measureDeviceHits(bare)
}

func bareStarter(program string, size int, more ...string) starter {
	return func(string) (*server, error) {
		return startServer(func(addr string) []string { return append([]string{program, addr, strconv.Itoa(size)}, more...) })
	}
}

func (b *bench) measureHitsOfSize(bare string, size int) error {
	o := startOrigin(document(size, "max-age=3600"))
	defer o.Close()
	servers, stop, err := startAll(o.addr, b.proxyStarter(), bareStarter(bare, size), bareStarter(bare, size, "as-cache"), b.startVarnish, b.startNginx)
	if err != nil {
		return err
	}
	defer stop()
	for _, connection := range []string{"keep-alive", "close"} {
		c, err := hitCosts(servers, wrk(keyPath(0), "Connection: "+connection))
		if err != nil {
			return err
		}
		row(fmt.Sprintf("CPU per hit, %g KB, Connection: %s", float64(size)/1000, connection), fmt.Sprintf("%.1f µs", c[0]),
			fmt.Sprintf("bare net/http %.1f (%+.0f %%)", c[1], 100*(c[0]/c[1]-1)),
			fmt.Sprintf("with timeouts and cache headers %.1f (%+.0f %%)", c[2], 100*(c[0]/c[2]-1)),
			fmt.Sprintf("Varnish %.1f", c[3]), fmt.Sprintf("nginx %.1f", c[4]))
	}
	return nil
}

// weatherFlags and weatherTarget are a weather display's route and request.
var (
	weatherFlags  = []string{"--ttl", "15m", "--round", "latitude=0.02,longitude=0.02", "--wake-period", "5m"}
	weatherTarget = fake.Forecast(50.110924, 8.682127)
)

const deviceHeader = "Stagger-Device: 24:6f:28:aa:bb:cc"

// measureDeviceHits gives the figure that a fleet's proxy is sized by.
func (b *bench) measureDeviceHits(bare string) error {
	o := startOrigin(document(smallAnswer, ""))
	defer o.Close()
	servers, stop, err := startAll(o.addr, b.proxyStarter(weatherFlags...), bareStarter(bare, smallAnswer))
	if err != nil {
		return err
	}
	defer stop()
	c, err := hitCosts(servers, wrk(weatherTarget, "Connection: close", deviceHeader))
	if err != nil {
		return err
	}
	row("CPU per wake: a new connection, rounding and a wake slot", fmt.Sprintf("%.1f µs", c[0]), fmt.Sprintf("bare net/http %.1f", c[1]))
	return nil
}
