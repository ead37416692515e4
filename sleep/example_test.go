package sleep_test

import (
	"fmt"
	"log"
	"time"

	"github.com/stagger/stagger/sleep"
)

// A device sleeps for its offset, then fetches every five minutes. The four
// seconds of each fetch come out of the next sleep.
func Example() {
	planner, err := sleep.New(sleep.Config{
		MAC:   0x240AC4000110,
		Tasks: []sleep.Task{{Interval: 5 * time.Minute}},
	})
	if err != nil {
		log.Fatal(err)
	}

	var state sleep.State // in RTC memory
	for range 3 {
		var clock sleep.Clock
		wake := planner.Wake(&state, clock)
		if wake.Due(0) {
			fmt.Println("fetch")
			clock.Awake += 4 * time.Second
		}
		fmt.Println("sleep", wake.Sleep(clock).Truncate(time.Millisecond))
	}
	// Output:
	// sleep 22.904s
	// fetch
	// sleep 4m56s
	// fetch
	// sleep 4m56s
}

// Existing firmware fetches at boot and adds the modulo formula's offset to
// its first sleep.
func ExampleModulo() {
	planner, err := sleep.New(sleep.Config{
		MAC:         0xDEADBEEF,
		Tasks:       []sleep.Task{{Interval: 300 * time.Second}},
		Formula:     sleep.Modulo,
		FetchAtBoot: true,
	})
	if err != nil {
		log.Fatal(err)
	}

	var state sleep.State
	for range 3 {
		wake := planner.Wake(&state, sleep.Clock{})
		fmt.Println(wake.Sleep(sleep.Clock{}).Seconds())
	}
	// Output:
	// 359
	// 300
	// 300
}

// Quiet hours end at a different second for each device.
func ExampleHours() {
	evening := time.Date(2026, 6, 10, 23, 0, 0, 0, time.UTC)
	for _, mac := range []uint64{0x240AC4000110, 0x240AC4000114, 0x240AC4000118} {
		planner, err := sleep.New(sleep.Config{
			MAC:   mac,
			Tasks: []sleep.Task{{Interval: 5 * time.Minute}},
			Quiet: sleep.Hours{From: 22 * time.Hour, To: 6 * time.Hour},
			Zone:  time.UTC,
		})
		if err != nil {
			log.Fatal(err)
		}
		clock := sleep.Clock{Wall: evening}
		wake := planner.Wake(new(sleep.State), clock)
		fmt.Println(evening.Add(wake.Sleep(clock)).Format(time.TimeOnly))
	}
	// Output:
	// 06:00:22
	// 06:00:51
	// 06:00:19
}
