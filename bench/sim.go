package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
)

func measureSim(b *bench) error {
	peer, err := b.peerFirings()
	if err != nil {
		return err
	}
	const runsADay = 288
	for _, c := range []struct {
		machines int
		strategy string
	}{
		{1e6, "walk:10s"}, {1e6, "add:30s"}, {1e6, "none"}, {1e6, "once:60s"}, {1e6, "hash"}, {1e6, "stagger"}, {1e6, "balanced"}, {1e7, "walk:10s"},
	} {
		cost, err := b.timeCommand(3, b.stagger, "sim", "--json", "--duration", "1d", "--machines", strconv.Itoa(c.machines), "--strategy", c.strategy)
		if err != nil {
			return err
		}
		rate := float64(c.machines) * runsADay / cost.wall.Seconds()
		row(fmt.Sprintf("%d million machines for a day, %s", c.machines/1e6, c.strategy),
			fmt.Sprintf("%v, %.0f million runs a second", cost, rate/1e6),
			fmt.Sprintf("Python %.1f million: %.0f×", peer/1e6, rate/peer))
	}
	for what, flags := range map[string][]string{
		"`sim`":                       nil,
		"`sim` with a PNG and a page": {"--plot", filepath.Join(b.dir, "a.png"), "--report", filepath.Join(b.dir, "a.html")},
	} {
		cost, err := b.timeCommand(5, append([]string{b.stagger, "sim"}, flags...)...)
		if err != nil {
			return err
		}
		row(what, cost.String())
	}
	return nil
}

// peerFirings returns the runs a second of a script that simulates walk:10s.
// SIM_PEER may name another program with the arguments and output of walk.py.
func (b *bench) peerFirings() (float64, error) {
	argv := []string{"/usr/bin/python3", "walk.py"}
	if program := os.Getenv("SIM_PEER"); program != "" {
		argv = []string{program}
	}
	cost, err := b.timeCommand(3, append(argv, "20000", "1440", "10")...)
	if err != nil {
		return 0, err
	}
	var result struct {
		Rate float64 `json:"firings_per_second"`
	}
	err = json.Unmarshal(cost.stdout, &result)
	return result.Rate, err
}
