package quota

import (
	"log/slog"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagger/stagger/internal/fake"
	"github.com/stagger/stagger/internal/testenv"
	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/proxy/internal/disk"
	"github.com/stagger/stagger/proxy/internal/ledger"
	"github.com/stagger/stagger/proxy/internal/redis"
)

var quiet = slog.New(slog.DiscardHandler)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func openIn(dir, limits string, conn *redis.Conn) *Quota {
	folder := must(disk.Open(dir, quiet))
	c := Config{Name: "api", FileName: "api", Timeout: time.Second, Redis: conn, Folder: folder, Shared: folder.Share("api"), Log: quiet, Changed: func() {}}
	if limits != "" {
		c.Limits = must(units.ParseLimits(limits))
	}
	q := must(Open(c))
	q.Ready()
	return q
}

// call makes n calls, each as soon as it may.
func call(t *testing.T, q *Quota, n int) {
	t.Helper()
	for range n {
		for asked := time.Now(); q.Take(ledger.Call) != nil; time.Sleep(time.Millisecond) {
			if q.Want(ledger.Call); time.Since(asked) > time.Minute {
				t.Fatal("a call got no quota")
			}
		}
		q.Want(0)
		q.Settle(ledger.Call, true)
	}
}

// crash ends a quota without its last exchange and journal.
func crash(q *Quota) {
	close(q.closing)
	q.loops.Wait()
	q.journal.file.Close()
}

// wantLeft checks the longest limit, and closes the quota.
func wantLeft(t *testing.T, q *Quota, least, most float64) {
	t.Helper()
	defer q.Close()
	usage, _ := q.Usage()
	if left := usage[len(usage)-1].Remaining().Calls(); left < least || left > most {
		t.Errorf("%v calls are left, want %v to %v", left, least, most)
	}
}

func TestCrashesOfAQuietProxyCostOnlyItsCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		for range 50 {
			q := openIn(dir, "10000/d", nil)
			call(t, q, 1)
			crash(q)
		}
		wantLeft(t, openIn(dir, "10000/d", nil), 9950, 9950)
	})
}

func TestACrashCostsByTheRecentRate(t *testing.T) {
	for calm, least := range map[time.Duration]float64{0: 9800, 3 * time.Second: 9900} {
		synctest.Test(t, func(t *testing.T) {
			dir := t.TempDir()
			q := openIn(dir, "10000/d", nil)
			call(t, q, 100)
			time.Sleep(calm)
			crash(q)
			wantLeft(t, openIn(dir, "10000/d", nil), least, 9900)
		})
	}
}

func TestANewLimitKnowsTheCallsOfItsSpan(t *testing.T) {
	for _, before := range []string{"", "50/s", "1000/30d"} {
		synctest.Test(t, func(t *testing.T) {
			dir := t.TempDir()
			q := openIn(dir, before, nil)
			call(t, q, 10)
			time.Sleep(3 * time.Hour)
			call(t, q, 100)
			time.Sleep(time.Minute)
			q.Close()
			wantLeft(t, openIn(dir, "50/s,120/h", nil), 20, 20)
			wantLeft(t, openIn(dir, "120/d", nil), 10, 10)
		})
	}
}

func TestTheCountMovesFromTheFolderToRedis(t *testing.T) {
	server := must(fake.StartRedis(testenv.Program(t, "redis-server", "valkey-server")))
	defer server.Kill()
	conn := must(redis.Open(server.URL(), "stagger", quiet))
	defer conn.Close()

	// The last calls are in the journal of a proxy that started beside another.
	dir := t.TempDir()
	first, second := openIn(dir, "200/d", nil), openIn(dir, "200/d", nil)
	first.Close()
	call(t, second, 80)
	second.Close()

	openIn(dir, "200/d", conn).Close()
	wantLeft(t, openIn(t.TempDir(), "200/d", conn), 120, 120)
}

func TestOnlyALimitNeedsTheFolder(t *testing.T) {
	dir := t.TempDir()
	folder := must(disk.Open(dir, quiet))
	must(0, os.Remove(dir))
	q := must(Open(Config{Folder: folder, Shared: folder.Share("api"), Log: quiet}))
	defer q.Close()
	call(t, q, 1)
	if q.SetLimits(must(units.ParseLimits("10/d")), time.Second) == nil {
		t.Error("a limit was accepted that a restart would spend anew")
	}
}
