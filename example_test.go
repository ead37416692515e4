package stagger_test

import (
	"context"
	"fmt"
	"time"

	"github.com/stagger/stagger"
)

func ExampleEvery() {
	warm := make(chan struct{})
	stop := stagger.Every(context.Background(), 5*time.Minute, func(context.Context) {
		fmt.Println("cache loaded")
		close(warm)
	}, stagger.WithID("web-7", "cache"), stagger.FirstWithin(10*time.Millisecond))
	defer stop()

	<-warm
	// Output: cache loaded
}

func ExampleNewTicker() {
	ticker := stagger.NewTicker(10*time.Millisecond, stagger.WithID("web-7", "heartbeat"))
	defer ticker.Stop()

	for range 2 {
		<-ticker.C
		fmt.Println("beat")
	}
	// Output:
	// beat
	// beat
}

func ExamplePhaseOf() {
	for _, id := range []string{"web-0", "web-1", "web-2"} {
		fmt.Println(id, stagger.PhaseOf(id, "").Offset(time.Minute).Truncate(time.Second))
	}
	// Output:
	// web-0 21s
	// web-1 58s
	// web-2 35s
}

func ExampleSchedule_Next() {
	// The second of four members, within ten minutes of each hour.
	s := stagger.Schedule{Period: time.Hour, Window: 10 * time.Minute, Phase: stagger.Nth(1, 4)}

	fmt.Println(s.Next(time.Date(2026, 5, 4, 11, 30, 0, 0, time.UTC)).Format(time.TimeOnly))
	// Output: 12:02:30
}
