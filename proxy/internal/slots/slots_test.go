package slots_test

import (
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/stagger/stagger"
	"github.com/stagger/stagger/internal/fake"
	"github.com/stagger/stagger/internal/testenv"
	"github.com/stagger/stagger/proxy/internal/redis"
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

func replica(t *testing.T, server *fake.Redis, period time.Duration, limit int) (*table, *redis.Conn) {
	l, err := redis.Open(server.URL(), "test", slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(l.Close)
	return open(t, period, slots.Config{MaxDevices: limit, Redis: l}), l
}

// A table is the one table of a proxy.
type table struct {
	*slots.Table
	close func()
}

func open(t *testing.T, period time.Duration, c slots.Config) *table {
	all := slots.New(c)
	one := &table{all.For(period), sync.OnceFunc(all.Close)}
	t.Cleanup(one.close)
	return one
}

func inMemory(t *testing.T, limit int) *table {
	return open(t, period, slots.Config{MaxDevices: limit})
}

type count struct{ Devices, Overdue int }

func (t *table) count(now time.Time) (c count) {
	c.Devices, c.Overdue = t.Count(now)
	return c
}

// bothStores gives a test two views of one table.
func bothStores(t *testing.T, limit int, test func(t *testing.T, a, b *table)) {
	t.Parallel()
	t.Run("memory", func(t *testing.T) {
		t.Parallel()
		table := inMemory(t, limit)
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
	bothStores(t, 1e6, func(t *testing.T, a, b *table) {
		tables, ids, now := []*table{a, b}, randomIDs(2000), time.Now()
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

// Slots that nobody uses, as those of made-up IDs, fill every second but one.
func TestFleetIsNotHerdedIntoAGapBetweenUnusedSlots(t *testing.T) {
	const seconds, depth, fleet = 30, 60, 60
	server := startRedis(t)
	shared, _ := replica(t, server, seconds*time.Second, 1e6)
	client := goredis.NewClient(&goredis.Options{Addr: server.Addr})
	defer client.Close()
	for name, table := range map[string]*table{"memory": open(t, seconds*time.Second, slots.Config{MaxDevices: 1e6}), "redis": shared} {
		now := time.Now()
		var ended []goredis.Z
		for i := range seconds * depth {
			id := fmt.Sprint("unused-", i)
			if now.Add(table.Sleep(id, now, 0)).Unix()%seconds != 0 {
				table.Sleep(id, now, 24*time.Hour)
			} else {
				ended = append(ended, goredis.Z{Member: fmt.Sprintf("%x", uint64(stagger.PhaseOf(id, "")))})
			}
		}
		if table == shared { // Redis goes by its own clock
			client.ZAdd(t.Context(), client.Keys(t.Context(), "*:expiry").Val()[0], ended...)
		}
		now = now.Add(10 * seconds * time.Second)
		var wakes []time.Time
		for _, id := range randomIDs(fleet) {
			wakes = append(wakes, now.Add(table.Sleep(id, now, 0)))
		}
		if got, unused := peak(wakes), table.count(time.Now()).Devices-fleet; got > 8 || unused != (seconds-1)*depth {
			t.Errorf("%s: beside %d unused slots, %d of %d devices wake in one second", name, unused, got, fleet)
		}
	}
}

func TestNewDevicesLevelAFleetThatHasShrunk(t *testing.T) {
	table, now, ids := inMemory(t, 1e6), time.Now(), randomIDs(40_000)
	for _, id := range ids[:30_000] {
		table.Sleep(id, now, 0)
	}
	random := rand.New(rand.NewPCG(3, 4))
	staying := slices.DeleteFunc(slices.Clone(ids[:30_000]), func(string) bool { return random.IntN(5) == 0 })
	for _, id := range staying {
		table.Sleep(id, now.Add(2*period), 0)
	}
	now = now.Add(4 * period)
	var wakes []time.Time
	for _, id := range slices.Concat(staying, ids[30_000:])[:30_000] {
		wakes = append(wakes, now.Add(table.Sleep(id, now, 0)))
	}
	if got := peak(wakes); got != 100 {
		t.Errorf("the peak is %d, want 100", got)
	}
}

func TestLargeHerd(t *testing.T) {
	for _, lasting := range []time.Duration{0, 5 * time.Second, time.Minute} {
		table, start := inMemory(t, 1e6), time.Now()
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

func TestFleetThatArrivesOverTimeLandsOnTheFloor(t *testing.T) {
	for _, c := range []struct {
		devices int
		over    time.Duration
		floor   int
	}{{200, period, 1}, {2000, period, 7}, {50_000, period, 167}, {2000, time.Minute, 7}} {
		table, start := inMemory(t, 1e6), time.Unix(2e9, 0)
		var wakes []time.Time
		for i, id := range randomIDs(c.devices) {
			now := start.Add(c.over * time.Duration(i) / time.Duration(c.devices))
			wakes = append(wakes, now.Add(table.Sleep(id, now, 0)))
			if c.floor == 1 && wakes[i].Unix() != now.Add(period).Unix() {
				t.Fatalf("device %d has lost its second, which was empty", i)
			}
		}
		if got := peak(wakes); got != c.floor {
			t.Errorf("%d devices over %v: the peak is %d, want %d", c.devices, c.over, got, c.floor)
		}
	}
}

func TestWakeAfterOfWholePeriodsIsKeptAsAnInterval(t *testing.T) {
	bothStores(t, 1e6, func(t *testing.T, a, b *table) {
		const boot = 2 * time.Second
		for _, periods := range []time.Duration{1, 2, 12} {
			id, now := fmt.Sprint("every-", periods), time.Now()
			for wake := range 8 {
				sleep := []*table{a, b}[wake%2].Sleep(id, now, periods*period)
				if interval := sleep + boot; interval != periods*period && wake > 0 {
					t.Errorf("wake %d: asked for %v, and got an interval of %v", wake, periods*period, interval)
				}
				now = now.Add(sleep + boot)
			}
		}
	})
}

func TestNightIsNeverCutShort(t *testing.T) {
	table, now := inMemory(t, 10), time.Now()
	for _, after := range []time.Duration{0, 7 * time.Hour, 0, 7 * time.Hour, 7*time.Hour + time.Second, 7*time.Hour + time.Second} {
		sleep := table.Sleep("lamp", now, after)
		if after > 0 && (sleep < after || sleep > after+period) {
			t.Errorf("asked for %v, and sleeps %v", after, sleep)
		}
		now = now.Add(sleep + 2*time.Second)
	}
}

func TestDevicesPastTheLimitCostRedisNothing(t *testing.T) {
	t.Parallel()
	server, now, ids := startRedis(t), time.Now(), randomIDs(2000)
	first, _ := replica(t, server, period, 1000)
	sleeps := map[string]time.Duration{}
	for _, id := range ids {
		sleeps[id] = first.Sleep(id, now, 0)
	}

	second, _ := replica(t, server, period, 1000)
	client := goredis.NewClient(&goredis.Options{Addr: server.Addr})
	defer client.Close()
	scripts := func() string {
		return client.InfoMap(t.Context(), "commandstats").Item("Commandstats", "cmdstat_evalsha")
	}
	eventually(t, "a wake without a script", func() bool {
		before := scripts()
		second.Sleep("one too many", now, 0)
		return before != "" && scripts() == before
	})
	before := scripts()
	for _, id := range ids[1000:] {
		second.Sleep(id, now, 0)
	}
	if after := scripts(); after != before {
		t.Errorf("scripts went from %s to %s", before, after)
	}
	for _, id := range ids {
		if got := second.Sleep(id, now, 0); got != sleeps[id] {
			t.Fatalf("%s sleeps %v, and %v at the other replica", id, got, sleeps[id])
		}
	}
}

func TestOverdueDevicesAreCounted(t *testing.T) {
	bothStores(t, 10, func(t *testing.T, a, b *table) {
		start := time.Now()
		a.Sleep("gone", start, 0)
		a.Sleep("asleep for the night", start, 8*time.Hour)
		if got, want := b.count(start.Add(3*period/2)), (count{Devices: 2}); got != want {
			t.Errorf("before a wake was missed: got %+v, want %+v", got, want)
		}
		late := start.Add(3 * period)
		if a != b {
			late = late.Add(2 * period) // Redis's lease
		}
		if got, want := b.count(late), (count{Devices: 2, Overdue: 1}); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}

func TestFullTableFallsBackOnThePhase(t *testing.T) {
	bothStores(t, 3, func(t *testing.T, a, b *table) {
		now := time.Now()
		byPhase := func(id string) time.Duration {
			return stagger.Schedule{Period: period, Phase: stagger.PhaseOf(id, "")}.Next(now.Add(period / 2)).Sub(now)
		}
		if long := strings.Repeat("x", 129); a.Sleep(long, now, 0) != byPhase(long) || a.count(now).Devices != 0 {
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
	table, now := inMemory(t, 10), time.Now()
	table.Sleep("gone", now, 0)
	table.Sleep("asleep for the night", now, 8*time.Hour)
	table.Sleep("new", now.Add(3*period), 0)
	if table.count(now).Devices != 3 {
		t.Error("a device lost its slot for two missed wakes")
	}
	table.Sleep("newer", now.Add(4*period), 0)
	if n := table.count(now).Devices; n != 3 {
		t.Errorf("%d slots, want all but the absent device's", n)
	}
}

func TestAbsentDevicesLoseTheirSlotsInRedis(t *testing.T) {
	t.Parallel()
	table, _ := replica(t, startRedis(t), time.Second, 2)
	table.Sleep("asleep for the night", time.Now(), 8*time.Hour)
	table.Sleep("gone", time.Now(), 0)
	eventually(t, "freeing the slot", func() bool {
		now := time.Now()
		return table.Sleep("new", now, 0) != table.SleepByPhase("new", now, 0)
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
	table.close() // sends what is pending

	other, _ := replica(t, server, period, 1e6)
	for _, id := range slices.Backward(ids) {
		if got := other.Sleep(id, now, 0); got != sleeps[id] {
			t.Errorf("%s sleeps %v, and slept %v before", id, got, sleeps[id])
		}
	}
}
