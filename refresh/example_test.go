package refresh_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/stagger/stagger/refresh"
)

func ExampleNew() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()

	token := refresh.New(ctx, func(context.Context) (string, time.Time, error) {
		return "secret", time.Now().Add(time.Hour), nil
	})
	fmt.Println(token.Get(ctx))
	// Output: secret <nil>
}

// A snapshot has no expiry of its own, so it is renewed on a period.
func ExampleWithPeriod() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()

	flags := refresh.New(ctx, func(context.Context) (map[string]bool, time.Time, error) {
		return map[string]bool{"dark-mode": true}, time.Time{}, nil
	}, refresh.WithPeriod(time.Minute), refresh.WithMaxAge(time.Hour), refresh.WithID("web-7", "flags"))
	fmt.Println(flags.Get(ctx))
	// Output: map[dark-mode:true] <nil>
}

func ExampleValue_InvalidateIf() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()

	issued := 0
	token := refresh.New(ctx, func(context.Context) (string, time.Time, error) {
		issued++
		return fmt.Sprint("token-", issued), time.Now().Add(time.Hour), nil
	})

	used, _ := token.Get(ctx)
	// The server answers 401.
	token.InvalidateIf(func(held string) bool { return held == used })
	fmt.Println(token.Get(ctx))
	// Output: token-2 <nil>
}

func ExampleValue_Status() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()

	token := refresh.New(ctx, func(context.Context) (string, time.Time, error) {
		return "", time.Time{}, errors.New("connection refused")
	})
	_, err := token.Get(ctx)
	fmt.Println(err)

	status := token.Status()
	fmt.Println(status.Valid, status.Err)
	// Output:
	// refresh: no valid value: connection refused
	// false connection refused
}
