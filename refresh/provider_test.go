//go:build go1.26

package refresh_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagger/stagger/refresh"
)

var (
	errDown = errors.New("provider down")
	quiet   = refresh.OnError(func(error) {})
)

// A provider hands out 1, 2, 3 … and records when it was asked.
type provider struct {
	lifetime time.Duration // 0: no expiry
	delay    time.Duration

	mu    sync.Mutex
	err   error
	asked []time.Time
	step  time.Duration // of the wall clock
}

func (p *provider) load(ctx context.Context) (int, time.Time, error) {
	p.mu.Lock()
	p.asked = append(p.asked, time.Now())
	n, err := len(p.asked), p.err
	p.mu.Unlock()
	if p.delay > 0 { // in a bubble, concurrent time.After(0) crashes Go 1.26's race detector
		select {
		case <-time.After(p.delay):
		case <-ctx.Done():
			return 0, time.Time{}, ctx.Err()
		}
	}
	if p.lifetime == 0 {
		return n, time.Time{}, err
	}
	return n, p.clock().Add(p.lifetime), err
}

func (p *provider) fail(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.err = err
}

func (p *provider) loads() []time.Time {
	synctest.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.asked)
}

func (p *provider) clock() time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return time.Now().Add(p.step)
}

func (p *provider) stepClock(by time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.step += by
}

func wantValue(t *testing.T, v *refresh.Value[int], want int) {
	t.Helper()
	if got, err := v.Get(t.Context()); got != want || err != nil {
		t.Fatalf("Get = %d, %v; want %d", got, err, want)
	}
}

func wantError(t *testing.T, v *refresh.Value[int], want error) {
	t.Helper()
	if got, err := v.Get(t.Context()); got != 0 || !errors.Is(err, want) {
		t.Fatalf("Get = %d, %v; want the error %q", got, err, want)
	}
}

// sleepToNextLoad returns just after the next load has started.
func sleepToNextLoad(v *refresh.Value[int]) {
	synctest.Wait()
	time.Sleep(time.Until(v.Status().NextLoad))
	synctest.Wait()
}

func peakPerSecond(times []time.Time) int {
	counts, peak := map[int64]int{}, 0
	for _, at := range times {
		counts[at.Unix()]++
		peak = max(peak, counts[at.Unix()])
	}
	return peak
}
