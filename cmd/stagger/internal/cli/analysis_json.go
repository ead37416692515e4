package cli

import (
	"strconv"
	"time"

	"github.com/stagger/stagger"
	"github.com/stagger/stagger/cmd/stagger/internal/herd"
	"github.com/stagger/stagger/cmd/stagger/internal/report"
)

type analysisJSON struct {
	Events            int         `json:"events"`
	Clients           int         `json:"clients"`
	SkippedLines      int         `json:"skipped_lines"`
	StrayEvents       int         `json:"stray_events"`
	From              time.Time   `json:"from"`
	To                time.Time   `json:"to"`
	MeanPerSecond     float64     `json:"mean_per_second"`
	PeakPerSecond     int         `json:"peak_per_second"`
	PeakAt            time.Time   `json:"peak_at"`
	ReplayedPerSecond int         `json:"replayed_peak_per_second,omitempty"`
	TimingOnly        bool        `json:"timing_only"`
	ClientField       string      `json:"client_field,omitempty"`
	Job               string      `json:"job"`
	Herds             []herdJSON  `json:"herds"`
	SpreadFleets      []fleetJSON `json:"spread_fleets"`
}

type fleetJSON struct {
	PeriodSeconds     float64  `json:"period_seconds"`
	Clients           int      `json:"clients"`
	PeakPerSecond     int      `json:"peak_per_second"`
	FloorPerSecond    int      `json:"floor_per_second"`
	ReplayedPerSecond int      `json:"replayed_peak_per_second"`
	SampleClients     []string `json:"sample_clients,omitempty"`
}

type herdJSON struct {
	fleetJSON
	WidthSeconds     float64   `json:"width_seconds"`
	BeganAt          time.Time `json:"began_at"`
	LastAt           time.Time `json:"last_at"`
	Bursts           int       `json:"bursts"`
	RequestsPerBurst int       `json:"requests_per_burst"`
	ShareOfPeak      float64   `json:"share_of_peak"`
	Paths            []string  `json:"paths,omitempty"`
	Command          string    `json:"command"`
	Go               string    `json:"go"`
}

func (a analysis) object() analysisJSON {
	peak := a.Load.Peak()
	object := analysisJSON{
		Events: a.Events, Clients: a.Clients, SkippedLines: a.log.Skipped, StrayEvents: a.Strays,
		From: a.From, To: a.To, MeanPerSecond: a.Mean(),
		PeakPerSecond: peak.Requests, PeakAt: peak.Time(), ReplayedPerSecond: a.Replayed.Peak().Requests,
		TimingOnly: a.TimingOnly, ClientField: a.clientField(), Job: a.job,
		Herds: []herdJSON{}, SpreadFleets: []fleetJSON{},
	}
	for _, h := range a.Herds {
		object.Herds = append(object.Herds, herdJSON{
			fleetJSON: fleetObject(h.Fleet), WidthSeconds: seconds(h.Width), BeganAt: h.Began, LastAt: h.Last,
			Bursts: h.Bursts, RequestsPerBurst: h.PerBurst, ShareOfPeak: h.PeakShare, Paths: h.Paths,
			Command: a.commandFor(h.Fleet), Go: a.goFor(h.Fleet),
		})
	}
	for _, f := range a.Fleets {
		object.SpreadFleets = append(object.SpreadFleets, fleetObject(f))
	}
	return object
}

func fleetObject(f herd.Fleet) fleetJSON {
	return fleetJSON{seconds(f.Period), len(f.Members), f.Peak, f.Floor, f.SpreadPeak, someMembers(f)}
}

// members lists every member of every herd, with the offset that the replay
// gave it.
func (a analysis) members() report.Table {
	table := report.Table{Header: []string{"herd", "period_seconds", "id", "offset_seconds"}}
	for i, h := range a.Herds {
		for _, id := range h.Members {
			offset := stagger.PhaseOf(id, a.job).Offset(h.Period)
			table.Rows = append(table.Rows, []string{strconv.Itoa(i + 1), decimal(seconds(h.Period)), id, decimal(seconds(offset))})
		}
	}
	return table
}
