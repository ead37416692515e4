package cli

import (
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/stagger/stagger/admit"
	"github.com/stagger/stagger/cmd/stagger/internal/front"
)

type admitCommand struct {
	config   front.Config
	upstream string
	rate     float64
}

func newAdmit() *cobra.Command {
	c := admitCommand{config: front.Config{Drain: 10 * time.Second}}
	cmd := &cobra.Command{
		Use:   "admit --upstream URL",
		Short: "Let a herd into a server at the pace that it can take",
		Long: `Let a herd into a server at the pace that it can take.

This is a reverse proxy for a server in any language, WebSockets included. It
passes on as much as the server is finishing, and tells each other caller a
moment of its own to come back at, with 503 and Retry-After. It does the same
while the server is down.

Logs go to standard error, one JSON object a line.`,
		Example: `  stagger admit --listen :8080 --upstream http://127.0.0.1:3000
  stagger admit --listen :8080 --upstream http://127.0.0.1:3000 --path /login --path /ws`,
		Args: cobra.NoArgs,
		RunE: c.run,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&c.config.Listen, "listen", "127.0.0.1:8080", "`address` to serve on")
	flags.StringVar(&c.upstream, "upstream", "", "`URL` of the server")
	flags.StringArrayVar(&c.config.Paths, "path", nil, "pace only the requests at or under this `prefix`; repeat it for more (default all but those that prove quick)")
	flags.Float64Var(&c.rate, "rate", 0, "let in this many requests a second (default what the server is finishing)")
	durationFlag(cmd, &c.config.Drain, "drain", "on SIGTERM, close WebSockets and event streams over this long")
	cmd.MarkFlagsOneRequired("upstream")
	return cmd
}

func (c *admitCommand) run(cmd *cobra.Command, _ []string) (err error) {
	if c.config.Upstream, err = front.ParseUpstream(c.upstream); err != nil {
		return usagef("--upstream %w", err)
	}
	for _, prefix := range c.config.Paths {
		if !strings.HasPrefix(prefix, "/") || strings.ContainsAny(prefix, "*?") || strings.Contains(prefix, ",/") {
			return usagef("--path %q is not the start of a path; write it like /api, with one --path for each", prefix)
		}
	}
	c.config.Limiter, c.config.PassQuick = admit.Auto(), len(c.config.Paths) == 0
	if cmd.Flags().Changed("rate") {
		if !(c.rate > 0) || math.IsInf(c.rate, 1) {
			return usagef("--rate %v is no rate; use a positive number, or leave it out", c.rate)
		}
		c.config.Limiter, c.config.PassQuick = admit.New(c.rate), false
	}
	ctx, stop := interruptible(cmd)
	defer stop()
	return front.Run(ctx, c.config, cmd.ErrOrStderr())
}
