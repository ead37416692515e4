package main

import (
	"fmt"
	"math"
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

	"github.com/stagger/stagger/cmd/stagger/internal/cause"
	"github.com/stagger/stagger/cmd/stagger/internal/finding"
	"github.com/stagger/stagger/cmd/stagger/internal/finding/findingtest"
)

func measureAccuracy(b *bench) error {
	// The real fleets mostly sleep, so they share their time with the rates.
	var others errgroup.Group
	others.Go(func() error { return measureRealFleet(b, "in-step.csv", "--window", "0") })
	others.Go(func() error { return measureRealFleet(b, "spread.csv") })
	measureRates()
	return others.Wait()
}

func measureRates() {
	hasPeriod := func(a finding.Result, period float64) bool {
		return len(a.Herds) > 0 && math.Abs(a.Herds[0].Period.Seconds()/period-1) <= 0.01
	}
	countSeeds("herds found in generated logs, period within 1 %", 400, func(seed uint64) bool {
		traffic, timer := findingtest.WithHerd(seed, 5000)
		return hasPeriod(finding.InLog(traffic.Log(), "poll"), timer.Period)
	})
	countSeeds("false alarms in generated logs with no herd", 1400, func(seed uint64) bool {
		traffic, _ := findingtest.WithoutHerd(seed, 5000)
		return findingtest.FalseAlarm(finding.InLog(traffic.Log(), "poll"))
	})
	for _, drawn := range findingtest.Causes {
		var wrong atomic.Int64
		countSeeds("logs whose cause is named right: "+drawn, 200, func(seed uint64) bool {
			named := cause.Diagnose(finding.InLog(findingtest.WithCause(seed, drawn, 5000).Log(), "poll")).Leading()
			if string(named) != drawn && named != cause.Unknown && named != "" {
				wrong.Add(1)
			}
			return string(named) == drawn
		})
		row("  of the others, given a wrong cause", strconv.FormatInt(wrong.Load(), 10))
	}
	countSeeds("herds found in drawn series, period within 1 %", 1000, func(seed uint64) bool {
		set, period := findingtest.SeriesWithHerd(seed)
		return hasPeriod(finding.InSeries(set), period)
	})
	countSeeds("false alarms in drawn series with no herd", 1000, func(seed uint64) bool {
		return len(finding.InSeries(findingtest.SeriesWithoutHerd(seed)).Herds) > 0
	})
	countSeeds("herds found in scraped series, period within 1 %", 1000, func(seed uint64) bool {
		service := newScraped(seed)
		period := service.addHerd()
		return hasPeriod(finding.InSeries(service.query()), period)
	})
	countSeeds("false alarms in scraped series with no herd", 1000, func(seed uint64) bool {
		service := newScraped(seed)
		service.addIncidents()
		return len(finding.InSeries(service.query()).Herds) > 0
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
