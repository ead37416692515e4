package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stagger/stagger/internal/realweek"
	"github.com/stagger/stagger/sleep"
)

func measureDevices(b *bench) error {
	for _, measure := range []func(*bench) error{measurePlans, measurePowerCuts, measureRealWeek, measurePlanner} {
		if err := measure(b); err != nil {
			return err
		}
	}
	return nil
}

// deviceFigures holds the JSON fields of both "plan" and "sim devices".
type deviceFigures struct {
	Mean    float64 `json:"mean_per_second"`
	Peak    int     `json:"peak_per_second"`
	Results []deviceFigures
}

func (b *bench) deviceCommand(runs int, format string, args ...any) (deviceFigures, cost, error) {
	var figures deviceFigures
	took, err := b.timeCommand(runs, append([]string{b.stagger}, strings.Fields(fmt.Sprintf(format, args...)+" --json")...)...)
	if err == nil {
		err = json.Unmarshal(took.stdout, &figures)
	}
	return figures, took, err
}

func measurePlans(b *bench) error {
	for _, fleet := range []struct{ devices, window int }{{100, 30}, {1000, 60}, {10_000, 120}, {10_000, 180}, {100_000, 60}} {
		plan, _, err := b.deviceCommand(1, "plan --devices %d --window %d", fleet.devices, fleet.window)
		if err != nil {
			return err
		}
		row(fmt.Sprintf("plan, %d devices over %d s", fleet.devices, fleet.window),
			fmt.Sprintf("mean %.1f, peak %d", plan.Mean, plan.Peak),
			fmt.Sprintf("99th percentile of 5,000 simulated fleets: %d", simulatedPeak(fleet.devices, fleet.window)))
	}
	_, took, err := b.deviceCommand(5, "plan --devices 10000000 --limit 40000/s,3000000/m")
	if err == nil {
		row("plan, 10 million devices and two limits", took.String())
	}
	return err
}

func simulatedPeak(devices, seconds int) int {
	random := rand.New(rand.NewPCG(1, 2))
	peaks := make([]int, 5000)
	for i := range peaks {
		perSecond := make([]int, seconds)
		for range devices {
			perSecond[random.IntN(seconds)]++
		}
		peaks[i] = slices.Max(perSecond)
	}
	slices.Sort(peaks)
	return peaks[len(peaks)*99/100]
}

func measurePowerCuts(b *bench) error {
	const nights = "--quiet 22:30-05:30 --tz Europe/Berlin"
	for _, c := range []struct{ what, flags string }{
		{"MACs in steps of 4, window 60 s", ""},
		{"one draw of scattered MACs, window 60 s", "--macs scattered"},
		{"sleep clocks up to 1 % off, window 60 s", "--clock-error 1%"},
		{"a 20 min outage, window 60 s", "--outage 20m"},
		{"window 300 s, the first boot", "--window 300 --duration 300"},
		{"window 300 s, a week with quiet hours", "--window 300 --duration 7d " + nights},
	} {
		cut, _, err := b.deviceCommand(1, "sim devices %s", c.flags)
		if err != nil {
			return err
		}
		row("Peak of 1,000 devices, "+c.what, fmt.Sprint(cut.Results[2].Peak),
			fmt.Sprint("none ", cut.Results[0].Peak), fmt.Sprint("modulo ", cut.Results[1].Peak))
	}
	for _, c := range []struct{ what, flags string }{
		{"one strategy", "--strategy stagger"},
		{"three strategies", ""},
		{"three strategies, quiet hours and clock error", "--clock-error 1% " + nights},
	} {
		_, took, err := b.deviceCommand(3, "sim devices --devices 50000 --duration 24h %s", c.flags)
		if err != nil {
			return err
		}
		row("50,000 devices × 24 h, "+c.what, took.String())
	}
	return nil
}

// measureRealWeek has the power come back at a hundred moments of a week in
// which the clocks change.
func measureRealWeek(*bench) error {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		return err
	}
	peaks := map[time.Duration][]int{}
	for _, together := range []time.Duration{time.Minute, time.Second} {
		config := realweek.Config(0x240AC4000000, berlin)
		config.Together = together
		for i := range 100 {
			wakes, err := realweek.Wakes(config, 1000, time.Date(2026, 3, 23, 0, 0, i*6047, 0, berlin))
			if err != nil {
				return err
			}
			peak, _ := wakes.Peak()
			peaks[together] = append(peaks[together], peak)
		}
	}
	summary := func(peaks []int) string {
		slices.Sort(peaks)
		return fmt.Sprintf("median %d, worst %d", peaks[len(peaks)/2], slices.Max(peaks))
	}
	row("Peak wakes of 1,000 devices on the real week, over 100 power cuts (floor 17)",
		summary(peaks[time.Minute]), "without Together: "+summary(peaks[time.Second]))
	return nil
}

func measurePlanner(*bench) error {
	const cycles, interval, awake = 10_000, 5 * time.Minute, 4 * time.Second
	planner, err := sleep.New(sleep.Config{MAC: 0x240AC4000110, Tasks: []sleep.Task{{Interval: interval}}})
	if err != nil {
		return err
	}
	powerOn := time.Date(2026, 1, 5, 12, 0, 0, 0, time.UTC)
	cycle := func(state *sleep.State, now time.Time) time.Duration {
		wake := planner.Wake(state, sleep.Clock{Wall: now})
		return wake.Sleep(sleep.Clock{Awake: awake, Wall: now.Add(awake)})
	}

	for _, slowBy := range []time.Duration{0, 1, 10} { // per cent
		var state sleep.State
		first := powerOn.Add(awake + cycle(&state, powerOn))
		planned, plain := first, first
		for range cycles {
			planned = planned.Add(awake + cycle(&state, planned)*(100+slowBy)/100)
			plain = plain.Add(awake + interval*(100+slowBy)/100)
		}
		slot := first.Add(cycles * interval)
		row(fmt.Sprintf("Off its slot after 10,000 cycles, 4 s awake, clock %d %% slow", slowBy),
			planned.Sub(slot).Round(time.Millisecond).String(), fmt.Sprint("sleeping for the interval: ", plain.Sub(slot)))
	}

	var state sleep.State
	wakes := 0
	for now := powerOn; now.Sub(powerOn) < 24*time.Hour; wakes++ {
		now = now.Add(awake + cycle(&state, now)*94/100)
	}
	row("Wakes in a day, every 5 min, clock 6 % fast", fmt.Sprint(wakes), "a true clock: 289")

	row("Planning one wake", timeCall(func(b *testing.B) {
		var state sleep.State
		for i := 0; b.Loop(); i++ {
			cycle(&state, powerOn.Add(time.Duration(i%cycles)*interval))
		}
	}).String())
	return nil
}
