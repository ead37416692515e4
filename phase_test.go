package stagger_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stagger/stagger"
	"github.com/stagger/stagger/internal/load"
)

// The vectors of docs/phases.md, computed by a separate program. If one fails,
// the change would move every deployed fleet.
func TestPhaseOfIsFrozen(t *testing.T) {
	for _, v := range []struct {
		id, job string
		phase   stagger.Phase
		offset  time.Duration
	}{
		{"web-0", "", 0x5B46444F2FEE5B38, 21392456207},
		{"web-1", "", 0xF97DBE08AF38D74D, 58474495532},
		{"web-1", "backup", 0x7CB8D7A1B2119DA3, 29231728190},
		{"app0017.us-east-1.example.com", "sync", 0xEC16D233D999E46A, 55333393344},
		{"rack2-node31b", "", 0xAE1CD1BC8F187949, 40807634842},
		{"db.eu1", "", 0x908968B830FB94A1, 33875801752},
		{"n18446744073709551617", "", 0x0342FFEB79E1873A, 764465045},
		{"24:6f:28:ab:cd:10", "", 0x1472ED2A644221BA, 4792718287},
		{"192.0.2.7", "", 0x98B83FBF7924F642, 35793685011},
		{"2001:db8::1:2", "", 0x01CE890B97F43DF1, 423463744},
	} {
		got := stagger.PhaseOf(v.id, v.job)
		if got != v.phase || got.Offset(time.Minute) != v.offset {
			t.Errorf("PhaseOf(%q, %q) = %#x at %d; want %#x at %d", v.id, v.job, got, got.Offset(time.Minute), v.phase, v.offset)
		}
	}
}

// The values here and in TestScheduleIsFrozen are those of commit dd08c71.
func TestNthIsFrozen(t *testing.T) {
	for _, v := range []struct {
		i, n  int
		phase stagger.Phase
	}{
		{0, 1, 0},
		{1, 2, 0x8000000000000000},
		{1, 3, 0x5555555555555556},
		{2, 3, 0xAAAAAAAAAAAAAAAB},
		{10, 60, 0x2AAAAAAAAAAAAAAB},
		{1999, 2000, 0xFFDF3B645A1CAC09},
		{12345, 50000, 0x3F34D6A161E4F766},
	} {
		if got := stagger.Nth(v.i, v.n); got != v.phase {
			t.Errorf("Nth(%d, %d) = %#x, want %#x", v.i, v.n, got, v.phase)
		}
	}
}

// Periods of 7 minutes and 7 days do not divide a day, so they also show where
// periods are counted from.
func TestScheduleIsFrozen(t *testing.T) {
	const day = 24 * time.Hour
	after := time.Date(2026, 6, 10, 14, 0, 7, 0, time.FixedZone("CEST", 2*60*60))
	for _, v := range []struct {
		period, window time.Duration
		next           string
	}{
		{1500 * time.Millisecond, 0, "2026-06-10T12:00:08.034811405Z"},
		{time.Minute, 0, "2026-06-10T12:00:21.392456207Z"},
		{7 * time.Minute, 0, "2026-06-10T12:01:29.74719345Z"},
		{time.Hour, 5 * time.Minute, "2026-06-10T12:01:46.962281036Z"},
		{day, 0, "2026-06-11T08:33:25.136938434Z"},
		{7 * day, 0, "2026-06-13T11:53:55.958569039Z"},
		{7 * day, time.Hour, "2026-06-11T00:21:23.547372434Z"},
	} {
		s := stagger.Schedule{Period: v.period, Window: v.window, Phase: stagger.PhaseOf("web-0", "")}
		if got := s.Next(after).UTC().Format(time.RFC3339Nano); got != v.next {
			t.Errorf("period %v, window %v: Next = %s, want %s", v.period, v.window, got, v.next)
		}
	}
}

func TestSpellingsShareAPhase(t *testing.T) {
	for _, spellings := range [][]string{
		{"24:0a:c4:00:cd:10", "24-0A-C4-00-CD-10", "240a.c400.cd10", "240AC400CD10", "240ac4-00cd10", "24.0a.c4.00.cd.10", "24:a:c4:0:cd:10", " 24:0a:c4:00:cd:10\r\n"},
		{"192.0.2.7", "::ffff:192.0.2.7", "::FFFF:c000:207"},
		{"2001:db8::1", "2001:0DB8:0:0:0:0:0:1", "2001:db8::1%eth0"},
		{"web-7", "WEB-007", "\tweb-7 "},
	} {
		for _, other := range spellings[1:] {
			if stagger.PhaseOf(other, "j") != stagger.PhaseOf(spellings[0], "j") {
				t.Errorf("%q and %q have different phases", other, spellings[0])
			}
		}
	}
}

func TestParseMACRefusesLookalikes(t *testing.T) {
	for _, id := range []string{"", "192.168.100.200", "1-2-3-4-5-6", "24:6f:28:ab:cd", "24:6f-28:ab:cd:10", "24:6f:28:ab:cd:1g", "246f28abcd1", "246f28abcd100", "24::28:ab:cd:10", "1:2:3:4:5:6:7:8"} {
		if mac, ok := stagger.ParseMAC(id); ok {
			t.Errorf("ParseMAC(%q) = %#x, want no MAC", id, mac)
		}
	}
}

func FuzzPhaseOf(f *testing.F) {
	for _, id := range []string{"web-007.eu1", "24:6F:28:ab:cd:10", "246f.28ab.cd10", "::ffff:1.2.3.4", "9", ".1", ""} {
		f.Add(id)
	}
	f.Fuzz(func(t *testing.T, id string) {
		same := " " + strings.ToLower(id) + "\n"
		if mac, ok := stagger.ParseMAC(id); ok {
			same = fmt.Sprintf("%012X", mac)
		}
		if stagger.PhaseOf(id, "j") != stagger.PhaseOf(same, "j") {
			t.Errorf("%q and %q have different phases", id, same)
		}
	})
}

func peak(n int, window time.Duration, phase func(i int) stagger.Phase) int {
	series := load.NewSeries(window)
	for i := range n {
		series.Add(phase(i).Offset(window))
	}
	count, _ := series.Peak()
	return count
}

func TestNumberedFleetsStayNearTheFloor(t *testing.T) {
	for _, fleet := range []struct {
		name    string
		size    int
		window  time.Duration
		id      func(i int) string
		ceiling int
	}{
		{"names", 2000, 5 * time.Minute, func(i int) string { return fmt.Sprint("web-", i, ".eu1") }, 8},
		{"IPv4", 2000, 5 * time.Minute, func(i int) string { return fmt.Sprintf("198.18.%d.%d", i/256, i%256) }, 8},
		{"IPv6", 2000, 5 * time.Minute, func(i int) string { return fmt.Sprintf("2001:db8::%x", i) }, 8},
		{"MACs in steps of 4", 1000, time.Minute, func(i int) string { return fmt.Sprintf("%012x", 0x246f28000000+4*i) }, 19},
	} {
		for _, job := range []string{"", "reload", "backup", "renew"} {
			got := peak(fleet.size, fleet.window, func(i int) stagger.Phase { return stagger.PhaseOf(fleet.id(i), job) })
			if got > fleet.ceiling {
				t.Errorf("%s, job %q: peak %d, want at most %d", fleet.name, job, got, fleet.ceiling)
			}
		}
	}
}

func TestJobsOfOneMemberAreUnrelated(t *testing.T) {
	if got := peak(2000, 5*time.Minute, func(i int) stagger.Phase { return stagger.PhaseOf("web-1", fmt.Sprint("job-", i)) }); got > 22 {
		t.Errorf("2,000 jobs of one member peak at %d a second, more than a hash would", got)
	}
}

func TestNthReachesTheFloor(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		n, window := 1+random.IntN(5000), time.Duration(1+random.IntN(600))*time.Second
		if got := peak(n, window, func(i int) stagger.Phase { return stagger.Nth(i, n) }); got != load.Floor(n, window) {
			t.Fatalf("%d members over %v: peak %d, floor %d", n, window, got, load.Floor(n, window))
		}
	}
}

func TestOffsetStaysInsideTheWindow(t *testing.T) {
	for _, window := range []time.Duration{1, time.Minute, math.MaxInt64} {
		if got := stagger.Phase(math.MaxUint64).Offset(window); got != window-1 {
			t.Errorf("last offset in %d = %d", window, got)
		}
	}
	for _, window := range []time.Duration{0, -time.Minute} {
		if got := stagger.Phase(1 << 63).Offset(window); got != 0 {
			t.Errorf("offset in %v = %v, want 0", window, got)
		}
	}
}

func TestWrongConstantsPanic(t *testing.T) {
	for name, call := range map[string]func(){
		"Nth past the end":     func() { stagger.Nth(3, 3) },
		"Nth below zero":       func() { stagger.Nth(-1, 3) },
		"no period":            func() { stagger.Schedule{}.Next(time.Now()) },
		"window over period":   func() { stagger.Schedule{Period: 1, Window: 2}.Next(time.Now()) },
		"ticker of no period":  func() { stagger.NewTicker(0) },
		"Every with no job":    func() { stagger.Every(t.Context(), time.Second, nil) },
		"negative FirstWithin": func() { stagger.FirstWithin(-1) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if message, _ := recover().(string); !strings.HasPrefix(message, "stagger: ") {
					t.Errorf("recovered %q, want a message from stagger", message)
				}
			}()
			call()
		})
	}
}

func TestGapBetweenTwoJobsIsTheSameOnNumberedMembers(t *testing.T) {
	gap := func(id string) stagger.Phase { return stagger.PhaseOf(id, "flush") - stagger.PhaseOf(id, "health") }
	first := gap("web-0")
	if apart := min(first, -first).Offset(time.Minute); apart >= time.Second {
		t.Errorf("the manual's example is %v apart", apart)
	}
	for i := range 1000 {
		if gap(fmt.Sprint("web-", i)) != first {
			t.Fatalf("web-%d has another gap", i)
		}
	}
}
