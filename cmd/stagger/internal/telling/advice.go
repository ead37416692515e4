package telling

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/cause"
	"github.com/stagger/stagger/cmd/stagger/internal/finding"
	"github.com/stagger/stagger/cmd/stagger/internal/report"
	"github.com/stagger/stagger/internal/units"
)

// A fix is what to do about one finding. Its lines are safe to paste: they hold
// no text from a log, and the names of files are quoted.
type fix struct {
	text                 string
	cron, command, query string
	golang, c            []string
}

func (f fix) lines() []string {
	return slices.DeleteFunc(slices.Concat([]string{f.cron, f.command, f.query}, f.golang, f.c), func(line string) bool { return line == "" })
}

func (f fix) blocks() []report.Block {
	if lines := f.lines(); len(lines) > 0 {
		return []report.Block{report.Text(f.text), report.Code(strings.Join(lines, "\n"))}
	}
	return []report.Block{report.Text(f.text)}
}

func (a Analysis) herdFix(h cause.Herd) fix {
	if h.Apart {
		return fix{text: "Nothing to fix: no two of these jobs start together. If one runs on many machines, stagger run spreads those."}
	}
	if h.Ripple {
		return fix{text: "Nothing to fix: other traffic sets the peak, and spreading this load would add to it."}
	}
	switch h.Cause {
	case cause.Timer:
		if h.Devices {
			return fix{
				text: "The clients are devices. Give each its own slot with stagger.h, which takes it from the MAC address:",
				c:    []string{"stagger_begin(&wake, &config, &state, millis(), wall_ms());", "deep_sleep_ms(stagger_sleep_ms(&wake, millis(), wall_ms()));"},
			}
		}
		return a.timerFix("Give each client its own slot. Wrap its command, or use the timer in Go:", h.Fleet)
	case cause.Schedule:
		f := a.timerFix("Move the schedules apart with the first line. If instead one job or timer runs on many machines, wrap its command or use the timer in Go:", h.Fleet)
		f.cron = a.cronCommand(h.Jobs)
		return f
	case cause.Controller:
		return fix{
			text:   "Give each object its own slot, in place of one period for all:",
			golang: []string{fmt.Sprintf("return ctrl.Result{RequeueAfter: stagger.RequeueAfter(req.String(), %s)}, nil", goDuration(h.Advised))},
		}
	case cause.Expiry:
		return expiryFix()
	}
	f := a.nextStep(h.Missing)
	if a.OnRoundMinutes(h.Herd) && a.Schedules == nil {
		f.text = "It starts on the clock's round minutes, as scheduled jobs do: --schedules PATH names them. " + f.text
	}
	return f
}

func (a Analysis) spikeFix(s cause.Spike) fix {
	const auto = "admit.Auto().Handler(next) // on the server"
	const keep = "retry.Keep(ctx, retry.Policy{}, session) // in a client that reconnects"
	switch s.Cause {
	case cause.Retries:
		return fix{
			text:   "Their backoff needs jitter, which package retry has. Until they have it, the server can pace them:",
			golang: []string{"retry.Policy{}.Do(ctx, call)", keep, auto},
		}
	case cause.Restart:
		// Ten times as long as the spike took brings its peak down to about a tenth.
		within := min(max((10*s.Width).Round(time.Minute), time.Minute), 5*time.Minute)
		return fix{
			text:   "Let them in at the server's own pace, and spread their reconnects and first calls:",
			golang: []string{fmt.Sprintf("stagger.Every(ctx, period, job, stagger.FirstWithin(%s))", goDuration(within)), auto, keep},
		}
	case cause.Expiry:
		return expiryFix()
	}
	return a.nextStep(s.Missing)
}

func expiryFix() fix {
	return fix{
		text:   "Let the callers share one load. Package refresh also renews the value before it expires; singleflight or stagger proxy would do too:",
		golang: []string{"value := refresh.New(ctx, load) // then value.Get(ctx)"},
	}
}

// nextStep says what to look at, where the cause is unknown.
func (a Analysis) nextStep(missing cause.Missing) fix {
	switch missing {
	case cause.ClientNames:
		return fix{text: "Next, name the field that holds the real client with --client, or analyze a log that has one."}
	case cause.LastingNames:
		return fix{text: "Next, name a field that lasts with --client, such as a device, user or workload."}
	case cause.OwnTimer:
		return fix{text: "Next, look at what runs there at that time: its crontab, systemctl list-timers, or the program's own timers."}
	case cause.Sweep:
		return fix{text: "Next, see whether that client started then. A controller visits every object when it starts, and its MaxConcurrentReconciles bounds that pass."}
	case cause.Trigger:
		return fix{text: "Next, compare these times with deploys, pushed messages and failures of the server."}
	}
	if len(a.Input.Series.Series) > 1 {
		return fix{text: "Next, analyze the server's access log for these times, which shows the clients and their paths."}
	}
	return fix{
		text:  "One series cannot show who. Next, analyze the server's access log for these times, or split the query by caller and export it again:",
		query: "sum by (source_workload) (irate(istio_requests_total[1m]))",
	}
}

func (a Analysis) timerFix(text string, f finding.Fleet) fix {
	return fix{
		text:    text,
		command: fmt.Sprintf(`stagger run --every %s --id "$ID" --job %s -- COMMAND`, units.FormatDuration(f.Advised), shellWord(a.Job)),
		golang:  []string{fmt.Sprintf("stagger.Every(ctx, %s, job, stagger.WithID(id, %q))", goDuration(f.Advised), a.Job)},
	}
}

// cronCommand spreads some jobs, or all if none is known.
func (a Analysis) cronCommand(jobs []cause.Job) string {
	if len(jobs) == 0 {
		return "stagger cron PATH --spread"
	}
	var paths, places []string
	for _, path := range a.Schedules {
		if strings.HasPrefix(path, "-") {
			path = "./" + path
		}
		paths = append(paths, shellWord(path))
	}
	for _, job := range jobs {
		places = append(places, regexp.QuoteMeta(job.Place()))
	}
	return fmt.Sprintf("stagger cron %s --only %s --spread", strings.Join(paths, " "), shellWord("^("+strings.Join(places, "|")+")$"))
}

func shellWord(text string) string {
	if strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz0123456789-_./") == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// spreads reports whether a herd's fix moves its requests, as the replay does.
func spreads(h cause.Herd) bool {
	return !h.Ripple && (h.Cause == cause.Timer || h.Cause == cause.Schedule || h.Cause == cause.Controller)
}

// gain says what the replay of a fleet showed, and what it assumed.
func (a Analysis) gain(f finding.Fleet) string {
	assumed := "The replay gave each request a random phase."
	if len(f.Members) >= finding.MinClients {
		assumed = fmt.Sprintf("The replay took each client's name in the log, such as %q, as its ID, and %q as the job.", f.Members[0], a.Job)
	}
	return fmt.Sprintf("Once spread, these requests peak at %s instead of %s; even spacing would reach %s. %s", a.load(f.SpreadPeak), report.Number(f.Peak), report.Count(f.Floor), assumed)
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
