package main

import (
	"context"
	"testing"
	"time"

	avast "github.com/avast/retry-go/v5"
	"github.com/cenkalti/backoff/v7"
	"github.com/maypok86/otter/v2"
	"golang.org/x/oauth2"

	"github.com/stagger/stagger/refresh"
	"github.com/stagger/stagger/retry"
)

func measureRetry(b *bench) error {
	if err := rowsOfTest("TestRetryFigures"); err != nil {
		return err
	}
	study, err := testOutput("../retry", "TestAWSStudy", "full jitter: ")
	if err != nil {
		return err
	}
	row("The AWS study's model, full jitter", study[0], "the study: 796 writes")

	measureFirstTry()
	measureGet()

	for _, clients := range []string{"2000", "100000"} {
		took, err := b.timeCommand(3, b.stagger, "sim", "outage", "--json", "--clients", clients)
		if err != nil {
			return err
		}
		row("`sim outage`, "+clients+" clients", took.String())
	}
	return nil
}

func measureFirstTry() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	ours := timeCall(func(b *testing.B) {
		for b.Loop() {
			_ = retry.Policy{}.Do(ctx, func(context.Context) error { return nil })
		}
	})
	retrier := avast.New(avast.Context(ctx))
	reused := timeCall(func(b *testing.B) {
		for b.Loop() {
			_ = retrier.Do(func() error { return nil })
		}
	})
	cenkalti := timeCall(func(b *testing.B) {
		for b.Loop() {
			_, _ = backoff.Retry(ctx, func() (int, error) { return 0, nil })
		}
	})
	row("First-try success", ours.String(), "avast/retry-go v5, retrier reused: "+reused.String(), "cenkalti/backoff v7: "+cenkalti.String())
}

func measureGet() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	get := func(expiry time.Time) callCost {
		value := refresh.New(ctx, func(context.Context) (string, time.Time, error) { return "token", expiry, nil })
		return timeCall(func(b *testing.B) {
			for b.Loop() {
				_, _ = value.Get(ctx)
			}
		})
	}

	expiry := time.Now().Add(time.Hour)
	now := timeCall(func(b *testing.B) {
		for b.Loop() {
			_ = time.Now()
		}
	})
	source := oauth2.ReuseTokenSource(&oauth2.Token{AccessToken: "token", Expiry: expiry}, nil)
	reuse := timeCall(func(b *testing.B) {
		for b.Loop() {
			_, _ = source.Token()
		}
	})
	row("`Get`, with an expiry", get(expiry).String(), "`time.Now`: "+now.String(), "x/oauth2: "+reuse.String())

	cache := otter.Must(&otter.Options[string, string]{})
	loader := otter.LoaderFunc[string, string](func(context.Context, string) (string, error) { return "token", nil })
	cached := timeCall(func(b *testing.B) {
		for b.Loop() {
			_, _ = cache.Get(ctx, "key", loader)
		}
	})
	row("`Get`, with no expiry", get(time.Time{}).String(), "otter, unbounded and with no expiry: "+cached.String())
}
