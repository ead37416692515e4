package cli

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/herd"
	"github.com/stagger/stagger/cmd/stagger/internal/report"
	"github.com/stagger/stagger/internal/units"
)

// The lines to paste hold no text from the input, so they are safe to run.

const cronCommand = "stagger cron PATH --spread"

// useTimer introduces timerCode.
const useTimer = "Wrap each client's command, or use the timer in Go:"

func (a analysis) herdAdvice(h herd.Herd) (blocks []report.Block) {
	gain := a.gain(h.Fleet)
	if a.isSeries() {
		gain = fmt.Sprintf("Spread evenly over %s, the load would stay near %s.", units.FormatDuration(h.Advised), a.load(h.SpreadPeak))
	}
	if !h.LikeCron {
		blocks = append(blocks, report.Text(gain+" "+useTimer), a.timerCode(h.Fleet))
	} else {
		blocks = append(blocks,
			report.Text(gain+" The herd falls on the clock's round minutes, as scheduled jobs do. To move those apart, run this on their crontabs or manifests:"),
			report.Code(cronCommand),
			report.Text("If instead one job runs on many machines, wrap its command, or use the timer in Go:"), a.timerCode(h.Fleet))
	}
	if h.Began.Sub(a.From) > 2*h.Period && !h.LikeCron && len(a.Spikes) == 0 {
		blocks = append(blocks, report.Text("If the herd began with a restart, and the first run cannot wait for its slot, add stagger.FirstWithin."))
	}
	return blocks
}

// gain says what the replay of a fleet showed, and what it assumed.
func (a analysis) gain(f herd.Fleet) string {
	assumed := "The log has no lasting names for them, so the replay gave each request a random phase."
	if len(f.Members) > 0 {
		assumed = fmt.Sprintf("The replay took each client's name in the log, such as %q, as its ID, and %q as the job.", f.Members[0], a.job)
	}
	return fmt.Sprintf("Once spread, these clients peak at %s instead of %s; even spacing would reach %s. %s", a.load(f.SpreadPeak), report.Number(f.Peak), report.Count(f.Floor), assumed)
}

func (a analysis) spikeAdvice() []report.Block {
	return []report.Block{
		report.Text("Spreading a timer does not help with a spike. If clients start together, as after a restart or a deploy, spread their first call. " +
			"If they all reconnect, or you cannot change them, let them in at a pace that the server can take, with package admit:"),
		report.Code(a.firstCallCode() + "\n" + a.admitCode()),
	}
}

// firstCallCode gives the first calls ten times as long as the widest spike took,
// which brings its peak down to about a tenth.
func (a analysis) firstCallCode() string {
	within := time.Duration(0)
	for _, s := range a.Spikes {
		within = max(within, 10*s.Width)
	}
	return fmt.Sprintf("stagger.Every(ctx, period, job, stagger.FirstWithin(%s))", goDuration(min(max(within.Round(time.Minute), time.Minute), 5*time.Minute)))
}

// admitCode starts from a rate that the server is known to bear: twice the mean
// of a log. A series need not count requests.
func (a analysis) admitCode() string {
	if a.isSeries() {
		return "admit.New(perSecond).Handler(next)"
	}
	return fmt.Sprintf("admit.New(%.0f).Handler(next) // requests a second; use what the server can take", max(math.Ceil(2*a.Mean/10)*10, 10))
}

func (a analysis) timerCode(f herd.Fleet) report.Code {
	return report.Code(a.commandFor(f) + "\n" + a.goFor(f))
}

func (a analysis) commandFor(f herd.Fleet) string {
	job := a.job
	if strings.Trim(strings.ToLower(job), "abcdefghijklmnopqrstuvwxyz0123456789-_./") != "" {
		job = "'" + strings.ReplaceAll(job, "'", `'\''`) + "'"
	}
	return fmt.Sprintf(`stagger run --every %s --id "$ID" --job %s -- COMMAND`, units.FormatDuration(f.Advised), job)
}

func (a analysis) goFor(f herd.Fleet) string {
	return fmt.Sprintf("stagger.Every(ctx, %s, job, stagger.WithID(id, %q))", goDuration(f.Advised), a.job)
}

// goDuration writes a duration as Go code, in the largest unit that divides it.
func goDuration(d time.Duration) string {
	for _, unit := range []struct {
		length time.Duration
		name   string
	}{{time.Hour, "Hour"}, {time.Minute, "Minute"}, {time.Second, "Second"}} {
		if d%unit.length == 0 {
			return fmt.Sprintf("%d*time.%s", d/unit.length, unit.name)
		}
	}
	return fmt.Sprintf("%d*time.Millisecond", d.Milliseconds())
}
