package retry_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stagger/stagger"
	"github.com/stagger/stagger/internal/load"
	"github.com/stagger/stagger/retry"
)

func TestRetryAfterPeak(t *testing.T) {
	for seed := range uint64(20) {
		random, series := rand.New(rand.NewPCG(seed, 0)), load.NewSeries(time.Minute)
		for range 2000 {
			wait, _ := retry.Policy{}.Next(1, retry.After(errDown, 30*time.Second), retry.NoDeadline, stagger.Phase(random.Uint64()))
			series.Add(wait)
		}
		if peak, _ := series.Peak(); peak > 100 || series[:30].Total() > 0 {
			t.Errorf("seed %d: peak of %d a second, %d early", seed, peak, series[:30].Total())
		}
	}
}

// The model and the figures are those of "Exponential Backoff And Jitter", on
// the AWS Architecture Blog.
func TestAWSStudy(t *testing.T) {
	const runs = 50
	for name, c := range map[string]struct {
		jitter func(*rand.Rand) uint64
		want   float64
	}{
		"full jitter": {(*rand.Rand).Uint64, 796},
		"no jitter":   {func(*rand.Rand) uint64 { return math.MaxUint64 }, 1851},
	} {
		random, writes := rand.New(rand.NewPCG(1, 2)), 0
		for range runs {
			writes += contend(random, c.jitter)
		}
		mean := float64(writes) / runs
		t.Logf("%s: %.0f writes", name, mean)
		if math.Abs(mean/c.want-1) > 0.03 {
			t.Errorf("%s: want %.0f writes ± 3 %%", name, c.want)
		}
	}
}

// contend counts the writes that 100 clients need to update one versioned row
// once each. A write succeeds if the version is still the one its client read.
func contend(random *rand.Rand, jitter func(*rand.Rand) uint64) (writes int) {
	type client struct {
		at             time.Duration // when its next message reaches the server
		writing        bool
		read, failures int
	}
	policy := retry.Policy{Attempts: math.MaxInt, Base: 10 * time.Millisecond, Cap: 2 * time.Second}
	leg := func() time.Duration {
		return time.Duration(math.Abs(10+2*random.NormFloat64()) * float64(time.Millisecond))
	}
	clients := make([]*client, 100)
	for i := range clients {
		clients[i] = &client{at: leg()}
	}
	for version := 0; len(clients) > 0; {
		c := slices.MinFunc(clients, func(a, b *client) int { return cmp.Compare(a.at, b.at) })
		switch {
		case !c.writing:
			c.read = version
		case c.read == version:
			writes++
			version++
			clients = slices.DeleteFunc(clients, func(other *client) bool { return other == c })
		default:
			writes++
			c.failures++
			wait, _ := policy.Next(c.failures, errDown, retry.NoDeadline, stagger.Phase(jitter(random)))
			c.at += wait
		}
		c.at += leg() + leg()
		c.writing = !c.writing
	}
	return writes
}
