package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/stagger/stagger/cmd/stagger/internal/report"
	"github.com/stagger/stagger/cmd/stagger/internal/sim"
	"github.com/stagger/stagger/internal/units"
)

type simCommand struct {
	fleet      sim.Fleet
	list       memberList
	strategies []string
	out        output
}

func newSim() *cobra.Command {
	c := simCommand{fleet: sim.DefaultFleet()}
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
	cmd.Flags().IntVar(&c.fleet.Machines, "machines", c.fleet.Machines, "size of the fleet")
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

func (c *simCommand) run(cmd *cobra.Command, _ []string) error {
	strategies, err := parseStrategies(c.strategies, sim.DefaultStrategies(c.fleet.Period), sim.ParseStrategy)
	if err != nil {
		return err
	}
	fleet := c.fleet
	if fleet.Names, err = c.list.fleet(cmd); err != nil {
		return err
	}
	fleet = fleet.Complete(givenTo(cmd))
	if err := fleet.Check(strategies); err != nil {
		return usagef("%w", err)
	}

	results, err := simulate(cmd, strategies, fleet.Compare)
	if err != nil {
		return err
	}
	title := fmt.Sprintf("A restart of %s with a period of %s, watched for %s",
		report.Counted(fleet.Machines, "machine"), units.FormatDuration(fleet.Period), units.FormatDuration(fleet.Duration))
	return emit(cmd, &c.out, comparison(title, "machines", results))
}
