package telling

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/cause"
	"github.com/stagger/stagger/cmd/stagger/internal/finding"
	"github.com/stagger/stagger/cmd/stagger/internal/logs"
	"github.com/stagger/stagger/cmd/stagger/internal/report"
	"github.com/stagger/stagger/cmd/stagger/internal/traffic"
	"github.com/stagger/stagger/internal/units"
)

// verdict is the answer in one line. It opens with what explains most of the peak.
func (a Analysis) verdict() string {
	herds, ripples := a.herdsAndRipples()
	if a.SpikeLeads() {
		text := a.spikeVerdict()
		switch {
		case len(herds) > 0:
			text += fmt.Sprintf(" Far below that, %s.", a.herdPhrase(herds[0]))
		case len(ripples) > 0:
			text += fmt.Sprintf(" The ripple every %s is nothing to fix.", units.FormatDuration(ripples[0].Period))
		case a.HighestSpike().Cause == cause.Unknown:
			return a.noHerdVerdict() + " " + text
		}
		return text
	}
	switch {
	case len(herds) == 1:
		return fmt.Sprintf("Found 1 herd: %s.", a.herdPhrase(herds[0]))
	case len(herds) > 1:
		return fmt.Sprintf("Found %d herds. In the largest, %s.", len(herds), a.herdPhrase(herds[0]))
	case len(ripples) > 0 && ripples[0].Apart:
		return "Nothing to fix: the bursts are those of jobs that are already spread."
	case len(ripples) > 0:
		return fmt.Sprintf("Nothing to fix: %s, but other traffic sets the peak.", a.herdPhrase(ripples[0]))
	}
	return a.noHerdVerdict()
}

func (a Analysis) herdsAndRipples() (herds, ripples []cause.Herd) {
	if first := slices.IndexFunc(a.Herds, func(h cause.Herd) bool { return h.Ripple }); first >= 0 {
		return a.Herds[:first], a.Herds[first:]
	}
	return a.Herds, nil
}

func (a Analysis) spikeVerdict() string {
	s := a.HighestSpike()
	clients := report.Counted(s.Clients, "client")
	switch s.Cause {
	case cause.Retries:
		if len(s.Gaps) == 0 {
			return fmt.Sprintf("Found a retry storm: about %s came back together again and again.", clients)
		}
		return fmt.Sprintf("Found a retry storm: %s came back together in %d waves.", clients, len(s.Gaps)+1)
	case cause.Restart:
		return fmt.Sprintf("Found a restart: about %s came at once.", clients)
	case cause.Expiry:
		return fmt.Sprintf("Found a stampede: %s for the same thing came at once.", report.Counted(s.Requests, "request"))
	}
	if len(a.Spikes) == 1 {
		return fmt.Sprintf("Found 1 one-off spike, of %s.", a.requests(s.Peak))
	}
	return fmt.Sprintf("Found %d spikes that keep no period, of up to %s.", len(a.Spikes), a.requests(s.Peak))
}

func (a Analysis) noHerdVerdict() string {
	shortest := units.FormatDuration(a.shortestPeriod())
	switch {
	case a.IsSeries() && !a.Periods.Any():
		return "Cannot tell: the series is too short or too coarse to show a herd."
	case a.repeatingSpike() > 0:
		return fmt.Sprintf("Too short to tell: spikes came %s apart, but too few times to be sure of a herd.", units.FormatDuration(a.repeatingSpike()))
	case a.tooShort():
		return fmt.Sprintf("Too short to tell: the log spans only %s.", units.FormatDuration(a.To.Sub(a.From)))
	case a.tooCoarse() && !a.IsSeries():
		return fmt.Sprintf("Too coarse to tell: no herd repeats every %s or more, but a faster one would not show.", shortest)
	case a.tooCoarse():
		return fmt.Sprintf("No herd on any period from %s to %s.", shortest, units.FormatDuration(a.Periods.Longest))
	}
	return "No herd."
}

// shortestPeriod returns that of the fastest herd that the input could show.
func (a Analysis) shortestPeriod() time.Duration {
	if slices.ContainsFunc(a.Input.Sources, func(s logs.Source) bool { return s.WholeMinutes }) {
		return 3 * time.Minute // a burst may fill a third of its cycle
	}
	return a.Periods.Shortest
}

// tooCoarse reports whether the input would hide a herd of every minute, the
// shortest that cron can make.
func (a Analysis) tooCoarse() bool { return a.shortestPeriod() > time.Minute }

// tooShort reports whether a log has so few seconds that chance could explain any
// beat among them.
func (a Analysis) tooShort() bool { return !a.IsSeries() && a.To.Sub(a.From) < time.Minute }

// repeatingSpike returns the round time between two spikes that are alike, if
// the input is too short to show a herd of that period, and otherwise 0.
func (a Analysis) repeatingSpike() time.Duration {
	for _, s := range a.Spikes {
		if s.After > a.Periods.Longest {
			return s.After
		}
	}
	return 0
}

func (a Analysis) herdPhrase(h cause.Herd) string {
	period, requests := units.FormatDuration(h.Period), report.Counted(h.Requests, "request")
	switch {
	case a.IsSeries():
		return "load spikes every " + period
	case h.Cause == cause.Controller:
		return fmt.Sprintf("a controller sends about %s at once every %s", requests, period)
	case h.Cause == cause.Expiry:
		return fmt.Sprintf("a stampede of about %s comes every %s", requests, period)
	case h.Missing == cause.OwnTimer && len(h.Senders) > 0:
		return fmt.Sprintf("a timer on %s sends about %s every %s", names(h.Senders), requests, period)
	case len(h.Members) > 0 && !h.Relayed:
		return fmt.Sprintf("%s fire together every %s", report.Counted(len(h.Members), "client"), period)
	}
	return fmt.Sprintf("about %s come together every %s", requests, period)
}

// summary gives each finding a paragraph that can stand alone, and its fix.
func (a Analysis) summary() (blocks []report.Block) {
	add := func(format string, args ...any) { blocks = append(blocks, report.Text(fmt.Sprintf(format, args...))) }
	var given []fix
	advise := func(f fix) {
		if !slices.ContainsFunc(given, func(other fix) bool { return f.text == other.text && slices.Equal(f.lines(), other.lines()) }) {
			blocks, given = append(blocks, f.blocks()...), append(given, f)
		}
	}
	spikes := func() {
		for _, s := range a.spikeOfEachCause() {
			add("%s %s", a.spikeSummary(s), because(s.Diagnosis))
			advise(a.spikeFix(s))
		}
	}
	if a.SpikeLeads() {
		spikes()
	}
	for i, h := range a.Herds {
		if h.Ripple {
			add("%s %s", a.herdSummary(i+1, h), a.herdFix(h).text)
			continue
		}
		add("%s %s", a.herdSummary(i+1, h), because(h.Diagnosis))
		if h.Jobs != nil {
			blocks = append(blocks, jobTable(h.Jobs))
		}
		advise(a.herdFix(h))
	}
	if !a.SpikeLeads() {
		spikes()
	}
	for _, note := range a.notes() {
		add("%s", note)
	}
	return blocks
}

func because(d cause.Diagnosis) string { return fmt.Sprintf("Cause: %s. %s", d.Cause, d.Evidence) }

// notes are what else the reader must know to trust the verdict.
func (a Analysis) notes() (notes []string) {
	add := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
	switch {
	case len(a.Herds) == 0:
		add("%s", a.noHerd())
	case a.showsReplay():
		add("Replayed with each herd spread, the log's peak falls from %s to %s.", report.Number(a.Peak), report.Number(a.ReplayedPeak))
	case a.IsSeries() && a.tooCoarse():
		add("The samples are %s apart. A herd that comes more often than every %s would not show, or would seem to have a longer period.",
			units.FormatDuration(a.Step), units.FormatDuration(a.shortestPeriod()))
	}
	named := slices.ContainsFunc(a.Herds, func(h cause.Herd) bool { return h.Jobs != nil })
	switch {
	case a.Schedules != nil && len(a.Herds) > 0 && !named && !a.Ambiguous:
		add("No job in the schedules starts with the bursts, and only then.")
	case named && a.zone() == "":
		add("The input's times name no zone. The jobs match if they are %s.", time.Time{}.In(time.FixedZone("", int(a.Shift.Seconds()))).Format("UTC-07:00"))
	}
	if a.Ambiguous {
		add("Jobs of several minutes fit some bursts, and samples %s apart cannot tell which. Export with a step of 1m or less.", units.FormatDuration(a.Step))
	}
	if named && a.OtherShifts {
		add("In another zone, other jobs would match as well. If that zone is wrong, set TZ to the graph's.")
	}
	if a.Daily {
		add("The load also swells and ebbs with the day. That is daily traffic, and nothing to fix.")
	}
	if a.SampledEvery > 0 {
		add("The log has requests during only one stretch of every %s, for many paths. It looks like a sample, not a timer; --client none judges by timing alone.",
			units.FormatDuration(a.SampledEvery))
	}
	if a.IsSeries() {
		for _, f := range a.Fleets {
			add("%s series each spike every %s, but at times of their own: they are already spread.", report.Count(len(f.Members)), units.FormatDuration(f.Period))
		}
	}
	if n := len(a.Input.Stretches); n > 1 {
		add("The samples lie in %d stretches of time, far apart. Each was searched; this report is on the one from %s, which has the highest herd or else the highest peak.", n, a.moment(a.From))
	}
	for _, warning := range a.Warnings {
		add("Note: %s.", warning)
	}
	return notes
}

// showsReplay reports whether the replay is what the fixes would do, and a gain.
func (a Analysis) showsReplay() bool {
	herds, _ := a.herdsAndRipples()
	return !a.IsSeries() && len(herds) > 0 && a.ReplayedPeak < a.Peak && !slices.ContainsFunc(herds, func(h cause.Herd) bool { return !spreads(h) })
}

func (a Analysis) herdSummary(number int, h cause.Herd) string {
	peak := a.requests(h.Peak)
	if a.IsSeries() {
		peak = a.peakAgainstBaseline(h)
	}
	return fmt.Sprintf("%s comes every %s, first at %s, and peaks at %s.%s",
		herdName(number, h), units.FormatDuration(h.Period), a.moment(h.Starts[0]), peak, a.leaders(h.Who))
}

func herdName(number int, h cause.Herd) string {
	if h.Ripple {
		return fmt.Sprint("Ripple ", number)
	}
	return fmt.Sprint("Herd ", number)
}

// spikeOfEachCause returns the highest spike of each cause, the highest first.
func (a Analysis) spikeOfEachCause() (spikes []cause.Spike) {
	for _, s := range slices.SortedStableFunc(slices.Values(a.Spikes), func(x, y cause.Spike) int { return cmp.Compare(y.Peak, x.Peak) }) {
		if !slices.ContainsFunc(spikes, func(other cause.Spike) bool { return other.Cause == s.Cause }) {
			spikes = append(spikes, s)
		}
	}
	return spikes
}

func (a Analysis) spikeSummary(s cause.Spike) string {
	text := fmt.Sprintf("A spike reached %s at %s", a.requests(s.Peak), a.moment(s.At))
	switch number, first := a.herdAt(s); {
	case first:
		return text + fmt.Sprintf(", as herd %d began.", number)
	case number > 0:
		return text + fmt.Sprintf(", on top of herd %d.", number)
	}
	return text + "." + a.leaders(s.Who)
}

// herdAt returns the number of a herd that has a burst during a spike, or 0, and
// whether that burst is its first.
func (a Analysis) herdAt(s cause.Spike) (number int, first bool) {
	for i, h := range a.Herds {
		near := min(h.Width+s.Width/2, h.Period/4)
		if burst := slices.IndexFunc(h.Starts, func(t time.Time) bool { return s.At.Sub(t).Abs() <= near }); burst >= 0 && !h.Ripple {
			return i + 1, burst == 0
		}
	}
	return 0, false
}

func names(all []string) string {
	var short []string
	for _, name := range all {
		short = append(short, shortened(name))
	}
	return strings.Join(short, ", ")
}

// leaders returns a sentence that names the largest groups. It only counts them
// if the load is split among so many that a few names would mislead.
func (a Analysis) leaders(who finding.Who) string {
	const most, smallest, leastTogether = 5, 0.05, 0.5
	by, groups := a.mainGroups(who)
	if a.IsSeries() && len(who.Series) > most && len(who.Breakdowns) > 0 {
		by, groups = a.fieldName(who.Breakdowns[0].Field), who.Breakdowns[0].Groups
	}
	if len(groups) == 0 || a.IsSeries() && len(a.Input.Series.Series) == 1 {
		return ""
	}
	all := len(groups)
	groups = slices.DeleteFunc(slices.Clone(groups[:min(len(groups), most)]), func(g finding.Group) bool { return g.Share < smallest })
	if totalShare(groups) < leastTogether {
		return fmt.Sprintf(" By %s: %s different ones, and none leads.", by, report.Count(all))
	}
	var names []string
	for _, g := range groups {
		names = append(names, fmt.Sprintf("%s (%s)", shortened(g.Name), percent(g.Share)))
	}
	return fmt.Sprintf(" By %s: %s.", by, strings.Join(names, ", "))
}

func totalShare(groups []finding.Group) (total float64) {
	for _, g := range groups {
		total += g.Share
	}
	return total
}

// mainGroups returns the breakdown that best says who it is: the one asked for,
// else the first of workload, user agent and path that covers most requests.
func (a Analysis) mainGroups(who finding.Who) (by string, groups []finding.Group) {
	if a.IsSeries() {
		return "series", who.Series
	}
	for _, b := range who.Breakdowns {
		if totalShare(b.Groups) >= 0.5 || b.Field == traffic.Chosen {
			return a.fieldName(b.Field), b.Groups
		}
	}
	return "", nil
}

// noHerd says what was looked for, and what could not have been seen.
func (a Analysis) noHerd() string {
	const finer = "Export a few hours with a step of 15s, or analyze a log."
	switch {
	case !a.Periods.Any() && a.IsSeries():
		return fmt.Sprintf("It holds %s. %s", a.contents(), finer)
	case a.shortestPeriod() > a.Periods.Longest || a.tooShort():
		return fmt.Sprintf("With only %s, no burst could have come back often enough to tell.", a.contents())
	}
	if a.IsSeries() && a.tooCoarse() { // the verdict has the range
		return fmt.Sprintf("Samples %s apart flatten any period under %s. %s", units.FormatDuration(a.Step), units.FormatDuration(a.shortestPeriod()), finer)
	}
	text := fmt.Sprintf("No herd comes on a period from %s to %s, the range that this input can show.",
		units.FormatDuration(a.shortestPeriod()), units.FormatDuration(a.Periods.Longest))
	if a.IsSeries() {
		text += " A rate() flattens any herd whose period divides its range, such as one of every minute under [1m]; irate() does not."
	}
	return text
}
