package cli

import (
	"context"

	"github.com/spf13/cobra"
)

// simFlags defines the flags that all simulations share. Call it last.
func simFlags(cmd *cobra.Command, seed *uint64, out *output) {
	cmd.Flags().Uint64Var(seed, "seed", 1, "seed of the random draws; the same seed gives the same result")
	out.jsonFlag(cmd)
	out.csvFlag(cmd)
	out.fileFlags(cmd)
	acceptSynonyms(cmd)
}

// parseStrategies reads the values of --strategy, or returns the usual
// strategies if there are none.
func parseStrategies[S any](names []string, usual []S, parse func(string) (S, error)) ([]S, error) {
	if len(names) == 0 {
		return usual, nil
	}
	strategies := make([]S, len(names))
	for i, name := range names {
		var err error
		if strategies[i], err = parse(name); err != nil {
			return nil, usagef("%w", err)
		}
	}
	return strategies, nil
}

// simulate compares strategies, shows its progress and stops on Ctrl-C.
func simulate[S, R any](cmd *cobra.Command, strategies []S, compare func(context.Context, []S, func(done float64)) ([]R, error)) ([]R, error) {
	ctx, stop := interruptible(cmd)
	defer stop()
	progress := newProgress("simulating")
	defer progress.clear()
	return compare(ctx, strategies, progress.share)
}
