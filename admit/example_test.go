package admit_test

import (
	"fmt"
	"time"

	"github.com/stagger/stagger/admit"
)

func ExampleLimiter_Book() {
	limiter, now := admit.New(2), time.Now()
	for range 5 {
		fmt.Println(limiter.Book(now))
	}
	// Output:
	// 0s
	// 0s
	// 1s
	// 1.5s
	// 2s
}

func ExampleQueue() {
	var queue admit.Queue
	reopens := time.Date(2026, 5, 4, 12, 0, 0, 0, time.UTC)
	for range 3 {
		fmt.Println(queue.Book(reopens, 0.5, time.Minute).Format(time.TimeOnly))
	}
	// Output:
	// 12:00:00
	// 12:00:02
	// 12:00:04
}
