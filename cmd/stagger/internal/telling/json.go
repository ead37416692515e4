package telling

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/stagger/stagger"
	"github.com/stagger/stagger/cmd/stagger/internal/cause"
	"github.com/stagger/stagger/cmd/stagger/internal/finding"
	"github.com/stagger/stagger/cmd/stagger/internal/report"
	"github.com/stagger/stagger/cmd/stagger/internal/traffic"
)

// An Object is the output of --json. The embedded pointers hold the fields that only one kind of input has.
type Object struct {
	Kind    string `json:"kind"`
	Verdict string `json:"verdict"`
	*logCountsJSON
	*seriesJSON
	SkippedLines      int         `json:"skipped_lines"`
	From              time.Time   `json:"from"`
	To                time.Time   `json:"to"`
	MeanPerSecond     float64     `json:"mean_per_second"`
	PeakPerSecond     float64     `json:"peak_per_second"`
	PeakAt            time.Time   `json:"peak_at"`
	ReplayedPerSecond float64     `json:"replayed_peak_per_second,omitempty"`
	ShortestPeriod    float64     `json:"shortest_period_seconds"`
	LongestPeriod     float64     `json:"longest_period_seconds"`
	TooCoarse         bool        `json:"too_coarse"`
	Job               string      `json:"job"`
	Herds             []herdJSON  `json:"herds"`
	Spikes            []spikeJSON `json:"spikes"`
	SpreadFleets      []fleetJSON `json:"spread_fleets"`
}

type logCountsJSON struct {
	Events      int    `json:"events"`
	Clients     int    `json:"clients"`
	StrayEvents int    `json:"stray_events"`
	TimingOnly  bool   `json:"timing_only"`
	ClientField string `json:"client_field,omitempty"`
}

type seriesJSON struct {
	Series      int     `json:"series"`
	Samples     int     `json:"samples"`
	StepSeconds float64 `json:"step_seconds"`
	Unit        string  `json:"unit,omitempty"`
}

type fleetJSON struct {
	PeriodSeconds float64 `json:"period_seconds"`
	*clientsJSON
}

type clientsJSON struct {
	Clients           int      `json:"clients"`
	PeakPerSecond     float64  `json:"peak_per_second"`
	FloorPerSecond    int      `json:"floor_per_second"`
	ReplayedPerSecond float64  `json:"replayed_peak_per_second"`
	SampleClients     []string `json:"sample_clients,omitempty"`
}

type herdJSON struct {
	fleetJSON
	causeJSON
	NothingToFix bool `json:"nothing_to_fix"`
	*logHerdJSON
	*seriesHerdJSON
	WidthSeconds  float64   `json:"width_seconds"`
	BeganAt       time.Time `json:"began_at"`
	LastAt        time.Time `json:"last_at"`
	Bursts        int       `json:"bursts"`
	OffsetSeconds *float64  `json:"clock_offset_seconds,omitempty"`
	whoJSON
	Command     string    `json:"command"`
	Go          string    `json:"go"`
	CronCommand string    `json:"cron_command,omitempty"`
	Jobs        []jobJSON `json:"jobs,omitzero"`
}

type causeJSON struct {
	Cause    cause.Cause `json:"cause"`
	Evidence string      `json:"evidence"`
	Advice   string      `json:"advice"`
}

type jobJSON struct {
	File string `json:"file"`
	Line int    `json:"line"`
	Name string `json:"name"`
}

type logHerdJSON struct {
	RequestsPerBurst int      `json:"requests_per_burst"`
	ShareOfPeak      float64  `json:"share_of_peak"`
	Paths            []string `json:"paths,omitempty"`
}

type seriesHerdJSON struct {
	Peak     float64 `json:"peak"`
	Baseline float64 `json:"baseline"`
	Within   string  `json:"within,omitempty"`
}

type spikeJSON struct {
	causeJSON
	At            time.Time `json:"at"`
	PeakPerSecond float64   `json:"peak_per_second"`
	Baseline      float64   `json:"baseline"`
	WidthSeconds  float64   `json:"width_seconds"`
	whoJSON
	Go []string `json:"go"`
}

type whoJSON struct {
	GroupedBy  string                 `json:"grouped_by,omitempty"`
	Groups     []groupJSON            `json:"groups"`
	Breakdowns map[string][]groupJSON `json:"breakdowns,omitempty"`
}

type groupJSON struct {
	Name  string  `json:"name"`
	Share float64 `json:"share"`
}

// Object returns the findings for programs.
func (a Analysis) Object() Object {
	object := Object{
		Verdict: a.verdict(), SkippedLines: a.Input.Skipped, From: a.From, To: a.To,
		MeanPerSecond: a.Mean, PeakPerSecond: a.Peak, PeakAt: a.PeakAt, ReplayedPerSecond: a.ReplayedPeak,
		ShortestPeriod: seconds(a.shortestPeriod()), LongestPeriod: seconds(a.Periods.Longest),
		TooCoarse: a.tooCoarse(), Job: a.Job, Herds: []herdJSON{}, Spikes: []spikeJSON{}, SpreadFleets: []fleetJSON{},
	}
	if set := a.Input.Series; set != nil {
		object.Kind, object.seriesJSON = "series", &seriesJSON{len(set.Series), set.Len(), seconds(set.Step), set.Unit}
	} else {
		object.Kind, object.logCountsJSON = "log", &logCountsJSON{a.Requests, a.Clients, a.Strays, a.TimingOnly, a.clientField()}
	}
	for _, h := range a.Herds {
		object.Herds = append(object.Herds, a.herdObject(h))
	}
	for _, s := range a.Spikes {
		f := a.spikeFix(s)
		object.Spikes = append(object.Spikes, spikeJSON{
			causeJSON: causeObject(s.Diagnosis, f),
			At:        s.At, PeakPerSecond: s.Peak, Baseline: s.Baseline, WidthSeconds: seconds(s.Width),
			whoJSON: a.whoObject(s.Who), Go: append([]string{}, f.golang...),
		})
	}
	for _, f := range a.spreadFleets() {
		object.SpreadFleets = append(object.SpreadFleets, fleetObject(f, len(f.Members)))
	}
	return object
}

func (a Analysis) herdObject(h cause.Herd) herdJSON {
	f := a.herdFix(h)
	object := herdJSON{
		causeJSON: causeObject(h.Diagnosis, f), NothingToFix: h.Ripple,
		fleetJSON: fleetObject(h.Fleet, cmp.Or(len(h.Members), h.Clients)), WidthSeconds: seconds(h.Width), BeganAt: h.Starts[0], LastAt: h.Last, Bursts: len(h.Starts),
		whoJSON: a.whoObject(h.Who), Command: f.command, Go: strings.Join(f.golang, "\n"), CronCommand: f.cron,
	}
	if h.Fixed {
		object.OffsetSeconds = new(seconds(h.Offset))
	}
	if a.Schedules != nil {
		object.Jobs = []jobJSON{}
	}
	for _, job := range h.Jobs {
		object.Jobs = append(object.Jobs, jobJSON{job.File, job.Line, job.Name})
	}
	if a.IsSeries() {
		object.clientsJSON, object.seriesHerdJSON = nil, &seriesHerdJSON{h.Peak, h.Baseline, h.Within}
		return object
	}
	object.logHerdJSON = &logHerdJSON{RequestsPerBurst: h.Requests, ShareOfPeak: h.PeakShare}
	for _, g := range object.Breakdowns[a.fieldName(traffic.Path)] {
		if g.Share >= 0.05 && len(object.Paths) < 3 {
			object.Paths = append(object.Paths, g.Name)
		}
	}
	return object
}

func causeObject(d cause.Diagnosis, f fix) causeJSON {
	return causeJSON{d.Cause, d.Evidence, strings.Join(append([]string{f.text}, f.lines()...), "\n")}
}

func seconds(d time.Duration) float64 { return float64(d) / float64(time.Second) }

func fleetObject(f finding.Fleet, clients int) fleetJSON {
	return fleetJSON{seconds(f.Period), &clientsJSON{clients, f.Peak, f.Floor, f.SpreadPeak, someMembers(f)}}
}

func (a Analysis) whoObject(found finding.Who) whoJSON {
	by, groups := a.mainGroups(found)
	who := whoJSON{GroupedBy: by, Groups: groupObjects(groups, 1000), Breakdowns: map[string][]groupJSON{}}
	for _, b := range found.Breakdowns {
		who.Breakdowns[a.fieldName(b.Field)] = groupObjects(b.Groups, 20)
	}
	return who
}

func groupObjects(groups []finding.Group, most int) []groupJSON {
	objects := []groupJSON{}
	for _, g := range groups[:min(len(groups), most)] {
		objects = append(objects, groupJSON{g.Name, math.Round(g.Share*1e6) / 1e6})
	}
	return objects
}

// Members lists every member of every herd, with the offset that the replay
// gave it. For series it lists those, with their shares.
func (a Analysis) Members() report.Table {
	decimal := func(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }
	table := report.Table{Header: []string{"herd", "period_seconds", "id", "offset_seconds"}}
	if a.IsSeries() {
		table.Header = []string{"herd", "period_seconds", "series", "share"}
	}
	for i, h := range a.Herds {
		add := func(name string, value float64) {
			table.Rows = append(table.Rows, []string{strconv.Itoa(i + 1), decimal(seconds(h.Advised)), name, decimal(value)})
		}
		for _, id := range h.Members {
			add(id, seconds(stagger.PhaseOf(id, a.Job).Offset(h.Advised)))
		}
		for _, g := range groupObjects(h.Series, len(h.Series)) {
			add(g.Name, g.Share)
		}
	}
	return table
}
