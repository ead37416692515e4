package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stagger/stagger/cmd/stagger/internal/herd"
	"github.com/stagger/stagger/cmd/stagger/internal/herd/herdtest"
)

func measureAnalyze(b *bench) error {
	timed := errors.Join(measureLogSpeed(b), measureSeriesSpeed(b))
	// The real fleets mostly sleep, so they share their time with the rates.
	var others errgroup.Group
	others.Go(func() error { return measureRealFleet(b, "in-step.csv", "--window", "0") })
	others.Go(func() error { return measureRealFleet(b, "spread.csv") })
	measureRates()
	return errors.Join(timed, others.Wait())
}

func measureRates() {
	hasPeriod := func(a herd.Analysis, period float64) bool {
		return len(a.Herds) > 0 && math.Abs(a.Herds[0].Period.Seconds()/period-1) <= 0.01
	}
	countSeeds("herds found in generated logs, period within 1 %", 400, func(seed uint64) bool {
		traffic, timer := herdtest.WithHerd(seed, 5000)
		return hasPeriod(herd.AnalyzeLog(traffic.Log(), "poll"), timer.Period)
	})
	countSeeds("false alarms in generated logs with no herd", 1400, func(seed uint64) bool {
		traffic, _ := herdtest.WithoutHerd(seed, 5000)
		return len(herd.AnalyzeLog(traffic.Log(), "poll").Herds) > 0
	})
	countSeeds("herds found in drawn series, period within 1 %", 1000, func(seed uint64) bool {
		set, period := herdtest.SeriesWithHerd(seed)
		return hasPeriod(herd.AnalyzeSeries(set), period)
	})
	countSeeds("false alarms in drawn series with no herd", 1000, func(seed uint64) bool {
		return len(herd.AnalyzeSeries(herdtest.SeriesWithoutHerd(seed)).Herds) > 0
	})
	countSeeds("herds found in scraped series, period within 1 %", 1000, func(seed uint64) bool {
		service := newScraped(seed)
		period := service.addHerd()
		return hasPeriod(herd.AnalyzeSeries(service.query()), period)
	})
	countSeeds("false alarms in scraped series with no herd", 1000, func(seed uint64) bool {
		service := newScraped(seed)
		service.addIncidents()
		return len(herd.AnalyzeSeries(service.query()).Herds) > 0
	})
}

// countSeeds prints for how many seeds something holds. They are not those of the tests.
func countSeeds(what string, seeds uint64, holds func(seed uint64) bool) {
	const firstSeed = 7_000_000
	var (
		count   atomic.Int64
		workers sync.WaitGroup
	)
	cores := uint64(runtime.GOMAXPROCS(0))
	for core := range cores {
		workers.Go(func() {
			for seed := core; seed < seeds; seed += cores {
				if holds(firstSeed + seed) {
					count.Add(1)
				}
			}
		})
	}
	workers.Wait()
	row(what, fmt.Sprintf("%d of %d", count.Load(), seeds))
}

// measureRealFleet analyzes what `stagger run` processes write about themselves.
func measureRealFleet(b *bench, file string, flags ...string) error {
	const members, period, cycles = 30, 3 * time.Second, 7
	log := filepath.Join(b.dir, file)
	if err := os.WriteFile(log, []byte("time,client\n"), 0o600); err != nil {
		return err
	}
	args := append([]string{"run", "--every", period.String(), "--job", strings.TrimSuffix(file, ".csv")}, flags...)
	if err := runLoggingMembers(b, members, cycles*period, args, log); err != nil {
		return err
	}
	out, err := exec.Command(b.stagger, "analyze", log, "--json").Output()
	if err != nil {
		return err
	}
	verdict, err := verdictOf(out)
	if err != nil {
		return err
	}
	row(fmt.Sprintf("%d processes of `stagger %s`", members, strings.Join(args, " ")), verdict)
	return nil
}

func runLoggingMembers(b *bench, members int, length time.Duration, args []string, log string) error {
	for i := range members {
		member := exec.Command(b.stagger, append(args, "--", "sh", "-c", `echo "$(date +%s.%N),$STAGGER_ID" >> "$0"`, log)...)
		member.Env = append(os.Environ(), "STAGGER_ID=web-"+strconv.Itoa(i))
		if err := member.Start(); err != nil {
			return err
		}
		defer func() {
			_ = member.Process.Signal(os.Interrupt)
			_ = member.Wait() // its status is that of the signal
		}()
	}
	time.Sleep(length)
	return nil
}

func verdictOf(analysis []byte) (string, error) {
	var a struct {
		Peak  int `json:"peak_per_second"`
		Herds []struct {
			Period  float64 `json:"period_seconds"`
			Clients int     `json:"clients"`
		} `json:"herds"`
	}
	if err := json.Unmarshal(analysis, &a); err != nil {
		return "", err
	}
	parts := []string{fmt.Sprintf("peak %d/s, herds: %d", a.Peak, len(a.Herds))}
	for _, h := range a.Herds {
		parts = append(parts, fmt.Sprintf("(%d clients every %g s)", h.Clients, h.Period))
	}
	return strings.Join(parts, " "), nil
}

func measureLogSpeed(b *bench) error {
	log := filepath.Join(b.dir, "access.log")
	defer os.Remove(log)
	peakMB := map[int]float64{}
	for _, lines := range []int{1e6, 1e7} {
		if err := writeCombinedLog(log, lines); err != nil {
			return err
		}
		runs := max(7e6/lines, 1)
		ours, err := b.timeCommand(runs, b.stagger, "analyze", log, "--json")
		if err != nil {
			return err
		}
		verdict, err := verdictOf(ours.stdout)
		if err != nil {
			return err
		}
		awk, err := b.timeCommand(runs, "mawk", "{n[$4]++} END {for (s in n) if (n[s] > peak) peak = n[s]; print peak}", log)
		if err != nil {
			return err
		}
		peers := []string{fmt.Sprintf("mawk, the peak alone: %s, %.2f× as long", awk, awk.wall.Seconds()/ours.wall.Seconds())}
		if lines == 1e6 {
			goaccess, err := b.timeCommand(1, "goaccess", log, "--log-format=COMBINED", "--no-progress", "-o", filepath.Join(b.dir, "goaccess.json"))
			if err != nil {
				return err
			}
			peers = append(peers, fmt.Sprintf("GoAccess: %s, %.0f× as long", goaccess, goaccess.wall.Seconds()/ours.wall.Seconds()))
		}
		row(fmt.Sprintf("%d Combined lines: %s", lines, verdict), fmt.Sprintf("%s, %.0f B a request", ours, ours.peakMB*(1<<20)/float64(lines)), peers...)
		peakMB[lines] = ours.peakMB
	}
	row("memory for each request after the first million", fmt.Sprintf("%.1f B", (peakMB[1e7]-peakMB[1e6])*(1<<20)/9e6))
	return nil
}

// writeCombinedLog writes 2,000 clients in step every five minutes, among 15
// requests a second from 50,000 others.
func writeCombinedLog(name string, lines int) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	out, random := bufio.NewWriterSize(file, 1<<20), rand.New(rand.NewPCG(1, 1))
	for second := int64(1_750_000_000); lines > 0; second++ {
		stamp := time.Unix(second, 0).UTC().Format("02/Jan/2006:15:04:05 -0700")
		request := func(client int, path string) {
			if lines--; lines >= 0 {
				fmt.Fprintf(out, "10.%d.%d.%d - - [%s] \"GET %s HTTP/1.1\" 200 512 \"https://example.com/\" "+
					"\"Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/120.0 Safari/537.36\"\n",
					client>>16, client>>8&255, client&255, stamp, path)
			}
		}
		for range 10 + random.IntN(11) {
			request(1<<16+random.IntN(50_000), "/page/"+strconv.Itoa(random.IntN(5000)))
		}
		if second%300 == 0 {
			for _, client := range random.Perm(2000) {
				request(client, "/api/config")
			}
		}
	}
	// Without Sync, the kernel would still be writing while the clock runs.
	return errors.Join(out.Flush(), file.Sync(), file.Close())
}
