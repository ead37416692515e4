package retry_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"

	"github.com/stagger/stagger/retry"
)

func ExamplePolicy_Do() {
	attempts := 0
	err := retry.Policy{}.Do(context.Background(), func(context.Context) error {
		if attempts++; attempts == 1 {
			return errors.New("connection reset")
		}
		return nil
	})
	fmt.Println(attempts, err)
	// Output: 2 <nil>
}

func ExampleGet() {
	price, err := retry.Get(context.Background(), retry.Policy{}, func(context.Context) (float64, error) {
		return 9.99, nil
	})
	fmt.Println(price, err)
	// Output: 9.99 <nil>
}

func ExamplePermanent() {
	err := retry.Policy{}.Do(context.Background(), func(context.Context) error {
		return retry.Permanent(fs.ErrNotExist)
	})
	fmt.Println(err)
	fmt.Println(errors.Is(err, retry.ErrPermanent), errors.Is(err, fs.ErrNotExist))
	// Output:
	// gave up after attempt 1 (the failure is permanent): file does not exist
	// true true
}

func ExampleAfter() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	err := retry.Policy{}.Do(ctx, func(context.Context) error {
		return retry.After(errors.New("over quota"), 2*time.Minute)
	})
	fmt.Println(err)
	// Output: gave up after attempt 1 (the next attempt would miss the deadline): over quota
}

func ExampleBudget() {
	policy := retry.Policy{Base: time.Microsecond, Budget: &retry.Budget{Reserve: 10}}
	attempts := 0
	for range 1000 {
		_ = policy.Do(context.Background(), func(context.Context) error {
			attempts++
			return errors.New("down")
		})
	}
	fmt.Println(attempts, "attempts for 1000 calls")
	// Output: 1109 attempts for 1000 calls
}

func ExampleTransport() {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer server.Close()

	client := &http.Client{Transport: &retry.Transport{}}
	resp, err := client.Get(server.URL)
	if err != nil {
		fmt.Println(err)
		return
	}
	defer resp.Body.Close()
	fmt.Println(resp.Status, "on request", requests.Load())
	// Output: 200 OK on request 2
}
