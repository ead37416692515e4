package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/stagger/stagger/cmd/stagger/internal/members"
	"github.com/stagger/stagger/cmd/stagger/internal/report"
	"github.com/stagger/stagger/cmd/stagger/internal/sizing"
	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/proxy"
)

// gridFlags are the flags of plan that describe a fleet by its places.
type gridFlags struct {
	from  string
	round []string
	stale time.Duration

	untilMidnight bool
}

func (f *gridFlags) define(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.from, "from", "", "table of the devices' places: a `FILE`, or - for standard input")
	cmd.Flags().StringSliceVar(&f.round, "round", nil, "the proxy's grid for the columns of --from: `NAME=STEP`,...")
	durationFlag(cmd, &f.stale, "stale", "how old an answer may get, with --from (default 1h, or a longer --interval)")
	cmd.Flags().BoolVar(&f.untilMidnight, "until-midnight", false, "answers end with their day, with --from")
}

// read adds the fleet and its grid to a question, if --from is given.
func (f *gridFlags) read(cmd *cobra.Command, q *sizing.Question) error {
	if err := f.check(cmd.Flags().Changed); err != nil || !cmd.Flags().Changed("from") {
		return err
	}
	grids, err := parseGrids(f.round)
	if err != nil {
		return usagef("--round %w", err)
	}
	names := slices.Sorted(maps.Keys(grids))
	return readFrom(cmd, f.from, func(r io.Reader) ([]string, error) {
		places, err := members.ReadPlaces(r, names)
		q.Grid = &sizing.Grid{Stale: cmp.Or(f.stale, max(proxy.DefaultStale, q.Interval)), UntilMidnight: f.untilMidnight}
		for i, values := range places.Columns {
			q.Devices = len(values)
			q.Grid.Axes = append(q.Grid.Axes, sizing.Axis{Name: names[i], Values: values, Step: grids[names[i]]})
		}
		return places.Notes, err
	})
}

func (f *gridFlags) check(given func(flag string) bool) error {
	for _, flag := range []string{"round", "stale", "until-midnight"} {
		if given(flag) && !given("from") {
			return usagef("--%s needs --from, a table of the devices' places", flag)
		}
	}
	for _, flag := range []string{"devices", "keys"} {
		if given(flag) && given("from") {
			return usagef("--%s does not go with --from, which counts them", flag)
		}
	}
	switch {
	case given("from") && len(f.round) == 0:
		return usagef("the grid is missing; add --round, like --round latitude=0.02,longitude=0.02")
	case given("stale") && f.stale == 0:
		return usagef("--stale must be longer than 0")
	}
	return nil
}

func gridBlocks(q sizing.Question, plan sizing.GridPlan) []report.Block {
	blocks := []report.Block{report.Text(fmt.Sprintf("The places fall into %s, each of which is one key of a proxy.", report.Counted(plan.Keys, "cell")))}
	if len(q.Limits) == 0 {
		return blocks
	}
	say := func(format string, args ...any) { blocks = append(blocks, report.Text(fmt.Sprintf(format, args...))) }
	keys, stale := report.Counted(plan.Keys, "key"), units.FormatDuration(q.Grid.Stale)
	age := "up to " + report.Duration(plan.Age.Round(min(plan.Age, time.Minute))) + " old"
	switch {
	case plan.Fits:
		say("%s fit: the limits keep answers %s, which is within --stale %s.", keys, age, stale)
	case plan.Age == 0:
		say("%s do not fit: the limits do not pay for one call a year for each.", keys)
	default:
		say("%s do not fit: the limits leave answers %s, and --stale is %s.", keys, age, stale)
	}
	if plan.FinestStep == 0 {
		say("No grid fits. Check --weight, or allow a longer --stale.")
		return blocks
	}
	say("The finest grid that fits has a step of %v, and %s.", plan.FinestStep, report.Counted(plan.FinestKeys, "key"))
	if plan.Spare || plan.AdvisedStep == 0 {
		return blocks
	}
	var pairs []string
	for _, axis := range q.Grid.Axes {
		pairs = append(pairs, fmt.Sprintf("%s=%v", axis.Name, max(plan.AdvisedStep, axis.Step)))
	}
	grid := strings.Join(pairs, ",")
	say("A proxy needs quota to spare, so use a step of %v. Keep your grid, and let an answer from nearby stand in where the quota does not reach:", plan.AdvisedStep)
	blocks = append(blocks, report.Code(fmt.Sprintf("--stale %s --stale-round %s", stale, grid)))
	say("Or round to that step, and fetch each cell no more often than you must:")
	return append(blocks, report.Code(fmt.Sprintf("--ttl %s --round %s", stale, grid)))
}
