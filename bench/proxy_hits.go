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

// hitCost loads a server for a second, and returns its CPU time per request in
// microseconds.
func hitCost(s *server, target string, headers ...string) (float64, error) {
	args := []string{"-t1", "-c32", "-d1s", "http://" + s.addr + target}
	for _, header := range headers {
		args = append(args, "-H", header)
	}
	before := s.cpu()
	out, err := exec.Command("wrk", args...).CombinedOutput()
	count := regexp.MustCompile(`(\d+) requests in`).FindSubmatch(out)
	if err != nil || count == nil || bytes.Contains(out, []byte("Non-2xx")) {
		return 0, fmt.Errorf("wrk failed: %s", out)
	}
	requests, err := strconv.ParseFloat(string(count[1]), 64)
	return float64((s.cpu() - before).Microseconds()) / requests, err
}

// hitCosts takes the servers in turn several times, so that they meet the same
// noise, and returns the median cost of each.
func hitCosts(servers []*server, target string, headers ...string) ([]float64, error) {
	const rounds = 9
	costs := make([][rounds]float64, len(servers))
	for round := range rounds {
		for i, s := range servers {
			getOnce(s.addr, target)
			var err error
			if costs[i][round], err = hitCost(s, target, headers...); err != nil {
				return nil, err
			}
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

func startBare(program string, size int) (*server, error) {
	return startServer(func(addr string) []string { return []string{program, addr, strconv.Itoa(size)} })
}

func (b *bench) measureHitsOfSize(bare string, size int) error {
	o := startOrigin(document(size, "max-age=3600"))
	defer o.Close()
	var servers []*server
	for _, start := range []func(string) (*server, error){
		func(origin string) (*server, error) { return startProxy(b.stagger, origin) },
		func(string) (*server, error) { return startBare(bare, size) },
		b.startVarnish, b.startNginx,
	} {
		s, err := start(o.addr)
		if err != nil {
			return err
		}
		defer s.stop()
		servers = append(servers, s)
	}
	for _, connection := range []string{"keep-alive", "close"} {
		c, err := hitCosts(servers, keyPath(0), "Connection: "+connection)
		if err != nil {
			return err
		}
		row(fmt.Sprintf("CPU per hit, %g KB, Connection: %s", float64(size)/1000, connection), fmt.Sprintf("%.1f µs", c[0]),
			fmt.Sprintf("bare net/http %.1f (%+.0f %%)", c[1], 100*(c[0]/c[1]-1)), fmt.Sprintf("Varnish %.1f", c[2]), fmt.Sprintf("nginx %.1f", c[3]))
	}
	return nil
}

// measureDeviceHits gives the figure that a fleet's proxy is sized by.
func (b *bench) measureDeviceHits(bare string) error {
	o := startOrigin(document(smallAnswer, ""))
	defer o.Close()
	ours, err := startProxy(b.stagger, o.addr, "--ttl", "15m", "--round", "latitude=0.02,longitude=0.02", "--wake-period", "5m")
	if err != nil {
		return err
	}
	defer ours.stop()
	theirs, err := startBare(bare, smallAnswer)
	if err != nil {
		return err
	}
	defer theirs.stop()
	c, err := hitCosts([]*server{ours, theirs}, fake.Forecast(50.110924, 8.682127), "Connection: close", "Stagger-Device: 24:6f:28:aa:bb:cc")
	if err != nil {
		return err
	}
	row("CPU per wake: a new connection, rounding and a wake slot", fmt.Sprintf("%.1f µs", c[0]), fmt.Sprintf("bare net/http %.1f", c[1]))
	return nil
}
