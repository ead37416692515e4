package cli

import (
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // containers often have no zone files

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/stagger/stagger/cmd/stagger/internal/localzone"
	"github.com/stagger/stagger/internal/units"
)

// durationFlag defines a flag that takes 90s, 5m, 1d or bare seconds. What *d
// holds is its default.
func durationFlag(cmd *cobra.Command, d *time.Duration, name, usage string) {
	cmd.Flags().Var((*durationValue)(d), name, usage)
}

type durationValue time.Duration

func (v *durationValue) Type() string { return "duration" }

func (v *durationValue) String() string {
	if *v == 0 {
		return "0" // the only zero that pflag leaves out of the help
	}
	return units.FormatDuration(time.Duration(*v))
}

func (v *durationValue) Set(text string) error {
	d, err := units.ParseDuration(text)
	*v = durationValue(d)
	return err
}

// loadZone reads the value of --tz. An empty one means local time.
func loadZone(name string) (*time.Location, error) {
	if name == "" || name == "Local" {
		zone, err := localzone.Load()
		if err != nil {
			return nil, usagef("%w", err)
		}
		return zone, nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, usagef("--tz %q is not a time zone; write it like Europe/Berlin or UTC", name)
	}
	return zone, nil
}

// limitFlag defines --limit, which takes a list such as 600/m,10000/d and may
// be repeated.
func limitFlag(cmd *cobra.Command, limits *[]units.Limit, usage string) {
	cmd.Flags().Var((*limitsValue)(limits), "limit", usage)
}

type limitsValue []units.Limit

func (v *limitsValue) Type() string { return "limits" }

func (v *limitsValue) String() string {
	parts := make([]string, len(*v))
	for i, limit := range *v {
		parts[i] = limit.String()
	}
	return strings.Join(parts, ",")
}

func (v *limitsValue) Set(text string) error {
	limits, err := units.ParseLimits(text)
	*v = append(*v, limits...)
	return err
}

// acceptSynonyms lets --machines, --devices and --clients, and --period and
// --interval, stand for each other. Call it after the flags are defined; the
// help shows the names they were defined with.
func acceptSynonyms(cmd *cobra.Command) {
	defined := map[string]string{}
	for _, names := range [][]string{{"machines", "devices", "clients"}, {"period", "interval"}} {
		if i := slices.IndexFunc(names, func(name string) bool { return cmd.Flags().Lookup(name) != nil }); i >= 0 {
			for _, name := range names {
				defined[name] = names[i]
			}
		}
	}
	cmd.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if own, ok := defined[name]; ok {
			name = own
		}
		return pflag.NormalizedName(name)
	})
}
