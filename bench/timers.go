package main

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/go-co-op/gocron/v2"
	"github.com/robfig/cron/v3"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/stagger/stagger"
	"github.com/stagger/stagger/cmd/stagger/internal/offsets"
	"github.com/stagger/stagger/internal/load"
)

func measureTimers(*bench) error {
	measureRestartPeaks()
	measureCalls()
	measureDroppedTickers()
	return measureIdleJobs()
}

// measureRestartPeaks asks each library's own code for the times of 2,000
// machines that restart together with a period of five minutes.
func measureRestartPeaks() {
	const machines, period, trials = 2000, 5 * time.Minute, 101
	epoch := time.Unix(0, 0)
	medianPeak := func(first func(id, job string) time.Duration, gap func() time.Duration) string {
		peaks := make([]int, trials)
		for trial := range peaks {
			series := load.NewSeries(time.Hour)
			for m := range machines {
				for at := first("web-"+strconv.Itoa(m), "job-"+strconv.Itoa(trial)); at < time.Hour; at += gap() {
					series.Add(at)
				}
			}
			peaks[trial], _ = series.Peak()
		}
		slices.Sort(peaks)
		return fmt.Sprintf("%d (worst %d)", peaks[trials/2], peaks[trials-1])
	}
	exact := func() time.Duration { return period }
	jittered := func() time.Duration { return wait.Jitter(period, 1) }
	row("Peak a second, 2,000 machines, 300 s, median of 101 (floor 7)",
		medianPeak(func(id, job string) time.Duration { return stagger.PhaseOf(id, job).Offset(period) }, exact),
		"hash of the name "+medianPeak(func(id, job string) time.Duration { return offsets.HashPhase(id, job).Offset(period) }, exact),
		"k8s Jitter 1.0 after its first run "+medianPeak(func(_, _ string) time.Duration { return jittered() }, jittered),
		"robfig/cron "+medianPeak(func(_, _ string) time.Duration { return cron.Every(period).Next(epoch).Sub(epoch) }, exact))
}

func measureCalls() {
	call := func(f func()) string {
		return timeCall(func(b *testing.B) {
			for b.Loop() {
				f()
			}
		}).String()
	}
	now, every := time.Now(), cron.Every(time.Minute)
	schedule := stagger.Schedule{Period: time.Minute, Phase: stagger.Nth(1, 3)}
	row("PhaseOf a name / a MAC", call(func() { stagger.PhaseOf("app0017.eu1.example.com", "sync") })+" / "+call(func() { stagger.PhaseOf("24:6f:28:ab:cd:10", "sync") }))
	row("Schedule.Next", call(func() { now = schedule.Next(now) }), "robfig/cron "+call(func() { now = every.Next(now) }))
	row("HostID", call(func() { stagger.HostID() }))
	row("NewTicker and Stop", call(func() { stagger.NewTicker(time.Hour).Stop() }), "time.Ticker "+call(func() { time.NewTicker(time.Hour).Stop() }))
}

func measureDroppedTickers() {
	row("A ticker dropped without Stop", idleCost(func() { stagger.NewTicker(time.Hour) }), "time.Ticker "+idleCost(func() { time.NewTicker(time.Hour) }))
}

func measureIdleJobs() error {
	const period = 1000 * time.Hour
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	scheduler, err := gocron.NewScheduler()
	if err != nil {
		return err
	}
	scheduler.Start()
	robfig := cron.New()

	ours := idleCost(func() { stagger.Every(ctx, period, func(context.Context) {}) })
	k8s := idleCost(func() { go wait.JitterUntil(func() {}, period, 0.1, true, ctx.Done()) })
	gocronCost := idleCost(func() {
		if _, failed := scheduler.NewJob(gocron.DurationJob(period), gocron.NewTask(func() {})); failed != nil {
			err = failed
		}
	})
	robfigCost := idleCost(func() { robfig.Schedule(cron.Every(period), cron.FuncJob(func() {})) })
	runtime.KeepAlive(robfig)
	row("An idle periodic job", ours, "k8s wait "+k8s, "gocron "+gocronCost, "robfig/cron "+robfigCost)
	if err != nil {
		return err
	}
	return scheduler.Shutdown()
}

// idleCost returns the memory and goroutines that each of many jobs holds.
func idleCost(start func()) string {
	const jobs = 10_000
	held := func() (bytes, goroutines int) {
		for range 4 { // for new goroutines to reach their wait, and for cleanups to run
			runtime.GC()
			time.Sleep(50 * time.Millisecond)
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc + stats.StackInuse), runtime.NumGoroutine()
	}
	bytesBefore, goroutinesBefore := held()
	for range jobs {
		start()
	}
	bytes, goroutines := held()
	return fmt.Sprintf("%d B, %.0f goroutines", max(bytes-bytesBefore, 0)/jobs, float64(max(goroutines-goroutinesBefore, 0))/jobs)
}
