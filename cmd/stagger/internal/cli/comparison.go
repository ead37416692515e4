package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/stagger/stagger/cmd/stagger/internal/report"
	"github.com/stagger/stagger/cmd/stagger/internal/sim"
)

type comparisonJSON struct {
	Results []resultJSON `json:"results"`
}

type resultJSON struct {
	Strategy              string  `json:"strategy"`
	PeakPerSecond         int     `json:"peak_per_second"`
	MeanPerSecond         float64 `json:"mean_per_second"`
	FloorPerSecond        int     `json:"floor_per_second"`
	MeanPeriodSeconds     float64 `json:"mean_period_seconds"`
	LongestGapSeconds     float64 `json:"longest_gap_seconds"`
	LatestFirstRunSeconds float64 `json:"latest_first_run_seconds"`
}

// comparison presents strategies side by side. The noun names, in the plural,
// what the load counts.
func comparison(title, noun string, results []sim.Result) findings[comparisonJSON] {
	rows := make([]resultJSON, len(results))
	for i, r := range results {
		rows[i] = resultJSON{r.Strategy, r.Peak(), r.MeanPerSecond, r.Floor, seconds(r.MeanPeriod), seconds(r.LongestGap), seconds(r.LatestFirstRun)}
	}
	return findings[comparisonJSON]{
		document: func() report.Document { return comparisonDocument(title, noun, results) },
		json:     func() comparisonJSON { return comparisonJSON{rows} },
		csv:      func() report.Table { return comparisonCSV(rows) },
	}
}

// comparisonDocument has its summary first on a page. In a terminal it comes last,
// which is what still shows once the charts have scrolled by.
func comparisonDocument(title, noun string, results []sim.Result) report.Document {
	doc := report.Document{Title: title}
	peaks := report.Bars{Title: "Peak " + noun + " in one second"}
	table := report.Table{Header: []string{"strategy", "peak/s", "floor/s", "mean/s", "mean period", "longest gap", "first run by"}}
	var charts []report.Block
	top := 0
	for _, r := range results {
		top = max(top, r.Peak())
	}
	for _, r := range results {
		peak := r.Peak()
		charts = append(charts, report.Chart{
			Title:   fmt.Sprintf("%s: peak %s a second", r.Strategy, report.Count(peak)),
			Caption: r.Meaning,
			Unit:    noun + " per second",
			Values:  r.Load,
			Floor:   r.Floor,
			Top:     top,
		})
		peaks.Items = append(peaks.Items, report.Bar{Label: r.Strategy, Value: peak})
		table.Rows = append(table.Rows, []string{
			r.Strategy, report.Count(peak), report.Count(r.Floor), report.Rate(r.MeanPerSecond),
			report.Duration(r.MeanPeriod), report.Duration(r.LongestGap), report.Duration(r.LatestFirstRun),
		})
	}
	summary := []report.Block{peaks, table, report.Text("The floor is the peak of even spacing. Charts show each column's busiest second.")}
	advice := []report.Block{report.Notice{Text: comparisonAdvice(results)}}
	doc.Add(report.Either{Page: slices.Concat(advice, summary, charts), Terminal: slices.Concat(charts, summary, advice)})
	return doc
}

// comparisonAdvice names the strategy with the lowest peak, and what it costs.
func comparisonAdvice(results []sim.Result) string {
	byPeak := func(a, b sim.Result) int { return cmp.Compare(a.Peak(), b.Peak()) }
	best, worst := slices.MinFunc(results, byPeak), slices.MaxFunc(results, byPeak)
	switch {
	case len(results) == 1:
		return fmt.Sprintf("With %s the peak is %s a second, and the floor is %s.", best.Strategy, report.Count(best.Peak()), report.Count(best.Floor))
	case best.Peak() == worst.Peak():
		return fmt.Sprintf("All peak at %s a second, so none of these strategies does better than another.", report.Count(best.Peak()))
	}
	return fmt.Sprintf("For the lowest peak, pick %s: %s a second, against %s with %s. With it, all have run once after %s.",
		best.Strategy, report.Count(best.Peak()), report.Count(worst.Peak()), worst.Strategy, report.Duration(best.LatestFirstRun))
}

func comparisonCSV(rows []resultJSON) report.Table {
	table := report.Table{Header: []string{
		"strategy", "peak_per_second", "mean_per_second", "floor_per_second",
		"mean_period_seconds", "longest_gap_seconds", "latest_first_run_seconds",
	}}
	for _, r := range rows {
		table.Rows = append(table.Rows, []string{
			r.Strategy, strconv.Itoa(r.PeakPerSecond), decimal(r.MeanPerSecond), strconv.Itoa(r.FloorPerSecond),
			decimal(r.MeanPeriodSeconds), decimal(r.LongestGapSeconds), decimal(r.LatestFirstRunSeconds),
		})
	}
	return table
}
