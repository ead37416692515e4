package slots_test

import (
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stagger/stagger"
	"github.com/stagger/stagger/internal/fake"
	"github.com/stagger/stagger/internal/testenv"
	"github.com/stagger/stagger/proxy/internal/link"
	"github.com/stagger/stagger/proxy/internal/slots"
)

const period = 5 * time.Minute

func startRedis(t *testing.T) *fake.Redis {
	server, err := fake.StartRedis(testenv.Program(t, "redis-server", "valkey-server"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Kill)
	return server
}

func replica(t *testing.T, server *fake.Redis, period time.Duration, limit int) (*slots.Table, *link.Link) {
	l, err := link.Open(server.URL(), "test", slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(l.Close)
	return slots.NewRedis(period, limit, l), l
}

// bothStores gives a test two views of one table.
func bothStores(t *testing.T, period time.Duration, limit int, test func(t *testing.T, a, b *slots.Table)) {
	t.Parallel()
	t.Run("memory", func(t *testing.T) {
		t.Parallel()
		table := slots.NewMemory(period, limit)
		test(t, table, table)
	})
	t.Run("redis", func(t *testing.T) {
		t.Parallel()
		server := startRedis(t)
		a, _ := replica(t, server, period, limit)
		b, _ := replica(t, server, period, limit)
		test(t, a, b)
	})
}

func randomIDs(n int) []string {
	random, ids := rand.New(rand.NewPCG(1, 2)), make([]string, n)
	for i := range ids {
		ids[i] = fmt.Sprintf("%012x", random.Uint64()>>16)
	}
	return ids
}

func peak(wakes []time.Time) int {
	counts := map[int64]int{}
	for _, wake := range wakes {
		counts[wake.Unix()]++
	}
	return slices.Max(slices.Collect(maps.Values(counts)))
}

func TestHerdLandsOnTheFloorAndStaysThere(t *testing.T) {
	bothStores(t, period, 1e6, func(t *testing.T, a, b *slots.Table) {
		tables, ids, now := []*slots.Table{a, b}, randomIDs(2000), time.Now()
		wakes := make([]time.Time, len(ids))
		for i, id := range ids {
			sleep := tables[i%2].Sleep(id, now, 0)
			if sleep < period/2 || sleep > 3*period/2 {
				t.Fatalf("a sleep of %v", sleep)
			}
			wakes[i] = now.Add(sleep)
		}
		if got := peak(wakes); got != 7 {
			t.Errorf("the peak is %d, want 7", got)
		}
		for i, id := range ids {
			woke := wakes[i].Add(time.Duration(i%7-3) * time.Second) // by a poor clock
			if next := woke.Add(tables[(i+1)%2].Sleep(strings.ToUpper(id), woke, 0)); !next.Equal(wakes[i].Add(period)) {
				t.Fatalf("%s has moved by %v", id, next.Sub(wakes[i])-period)
			}
		}
	})
}

func TestLargeHerd(t *testing.T) {
	for _, lasting := range []time.Duration{0, 5 * time.Second, time.Minute} {
		table, start := slots.NewMemory(period, 1e6), time.Now()
		var wakes []time.Time
		for i, id := range randomIDs(50_000) {
			now := start.Add(lasting * time.Duration(i) / 50_000)
			wakes = append(wakes, now.Add(table.Sleep(id, now, 0)))
		}
		if got := peak(wakes); got != 167 {
			t.Errorf("arriving over %v: the peak is %d, want 167", lasting, got)
		}
	}
}

// arrive has a fleet come evenly over a time to an empty table, and then wake
// twice. It returns how many kept their seconds, and the peaks of the wakes.
func arrive(n int, over time.Duration) (kept, first, second int) {
	table, start := slots.NewMemory(period, 1e6), time.Unix(2e9, 0)
	type wake struct {
		id string
		at time.Time
	}
	var wakes []wake
	var firsts, seconds []time.Time
	for i, id := range randomIDs(n) {
		now := start.Add(over * time.Duration(i) / time.Duration(n))
		next := now.Add(table.Sleep(id, now, 0))
		if next.Unix() == now.Add(period).Unix() {
			kept++
		}
		wakes, firsts = append(wakes, wake{id, next}), append(firsts, next)
	}
	slices.SortFunc(wakes, func(a, b wake) int { return a.at.Compare(b.at) })
	for _, w := range wakes {
		seconds = append(seconds, w.at.Add(table.Sleep(w.id, w.at, 0)))
	}
	return kept, peak(firsts), peak(seconds)
}

func TestSpreadFleetStaysSpreadAfterARestart(t *testing.T) {
	for _, c := range []struct{ n, keep, floor int }{{200, 200, 1}, {2000, 1900, 7}, {50_000, 25_000, 167}} {
		if kept, first, second := arrive(c.n, period); kept < c.keep || max(first, second) > c.floor {
			t.Errorf("of %d, %d kept their seconds, with peaks of %d and %d; want %d and %d", c.n, kept, first, second, c.keep, c.floor)
		}
	}
}

func TestSlowHerdIsLevelledAtItsNextWake(t *testing.T) {
	if _, first, second := arrive(2000, time.Minute); first > 34 || second != 7 {
		t.Errorf("peaks of %d and %d, want at most the 34 that it came with, and then 7", first, second)
	}
}

func TestFullTableFallsBackOnThePhase(t *testing.T) {
	bothStores(t, period, 3, func(t *testing.T, a, b *slots.Table) {
		now := time.Now()
		byPhase := func(id string) time.Duration {
			return stagger.Schedule{Period: period, Phase: stagger.PhaseOf(id, "")}.Next(now.Add(period / 2)).Sub(now)
		}
		if long := strings.Repeat("x", 129); a.Sleep(long, now, 0) != byPhase(long) || a.Len() != 0 {
			t.Error("an oversized ID took a slot")
		}
		before := a.Sleep("a", now, 0)
		a.Sleep("b", now, 0)
		if a.Sleep("c", now, 0) == byPhase("c") || b.Sleep("d", now, 0) != byPhase("d") {
			t.Error("the table is not full at exactly three devices")
		}
		if after := b.Sleep("a", now, 0); after != before {
			t.Errorf("a known device's sleep went from %v to %v", before, after)
		}
	})
}

func eventually(t *testing.T, what string, ok func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !ok(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%s did not happen", what)
		}
	}
}

func TestAbsentDevicesLoseTheirSlots(t *testing.T) {
	table, now := slots.NewMemory(period, 10), time.Now()
	table.Sleep("gone", now, 0)
	table.Sleep("asleep for the night", now, 8*time.Hour)
	table.Sleep("new", now.Add(3*period), 0)
	if table.Len() != 3 {
		t.Error("a device lost its slot for two missed wakes")
	}
	table.Sleep("newer", now.Add(4*period), 0)
	if table.Len() != 3 {
		t.Errorf("%d slots, want all but the absent device's", table.Len())
	}
}

func TestAbsentDevicesLoseTheirSlotsInRedis(t *testing.T) {
	t.Parallel()
	table, _ := replica(t, startRedis(t), time.Second, 2)
	table.Sleep("asleep for the night", time.Now(), 8*time.Hour)
	table.Sleep("gone", time.Now(), 0)
	eventually(t, "freeing the slot", func() bool {
		now := time.Now()
		return table.Sleep("new", now, 0) != table.SleepUnseated("new", now, 0)
	})
}

func TestReplicasRestoreALostTable(t *testing.T) {
	t.Parallel()
	server, now := startRedis(t), time.Now()
	table, l := replica(t, server, period, 1e6)
	ids, sleeps := randomIDs(20), map[string]time.Duration{}
	for i, id := range ids {
		if i == 10 {
			server.Kill()
		}
		sleeps[id] = table.Sleep(id, now, 0)
	}
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	eventually(t, "rejoining", l.Up)
	l.Close() // sends what is pending

	other, _ := replica(t, server, period, 1e6)
	for _, id := range slices.Backward(ids) {
		if got := other.Sleep(id, now, 0); got != sleeps[id] {
			t.Errorf("%s sleeps %v, and slept %v before", id, got, sleeps[id])
		}
	}
}
