// Device shows the wake cycle of a battery display, on a pretend board whose
// time passes at once. The power comes back late in the evening, the sleep
// clock runs fast, and the upstream is down for a while.
//
//	go run ./examples/device
package main

import (
	"fmt"
	"log"
	"time"

	"github.com/stagger/stagger/sleep"
)

const (
	weather = iota
	departures
	update
)

var tasks = []sleep.Task{
	weather:    {Interval: 3 * time.Hour, AtBoot: true},
	departures: {Interval: 3 * time.Minute, ActiveOn: []sleep.DayHours{{Days: sleep.Weekdays, From: 6 * time.Hour, To: 9 * time.Hour}}},
	update:     {Daily: true, At: 3 * time.Hour, Window: time.Hour},
}

// firmware is what runs on every wake. All memory but b.rtc is lost in between.
func firmware(b *board) {
	planner, err := sleep.New(sleep.Config{
		MAC:   b.mac,
		Tasks: tasks,
		Quiet: sleep.Hours{From: 22*time.Hour + 30*time.Minute, To: 5*time.Hour + 30*time.Minute},
		Zone:  time.UTC,
	})
	if err != nil {
		log.Print(err) // and go on: the tasks that can run still do
	}
	wake := planner.Wake(&b.rtc, b.clock())
	if wake.Due(weather) && b.fetch("weather") != nil {
		wake.Failed(weather)
	}
	if wake.Due(departures) && b.fetch("departures") != nil {
		wake.Failed(departures)
	}
	if wake.Due(update) && b.fetch("update") != nil {
		wake.Failed(update)
	}
	b.deepSleep(wake.Sleep(b.clock()))
}

func main() {
	b := newBoard()
	fmt.Println("offset", sleep.Offset(b.mac, sleep.DefaultWindow).Round(time.Second))
	for range 8 {
		firmware(b)
	}
}
