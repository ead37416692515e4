package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/stagger/stagger/cmd/stagger/internal/report"
	"github.com/stagger/stagger/cmd/stagger/internal/sim/outage"
	"github.com/stagger/stagger/internal/units"
)

type outageCommand struct {
	scenario   outage.Scenario
	strategies []string
	out        output
}

func newSimOutage() *cobra.Command {
	c := outageCommand{scenario: outage.DefaultScenario()}
	cmd := &cobra.Command{
		Use:   "outage",
		Short: "Take a server down on virtual time, and compare ways to retry",
		Long: `Take a server down on virtual time, and compare ways to retry.

Each client calls once a period, evenly spaced, and holds a connection open in
between. After one period the server goes down and breaks every connection, so
all clients start to retry together. Package retry makes their decisions.

Strategies:
  fixed        every wait is --base
  exponential  each wait is twice the last, from --base up to --cap
  jitter       each wait is drawn from zero up to the exponential one
  budget       jitter, and a budget that keeps retries to a tenth of calls
  limiter      jitter, and a server that tells all it refuses to wait for --cap
  booked       jitter, and admit.New, which books each a moment of its own
  unguarded    jitter, and a server that takes every call and slows down
  auto         jitter, and admit.Auto in front of that server

All but the last two have a limiter that is told the exact --capacity.`,
		Example: `  stagger sim outage
  stagger sim outage --clients 50000 --capacity 2000 --outage 5m --plot outage.png
  stagger sim outage --base 200ms --attempts 5 --strategy jitter --strategy budget
  stagger sim outage --clients 10000 --capacity 100 --period 1h --outage 0 --base 1s`,
		Args: cobra.NoArgs,
		RunE: c.run,
	}
	s, flags := &c.scenario, cmd.Flags()
	flags.IntVar(&s.Clients, "clients", s.Clients, "size of the fleet")
	durationFlag(cmd, &s.Period, "period", "time between a client's calls")
	flags.IntVar(&s.Capacity, "capacity", 0, "calls that the server can take in a second (default three times the usual load)")
	durationFlag(cmd, &s.Outage, "outage", "time that the server is down")
	durationFlag(cmd, &s.Duration, "duration", "time to simulate (default the outage and 12 periods)")
	flags.IntVar(&s.Attempts, "attempts", s.Attempts, "most tries of one call, counting the first")
	durationFlag(cmd, &s.Base, "base", "first wait")
	durationFlag(cmd, &s.Cap, "cap", "longest backoff, and the limiter's Retry-After; left out, at least --base")
	flags.IntVar(&s.PerBudget, "per-budget", s.PerBudget, "clients that share one budget, as the callers in one process do")
	flags.StringSliceVar(&c.strategies, "strategy", nil, "a `STRATEGY` to compare; repeat it for more (default all)")
	simFlags(cmd, &s.Seed, &c.out)
	return cmd
}

func (c *outageCommand) run(cmd *cobra.Command, _ []string) error {
	strategies, err := parseStrategies(c.strategies, outage.Strategies(), outage.ParseStrategy)
	if err != nil {
		return err
	}
	s := c.scenario.Complete(givenTo(cmd))
	if err := s.Check(); err != nil {
		return usagef("%w", err)
	}
	results, err := simulate(cmd, strategies, s.Compare)
	if err != nil {
		return err
	}
	rows := outageRows(results)
	pick, _ := s.Pick(results)
	return emit(cmd, &c.out, findings[outageJSON]{
		document: func() report.Document { return outageDocument(s, results, rows) },
		json:     func() outageJSON { return outageJSON{s.Capacity, pick.Strategy.Name, rows} },
		csv:      func() report.Table { return outageCSV(rows) },
	})
}

type outageJSON struct {
	CapacityPerSecond int         `json:"capacity_per_second"`
	Pick              string      `json:"pick"` // empty if no strategy served every client
	Results           []outageRow `json:"results"`
}

type outageRow struct {
	Strategy        string   `json:"strategy"`
	PeakPerSecond   int      `json:"peak_per_second"`
	MeanPerSecond   float64  `json:"mean_per_second"`
	TotalCalls      int64    `json:"total_calls"`
	CallsGivenUp    int64    `json:"calls_given_up"`
	RecoverySeconds *float64 `json:"recovery_seconds"` // null while clients are unserved
	UnservedClients int      `json:"unserved_clients"`
}

func outageRows(results []outage.Result) []outageRow {
	rows := make([]outageRow, len(results))
	for i, r := range results {
		peak, _ := r.Load.Peak()
		rows[i] = outageRow{r.Strategy.Name, peak, r.Load.Mean(), r.Load.Total(), r.GivenUp, nil, r.Unserved}
		if r.Unserved == 0 {
			rows[i].RecoverySeconds = new(seconds(r.Recovery))
		}
	}
	return rows
}

func outageDocument(s outage.Scenario, results []outage.Result, rows []outageRow) report.Document {
	doc := report.Document{Title: fmt.Sprintf("An outage of %s, with %s and a server that takes %s a second",
		units.FormatDuration(s.Outage), report.Counted(s.Clients, "client"), report.Counted(s.Capacity, "call"))}
	table := report.Table{Header: []string{"strategy", "time to recover", "given up", "total calls", "peak/s"}}
	var charts, unserved []report.Block
	top := 0
	for _, row := range rows {
		top = max(top, row.PeakPerSecond)
	}
	for i, r := range results {
		name, peak := r.Strategy.Name, rows[i].PeakPerSecond
		recovery, outcome := report.Duration(r.Recovery), "all back in "+report.Duration(r.Recovery)
		if r.Unserved > 0 {
			recovery, outcome = "-", report.Count(r.Unserved)+" not back"
			unserved = append(unserved, report.Text(fmt.Sprintf("%s left %s unserved after %s; a longer --duration shows more.",
				name, report.Counted(r.Unserved, "client"), units.FormatDuration(s.Duration))))
		}
		table.Rows = append(table.Rows, []string{name, recovery, report.Count(r.GivenUp), report.Count(rows[i].TotalCalls), report.Count(peak)})
		charts = append(charts, report.Chart{
			Title:   fmt.Sprintf("%s: %s, %s given up, peak %s a second", name, outcome, report.Count(r.GivenUp), report.Count(peak)),
			Caption: r.Strategy.Meaning,
			Unit:    "calls per second",
			Values:  r.Load,
			Top:     top,
		})
	}
	if len(results) > 1 {
		doc.Add(report.Notice{Text: outageAdvice(s, results)})
	}
	doc.Add(table)
	doc.Add(unserved...)
	doc.Add(report.Text(fmt.Sprintf("The server goes down at %s. The time to recover runs from its return until it has served every client. "+
		"All strategies but unguarded and auto have a limiter that is told its exact capacity. Without one it slows under load, and clients time out after %s. "+
		"Charts show each column's busiest second.", units.FormatDuration(s.Period), units.FormatDuration(outage.Timeout))))
	doc.Add(charts...)
	return doc
}

// outageAdvice says which strategy to pick and why, and why not the one whose chart looks best.
func outageAdvice(s outage.Scenario, results []outage.Result) string {
	pick, ok := s.Pick(results)
	if !ok {
		return "No strategy with a limiter served every client, so there is none to pick. The server needs more --capacity, or the simulation a longer --duration."
	}
	advice := fmt.Sprintf("Pick %s: every client is back in %s, with %s given up", pick.Strategy.Name, report.Duration(pick.Recovery), report.Counted(pick.GivenUp, "call"))
	if !pick.Strategy.KnowsCapacity() {
		advice += ", and it need not be told the server's capacity"
	}
	advice += ". " + pick.Strategy.Meaning

	peak := func(r outage.Result) int {
		count, _ := r.Load.Peak()
		return count
	}
	flattest := slices.MinFunc(results, func(a, b outage.Result) int { return cmp.Compare(peak(a), peak(b)) })
	if peak(flattest) < peak(pick) && flattest.GivenUp > pick.GivenUp {
		advice += fmt.Sprintf(" The lowest peak is that of %s, but it gives up %s.", flattest.Strategy.Name, report.Counted(flattest.GivenUp, "call"))
	}
	return advice
}

func outageCSV(rows []outageRow) report.Table {
	table := report.Table{Header: []string{
		"strategy", "peak_per_second", "mean_per_second", "total_calls", "calls_given_up", "recovery_seconds", "unserved_clients",
	}}
	for _, r := range rows {
		recovery := ""
		if r.RecoverySeconds != nil {
			recovery = decimal(*r.RecoverySeconds)
		}
		table.Rows = append(table.Rows, []string{
			r.Strategy, strconv.Itoa(r.PeakPerSecond), decimal(r.MeanPerSecond), strconv.FormatInt(r.TotalCalls, 10),
			strconv.FormatInt(r.CallsGivenUp, 10), recovery, strconv.Itoa(r.UnservedClients),
		})
	}
	return table
}
