package schedule

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	_ "time/tzdata" // the tests must not depend on the machine's zone files

	"github.com/stagger/stagger"
	"github.com/stagger/stagger/cmd/stagger/internal/cronexpr"
	"github.com/stagger/stagger/internal/load"
)

const day = 24 * time.Hour

// A host runs a job in a synctest bubble, whose time begins at a midnight UTC.
// Its wall clock can be stepped, which is also how a suspend looks.
type host struct {
	Job
	takes time.Duration
	fails int // attempts to come that fail

	midnight time.Time
	skew     atomic.Int64
	starts   []time.Duration // by the wall clock, from midnight
	warnings []string
	outcome  error
}

func newHost(j Job) *host {
	h := &host{Job: j, midnight: time.Now().Round(0)}
	h.Name = "job"
	h.Warn = func(err error) { h.warnings = append(h.warnings, err.Error()) }
	return h
}

func (h *host) now() time.Time       { return time.Now().Round(0).Add(time.Duration(h.skew.Load())) }
func (h *host) step(d time.Duration) { h.skew.Add(int64(d)) }

func (h *host) stepAfter(wait, d time.Duration) { time.AfterFunc(wait, func() { h.step(d) }) }

var errOff, errFailed = errors.New("switched off"), errors.New("job failed")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func instant(text string) time.Time { return must(time.Parse(time.RFC3339, text)) }

func cron(expr, zone string) Times {
	return must(cronexpr.Parse(expr, must(time.LoadLocation(zone)), 0))
}

// up runs the job until the host is switched off, after d.
func (h *host) up(d time.Duration) {
	ctx, cancel := context.WithCancelCause(context.Background())
	defer time.AfterFunc(d, func() { cancel(errOff) }).Stop()
	l := loop{Job: h.Job, now: h.now, work: func(context.Context) error {
		h.starts = append(h.starts, h.now().Sub(h.midnight))
		time.Sleep(h.takes)
		if h.fails--; h.fails >= 0 {
			return errFailed
		}
		return nil
	}}
	h.outcome = l.run(ctx)
}

// cutShort switches the host off after d, during a run that lasts a minute.
func (h *host) cutShort(d time.Duration) {
	h.takes, h.fails = time.Minute, 1
	h.up(d + 1)
	h.takes = 0
}

func (h *host) expect(t *testing.T, starts string) {
	t.Helper()
	var want []time.Duration
	for text := range strings.FieldsSeq(starts) {
		d, err := time.ParseDuration(text)
		if err != nil {
			t.Fatal(err)
		}
		want = append(want, d)
	}
	if !slices.Equal(h.starts, want) {
		t.Errorf("started at %v, want %v", h.starts, want)
	}
}

func TestStarts(t *testing.T) {
	const m, hr = time.Minute, time.Hour
	half := stagger.Nth(1, 2)
	minutely := Job{Times: Every(m), Window: m, Phase: stagger.Nth(1, 6)}     // at :10
	hourly := Job{Times: cron("@hourly", "UTC"), Window: 10 * m, Phase: half} // at :05
	daily := Job{Times: cron("@daily", "UTC"), Window: 12 * hr, Phase: half}  // at 06:00
	retried := daily
	retried.Retries = 1

	for _, c := range []struct {
		name  string
		job   Job
		state bool
		life  func(*host)
		want  string
	}{
		{"once", Job{Window: 10 * m, Phase: half}, false, func(h *host) { h.step(7 * m); h.up(hr) }, "12m"},
		{"once, across a suspend", Job{Window: 10 * m, Phase: half}, false, func(h *host) { h.stepAfter(m, hr); h.up(hr) }, "1h5m"},
		{"each period", minutely, false, func(h *host) { h.step(21 * time.Second); h.up(2 * m) }, "1m10s 2m10s"},
		{"restarted before a late offset", Job{Times: daily.Times, Window: day, Phase: stagger.Nth(19, 24)}, false,
			func(h *host) { h.step(8 * hr); h.up(day) }, "19h"},
		{"a long run skips slots", minutely, false, func(h *host) { h.takes = 90 * time.Second; h.up(4 * m) }, "10s 2m10s"},
		{"a failure ends nothing", minutely, false, func(h *host) { h.fails = 9; h.up(2 * m) }, "10s 1m10s"},
		{"close times where summer time begins", Job{Times: cron("10 1,2 * * *", "Europe/London")}, false,
			func(h *host) {
				h.midnight = instant("2025-03-30T00:00:00Z")
				h.step(time.Until(h.midnight))
				h.up(4 * hr)
			}, "1h 1h10m"},

		{"restarted just after its run", hourly, false, func(h *host) { h.up(5*m + 1); h.up(hr) }, "5m 1h5m"},
		{"restarted with a later offset", hourly, true,
			func(h *host) { h.up(6 * m); h.Phase = stagger.Nth(9, 10); h.up(70 * m) }, "5m 1h9m"},
		{"restarted with the clock behind", hourly, true, func(h *host) { h.up(6 * m); h.step(-10 * m); h.up(70 * m) }, "5m 1h5m"},
		{"state from a clock far ahead", hourly, true,
			func(h *host) { h.step(999 * day); h.up(6 * m); h.step(-999 * day); h.starts = nil; h.up(hr) }, "1h5m"},
		{"up one hour a day", daily, true, func(h *host) {
			for h.step(20 * hr); h.now().Sub(h.midnight) < 3*day; h.step(23 * hr) {
				h.up(hr)
			}
		}, "44h2m30s 68h2m30s"},
		{"many missed slots run once", hourly, true, func(h *host) { h.up(30 * m); h.step(9 * hr); h.up(10 * m); h.up(30 * m) }, "5m 9h32m30s 10h5m"},
		{"a near slot stands in for a missed one", hourly, true, func(h *host) { h.up(m); h.step(2 * hr); h.up(30 * m) }, "2h5m"},
		{"switched off before catching up", hourly, true, func(h *host) { h.up(m); h.step(30 * m); h.up(m); h.up(5 * m) }, "34m30s"},

		{"cut short", daily, true, func(h *host) { h.cutShort(6 * hr); h.up(day) }, "6h 30h"},
		{"cut short, with a retry", retried, true, func(h *host) { h.cutShort(6 * hr); h.up(hr); h.up(day) }, "6h 6h3m30s 30h"},
		{"cut short too often", retried, true, func(h *host) { h.cutShort(6 * hr); h.cutShort(3 * m); h.up(day) }, "6h 6h3m30s 30h"},
		{"cut short, with the clock behind", retried, true, func(h *host) { h.cutShort(6 * hr); h.step(-hr); h.up(day + hr) }, "6h 6h 30h"},
		{"stopped during a run that succeeds", retried, true, func(h *host) { h.takes = m; h.up(6*hr + 1); h.up(day) }, "6h 30h"},

		{"suspended", minutely, false, func(h *host) { h.stepAfter(20*time.Second, hr+25*time.Second); h.up(2 * m) }, "10s 1h2m10s"},
		{"suspended over a slot", daily, false, func(h *host) { h.stepAfter(hr+1, 8*hr); h.up(day) }, "30h"},
		{"suspended over a slot, with state", daily, true, func(h *host) { h.stepAfter(hr+1, 8*hr); h.up(day) }, "9h3m30s 30h"},
		{"paused briefly over a slot", hourly, false, func(h *host) { h.stepAfter(4*m+1, m); h.up(hr - m) }, "8m30s"},
		{"set back an hour", minutely, false, func(h *host) { h.stepAfter(20*time.Second, -hr); h.up(3 * m) }, "10s -57m50s"},
		{"set back over a run", daily, false, func(h *host) { h.stepAfter(6*hr+1, -2*hr); h.up(33 * hr) }, "6h 30h"},
		{"set back during a run", daily, false, func(h *host) { h.takes = m; h.stepAfter(6*hr+1, -2*hr); h.up(33 * hr) }, "6h 30h"},
		{"set back by a millisecond", minutely, false, func(h *host) { h.stepAfter(1, -time.Millisecond); h.up(2 * m) }, "10s 1m10s"},
		{"set forward and back", hourly, false, func(h *host) { h.stepAfter(6*m+1, 999*day); h.stepAfter(20*m+1, -999*day); h.up(70 * m) }, "5m 1h5m"},
		{"set back before catching up", daily, true,
			func(h *host) { h.up(m); h.step(20*hr - m); h.stepAfter(1, -hr); h.up(10 * m) }, "19h3m"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.state {
				c.job.StateFile = filepath.Join(t.TempDir(), "state")
			}
			synctest.Test(t, func(t *testing.T) {
				h := newHost(c.job)
				c.life(h)
				h.expect(t, c.want)
			})
		})
	}
}

func TestLostRunsAreReported(t *testing.T) {
	daily := Job{Times: Every(day), Window: day, Phase: stagger.Nth(1, 4)} // at 06:00
	synctest.Test(t, func(t *testing.T) {
		h := newHost(daily)
		h.stepAfter(time.Hour+1, 8*time.Hour)
		h.up(2 * time.Hour)
		h.StateFile = filepath.Join(t.TempDir(), "state")
		h.cutShort(20 * time.Hour)
		h.up(day + time.Hour)
		h.up(time.Hour)
		if len(h.warnings) != 2 || !strings.Contains(h.warnings[0], "skipped") || !strings.Contains(h.warnings[1], "cut short") {
			t.Errorf("warnings %q", h.warnings)
		}
	})
}

func TestAlwaysLateStillRuns(t *testing.T) {
	now := instant("2025-01-01T00:00:00Z")
	p := newPacer(Job{Times: Every(time.Minute), Window: time.Minute}, now, record{})
	for range maxMisses + 1 {
		now = now.Add(p.nap(now) + 10*time.Minute)
		if run, _ := p.wake(now); run {
			return
		}
	}
	t.Error("it never ran")
}

func TestFleetResumesWithoutAHerd(t *testing.T) {
	const members = 2000
	start := instant("2025-01-01T00:00:00Z")
	resume := start.Add(50*time.Hour + 30*time.Minute)
	for _, period := range []time.Duration{5 * time.Minute, time.Hour, day} {
		for _, off := range []bool{false, true} {
			starts := load.NewSeries(2 * maxCatchUp)
			for i := range members {
				j := Job{Times: Every(period), Window: period, Phase: stagger.PhaseOf("web-"+strconv.Itoa(i), ""), StateFile: "state"}
				p := newPacer(j, start, record{})
				if off {
					p = newPacer(j, resume, record{LastSlot: start})
				}
				now := resume
				for run, _ := p.wake(now); !run; run, _ = p.wake(now) {
					now = now.Add(p.nap(now))
				}
				starts.Add(now.Sub(resume))
			}
			if peak, _ := starts.Peak(); peak > 2*load.Floor(members, maxCatchUp) {
				t.Errorf("period %v, switched off %v: peak %d a second", period, off, peak)
			}
		}
	}
}

func TestRetries(t *testing.T) {
	for _, c := range []struct {
		retries, fails, attempts int
		outcome                  error
	}{{0, 1, 1, errFailed}, {2, 2, 3, nil}, {2, 9, 3, errFailed}, {9, 0, 1, nil}} {
		synctest.Test(t, func(t *testing.T) {
			h := newHost(Job{Retries: c.retries})
			h.fails = c.fails
			h.up(time.Hour)
			if len(h.starts) != c.attempts || !errors.Is(h.outcome, c.outcome) || len(h.warnings) != c.attempts-1 {
				t.Errorf("%+v: %d attempts, outcome %v, warnings %q", c, len(h.starts), h.outcome, h.warnings)
			}
		})
	}
}

func TestSignalEndsTheWaitForARetry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHost(Job{Retries: 1000})
		h.fails = 1000
		if h.up(time.Minute); !errors.Is(h.outcome, errOff) || time.Since(h.midnight) != time.Minute {
			t.Errorf("ended after %v with %v", time.Since(h.midnight), h.outcome)
		}
	})
}
