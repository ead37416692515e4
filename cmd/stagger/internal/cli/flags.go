package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // containers often have no zone files

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/stagger/stagger/cmd/stagger/internal/localzone"
	"github.com/stagger/stagger/cmd/stagger/internal/setting"
	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/sleep"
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
	cmd.Flags().Func("limit", usage, func(text string) error {
		more, err := units.ParseLimits(text)
		*limits = append(*limits, more...)
		return err
	})
}

// refuseRepeats fails if the command line, already parsed, gives two values to
// a flag that holds one. pflag would keep the last in silence. A flag that is
// defined with Func counts as holding several.
func refuseRepeats(cmd *cobra.Command, commandLine []string) error {
	if cmd.DisableFlagParsing { // as in shell completion
		return nil
	}
	_, args, _ := cmd.Root().Find(commandLine) // cobra has just found cmd in the same way
	earlier := map[*pflag.Flag]string{}
	return cmd.Flags().ParseAll(args, func(flag *pflag.Flag, text string) error {
		if _, isList := flag.Value.(pflag.SliceValue); isList || flag.Value.Type() == "func" {
			return nil
		}
		err := flag.Value.Set(text) // so that 5m and 300s compare as equal
		if value, seen := earlier[flag]; seen && value != flag.Value.String() {
			return fmt.Errorf("--%s is given twice, with different values; keep one", flag.Name)
		}
		earlier[flag] = flag.Value.String()
		return err
	})
}

// flagName returns the name of the flag that gives a setting.
func flagName(name setting.Name) string { return strings.ReplaceAll(string(name), " ", "-") }

// givenTo returns a function that tells whether the command line has a setting.
func givenTo(cmd *cobra.Command) func(setting.Name) bool {
	return func(name setting.Name) bool { return cmd.Flags().Changed(flagName(name)) }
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

// parseHours reads the value of a flag such as --quiet. An empty one means none.
func parseHours(flag, text string) (sleep.Hours, error) {
	if text == "" {
		return sleep.Hours{}, nil
	}
	hours, err := sleep.ParseHours(text)
	if err != nil {
		return hours, usagef("--%s %w", flag, err)
	}
	return hours, nil
}
