package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/stagger/stagger/internal/report"
	"github.com/stagger/stagger/internal/sim"
	"github.com/stagger/stagger/internal/units"
)

type simCommand struct {
	fleet      sim.Fleet
	list       memberList
	strategies []string
	out        output
}

func newSim() *cobra.Command {
	c := simCommand{fleet: sim.Fleet{Period: 5 * time.Minute, Duration: time.Hour}}
	cmd := &cobra.Command{
		Use:   "sim",
		Short: "Restart a whole fleet on virtual time, and compare ways to spread it",
		Long: `Restart a whole fleet on virtual time, and compare ways to spread it.
The machines are called host-0, host-1 … unless --from names them.

Strategies:
  none         a plain ticker
  walk:10s     each sleep is the period plus whole seconds from [-10, 10)
  add:30s      each sleep is the period plus a draw from [0, 30s)
  once:60s     one random offset in [0, 60s), then the exact period
  hash         a hash of the name, over the whole period
  stagger      the library's phase, over the whole period
  stagger:60s  the library's phase, over a window
  balanced     exact spacing, for a fleet of known size`,
		Example: `  stagger sim
  stagger sim --machines 50000 --period 1m --strategy add:6s --strategy stagger
  stagger sim --from hosts.csv --duration 1d --plot day.png --report day.html`,
		Args: cobra.NoArgs,
		RunE: c.run,
	}
	cmd.Flags().IntVar(&c.fleet.Machines, "machines", 2000, "size of the fleet")
	c.list.flags(cmd)
	cmd.MarkFlagsMutuallyExclusive("machines", "from")
	durationFlag(cmd, &c.fleet.Period, "period", "time between a machine's runs")
	durationFlag(cmd, &c.fleet.Duration, "duration", "time to simulate; left out, 12 periods if a period is over 30m")
	cmd.Flags().StringSliceVar(&c.strategies, "strategy", nil, "a `STRATEGY` to compare; repeat it for more (default none, walk:10s, hash, stagger)")
	cmd.Flags().StringVar(&c.fleet.Job, "job", "", "`NAME` of the job, as given to the library or to \"stagger run\"")
	simFlags(cmd, &c.fleet.Seed, &c.out)
	cmd.AddCommand(newSimDevices(), newSimOutage())
	return cmd
}

// simFlags defines the flags that all simulations share. Call it last.
func simFlags(cmd *cobra.Command, seed *uint64, out *output) {
	cmd.Flags().Uint64Var(seed, "seed", 1, "seed of the random draws; the same seed gives the same result")
	out.jsonFlag(cmd)
	out.csvFlag(cmd)
	out.fileFlags(cmd)
	acceptSynonyms(cmd)
}

func (c *simCommand) run(cmd *cobra.Command, _ []string) error {
	strategies, err := c.chosen()
	if err != nil {
		return usagef("%w", err)
	}
	fleet := c.fleet
	if fleet.Names, err = c.list.read(cmd); err != nil {
		return err
	}
	if fleet.Names != nil {
		fleet.Machines = len(fleet.Names)
	}
	if !cmd.Flags().Changed("duration") && fleet.Period > fleet.Duration/2 {
		fleet.Duration = 12 * min(fleet.Period, sim.MaxDuration/12)
	}
	if err := fleet.Check(strategies); err != nil {
		return usagef("%w", err)
	}

	results, err := simulate(cmd, func(ctx context.Context, progress func(float64)) ([]sim.Result, error) {
		return fleet.Compare(ctx, strategies, progress)
	})
	if err != nil {
		return err
	}
	title := fmt.Sprintf("A restart of %s with a period of %s, watched for %s",
		report.Counted(fleet.Machines, "machine"), units.FormatDuration(fleet.Period), units.FormatDuration(fleet.Duration))
	return emit(cmd, &c.out, comparison(title, "machines", results))
}

func (c *simCommand) chosen() ([]sim.Strategy, error) {
	if len(c.strategies) == 0 {
		return sim.DefaultStrategies(c.fleet.Period), nil
	}
	strategies := make([]sim.Strategy, len(c.strategies))
	for i, name := range c.strategies {
		var err error
		if strategies[i], err = sim.ParseStrategy(name); err != nil {
			return nil, err
		}
	}
	return strategies, nil
}

// simulate runs a simulation that shows its progress and stops on Ctrl-C.
func simulate[T any](cmd *cobra.Command, run func(ctx context.Context, progress func(done float64)) (T, error)) (T, error) {
	ctx, stop := interruptible(cmd)
	defer stop()
	progress := newProgress("simulating")
	defer progress.clear()
	return run(ctx, progress.share)
}
