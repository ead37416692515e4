package cli

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/stagger/stagger/cmd/stagger/internal/report"
	"github.com/stagger/stagger/cmd/stagger/internal/sizing"
	"github.com/stagger/stagger/internal/units"
)

type planCommand struct {
	question sizing.Question
	window   time.Duration
	grid     gridFlags
	out      output

	quiet, active string
}

func newPlan() *cobra.Command {
	c := planCommand{question: sizing.DefaultQuestion()}
	cmd := &cobra.Command{
		Use:   "plan (--devices N | --from LOCATIONS --round NAME=STEP,...)",
		Short: "Find the window that a fleet needs, and the peak that it will have",
		Long: `Find the window that a fleet needs, and the peak that it will have.

With --limit it finds the smallest window that fits, for 99 of 100 fleets with
random offsets. Where no window can, it gives the interval and the cache hit
rate that would. Without --limit it follows a rule of thumb.

With --from and --round it counts the grid cells that a proxy would fetch, and
says how old their answers get and which is the finest grid that fits.`,
		Example: `  stagger plan --devices 1000
  stagger plan --devices 1000 --interval 5m --limit 20/s,600/m
  stagger plan --devices 5000 --interval 3h --limit 600/m,10000/d --weight 2.2 --keys 200
  stagger plan --from places.csv --round latitude=0.02,longitude=0.02 --interval 3h \
      --limit 600/m,5000/h,10000/d --weight 2.2 --stale 12h`,
		Args: cobra.NoArgs,
		RunE: c.run,
	}
	cmd.Flags().IntVar(&c.question.Devices, "devices", 0, "size of the fleet")
	durationFlag(cmd, &c.question.Interval, "interval", "time between a device's requests")
	durationFlag(cmd, &c.window, "window", "judge this window instead of finding one; 0 means no offset")
	limitFlag(cmd, &c.question.Limits, "the upstream's `limits`, like 600/m,10000/d")
	cmd.Flags().Float64Var(&c.question.Weight, "weight", c.question.Weight, "what one request costs against the limits")
	cmd.Flags().IntVar(&c.question.Keys, "keys", 0, "distinct answers behind a proxy; adds the shortest TTL that fits")
	cmd.Flags().StringVar(&c.quiet, "quiet", "", "`HOURS` without requests, like 22:30-05:30")
	cmd.Flags().StringVar(&c.active, "active", "", "the only `HOURS` with requests, like 06:00-09:00")
	c.grid.define(cmd)
	c.out.jsonFlag(cmd)
	acceptSynonyms(cmd)
	return cmd
}

func (c *planCommand) run(cmd *cobra.Command, _ []string) error {
	q, given := c.question, cmd.Flags().Changed
	var quietErr, activeErr error
	q.Quiet, quietErr = parseHours("quiet", c.quiet)
	q.Active, activeErr = parseHours("active", c.active)
	if err := cmp.Or(quietErr, activeErr); err != nil {
		return err
	}
	if err := c.grid.read(cmd, &q); err != nil {
		return err
	}
	if !given("devices") && q.Grid == nil {
		return usagef("the size of the fleet is missing; add --devices, like --devices 1000")
	}
	if given("window") {
		q.Window = &c.window
	}
	if err := q.Check(); err != nil {
		return usagef("%w", err)
	}
	if len(q.Limits) == 0 && (given("weight") || given("keys")) {
		notef(cmd, "--weight and --keys count only against a --limit, and none is given")
	}
	plan := sizing.Answer(q)
	return emit(cmd, &c.out, findings[planJSON]{
		document: func() report.Document { return planDocument(q, plan) },
		json:     func() planJSON { return planObject(plan) },
	})
}

func planDocument(q sizing.Question, plan sizing.Plan) report.Document {
	doc := report.Document{Title: fmt.Sprintf("%s, each with a request every %s",
		report.Counted(q.Devices, "device"), units.FormatDuration(q.Interval))}
	if plan.Grid != nil {
		doc.Add(gridBlocks(q, *plan.Grid)...)
		doc.Add(report.Heading("Without a proxy"))
	}
	doc.Add(
		report.Text(fmt.Sprintf("Window %s: a mean of %s requests a second in it, and %s over the interval.",
			units.FormatDuration(plan.Window), report.Rate(plan.Mean), report.Rate(plan.Steady))),
		report.Table{Header: []string{"offsets", "peak/s"}, Rows: [][]string{
			{"random or scattered MACs (99 of 100 fleets)", report.Count(plan.Peak)},
			{"numbered (consecutive MACs)", report.Count(plan.NumberedPeak)},
			{"balanced (the floor)", report.Count(plan.Floor)},
		}},
	)
	if len(plan.Limits) > 0 {
		doc.Add(limitTable(plan.Limits))
	}
	doc.Add(report.Text(planVerdict(q, plan)))
	if ways := waysOut(plan); len(ways.Rows) > 0 {
		doc.Add(ways)
	}
	switch keys := report.Counted(q.Keys, "key"); {
	case plan.ShortestTTL > 0:
		doc.Add(report.Text(fmt.Sprintf("Behind a proxy with %s, the shortest TTL that fits is %s.", keys, units.FormatDuration(plan.ShortestTTL))))
	case q.Keys > 0 && len(q.Limits) > 0:
		doc.Add(report.Text(fmt.Sprintf("Behind a proxy with %s, no TTL up to a year fits.", keys)))
	}
	return doc
}

func limitTable(usages []sizing.Usage) report.Table {
	table := report.Table{Header: []string{"limit", "needed", "fits"}}
	for _, u := range usages {
		fits := "no"
		if u.Fits {
			fits = "yes"
		}
		table.Rows = append(table.Rows, []string{u.Limit.String(), report.Rate(u.Needed), fits})
	}
	return table
}

func planVerdict(q sizing.Question, plan sizing.Plan) string {
	const proxy = `a caching proxy, such as "stagger proxy"`
	const tooMany = "No window fits: even with the longest, the fleet needs more than the limits allow."
	switch {
	case len(q.Limits) == 0 && plan.ProxyAdvised:
		return fmt.Sprintf("Above %s devices, put %s, in front of the upstream.", report.Count(sizing.MaxDirect), proxy)
	case len(q.Limits) == 0:
		return "Add --limit to hold this against the upstream's limits."
	case plan.Fits && q.Window == nil && plan.Window < q.UsualWindow():
		return fmt.Sprintf("This is the smallest window that fits. The usual one for this fleet, %s, is gentler on the upstream.", units.FormatDuration(q.UsualWindow()))
	case plan.Fits && q.Window == nil:
		return "This is the smallest window that fits."
	case plan.Fits:
		return "This window fits."
	case plan.WindowThatFits > 0:
		return "This window does not fit."
	case plan.IntervalThatFits > 0:
		return tooMany + " Use a longer interval or " + proxy + "."
	case plan.HitRateThatFits > 0:
		return tooMany + " Use " + proxy + "."
	}
	return "No window fits, and neither a longer interval nor a cache is enough. Check --weight, or get a higher limit."
}

func waysOut(plan sizing.Plan) report.Table {
	table := report.Table{Header: []string{"any one of these would fit", "at least"}}
	if plan.WindowThatFits > 0 {
		table.Rows = append(table.Rows, []string{"window", units.FormatDuration(plan.WindowThatFits)})
	}
	if plan.IntervalThatFits > 0 {
		table.Rows = append(table.Rows, []string{"interval, with a window as long", units.FormatDuration(plan.IntervalThatFits)})
	}
	if plan.HitRateThatFits > 0 {
		table.Rows = append(table.Rows, []string{"cache hit rate", fmt.Sprintf("%.10g%%", 100*plan.HitRateThatFits)})
	}
	return table
}

type planJSON struct {
	WindowSeconds         float64     `json:"window_seconds"`
	MeanPerSecond         float64     `json:"mean_per_second"`
	SteadyPerSecond       float64     `json:"steady_per_second"`
	PeakPerSecond         int         `json:"peak_per_second"`
	NumberedPeakPerSecond int         `json:"numbered_peak_per_second"`
	FloorPerSecond        int         `json:"floor_per_second"`
	Fits                  bool        `json:"fits"`
	ProxyAdvised          bool        `json:"proxy_advised"`
	Limits                []usageJSON `json:"limits,omitempty"`
	MinWindowSeconds      float64     `json:"min_window_seconds,omitempty"`
	MinIntervalSeconds    float64     `json:"min_interval_seconds,omitempty"`
	MinHitRate            float64     `json:"min_hit_rate,omitempty"`
	MinTTLSeconds         float64     `json:"min_ttl_seconds,omitempty"`
	Keys                  int         `json:"keys,omitempty"`
	FinestStep            float64     `json:"finest_step,omitempty"`
	AdvisedStep           float64     `json:"advised_step,omitempty"`
}

type usageJSON struct {
	Limit  string  `json:"limit"`
	Needed float64 `json:"needed"`
	Fits   bool    `json:"fits"`
}

func planObject(plan sizing.Plan) planJSON {
	object := planJSON{
		WindowSeconds:         seconds(plan.Window),
		MeanPerSecond:         plan.Mean,
		SteadyPerSecond:       plan.Steady,
		PeakPerSecond:         plan.Peak,
		NumberedPeakPerSecond: plan.NumberedPeak,
		FloorPerSecond:        plan.Floor,
		Fits:                  plan.Fits,
		ProxyAdvised:          plan.ProxyAdvised,
		MinWindowSeconds:      seconds(plan.WindowThatFits),
		MinIntervalSeconds:    seconds(plan.IntervalThatFits),
		MinHitRate:            plan.HitRateThatFits,
		MinTTLSeconds:         seconds(plan.ShortestTTL),
	}
	if grid := plan.Grid; grid != nil {
		object.Keys, object.FinestStep, object.Fits, object.MinTTLSeconds = grid.Keys, grid.FinestStep, grid.Fits, seconds(grid.Age)
		object.AdvisedStep = grid.AdvisedStep
	}
	for _, u := range plan.Limits {
		object.Limits = append(object.Limits, usageJSON{u.Limit.String(), u.Needed, u.Fits})
	}
	return object
}
