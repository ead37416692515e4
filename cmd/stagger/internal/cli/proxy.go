package cli

import (
	"cmp"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/stagger/stagger/cmd/stagger/internal/server"
	"github.com/stagger/stagger/cmd/stagger/internal/server/config"
	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/proxy"
)

type proxyFlags struct {
	file     string
	check    bool
	server   config.Config
	upstream config.Upstream
	route    config.Route
	round    []string
}

func newProxy() *cobra.Command {
	f := proxyFlags{server: config.Default(), upstream: config.DefaultUpstream(), route: config.DefaultRoute()}
	cmd := &cobra.Command{
		Use:   "proxy (--upstream URL | --config FILE)",
		Short: "Shield a rate-limited API behind a cache",
		Long: `Shield a rate-limited API behind a cache.

Callers who want the same answer share one call. Calls keep within --limit, and
pause when the upstream says so; meanwhile callers get the last good copy.
With --wake-period, each device is also told how long to sleep.

Logs go to standard error, one JSON object a line.`,
		Example: `  stagger proxy --upstream https://api.example.com --limit 50/s
  stagger proxy --upstream https://api.open-meteo.com --ttl 15m --stale 6h \
      --limit 600/m,5000/h,10000/d --round latitude=0.02,longitude=0.02 --wake-period 5m
  stagger proxy --config examples/rmv.yaml --store redis://127.0.0.1:6379 --replicas 3`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.upstream.URL, "upstream", "", "`URL` of the API")
	flags.StringVar(&f.file, "config", "", "YAML `file` of upstreams and routes, in place of --upstream")
	flags.BoolVar(&f.check, "check", false, "check the settings, and serve nothing")
	f.defineRoute(cmd)
	defineServer(flags, &f.server)
	cmd.MarkFlagsOneRequired("upstream", "config")
	return cmd
}

// defineRoute defines the flags that a file has for each route or upstream.
func (f *proxyFlags) defineRoute(cmd *cobra.Command) {
	flags := cmd.Flags()
	durationFlag(cmd, (*time.Duration)(&f.route.TTL), "ttl", "cache successful answers that have no cache headers for this long")
	durationFlag(cmd, (*time.Duration)(&f.route.Stale), "stale", "how long an expired copy may stand in while the upstream fails")
	flags.StringSliceVar(&f.round, "round", nil, "snap query parameters to a grid: `NAME=STEP`,...")
	flags.StringSliceVar(&f.route.Drop, "drop", nil, "`names` of query parameters to remove")
	flags.StringSliceVar(&f.route.StaleIgnores, "stale-ignores", nil, "`names` of query parameters in which a stale copy may differ")
	flags.StringSliceVar(&f.route.KeyHeaders, "key-header", nil, "`name` of a header that carries a credential, besides Authorization, X-Api-Key and Cookie")
	flags.StringSliceVar(&f.route.KeyParams, "key-param", nil, "`name` of a query parameter that carries a credential, besides apikey and the like")
	flags.StringSliceVar(&f.route.Headers, "header", nil, "`name` of a further header that goes upstream with --ttl")
	limitFlag(cmd, (*[]units.Limit)(&f.upstream.Limit), "the most upstream calls in any span, like 50/s,5000/h")
	flags.Float64Var(&f.route.Weight, "weight", f.route.Weight, "how much of the limit one call uses")
	flags.IntVar(&f.upstream.Concurrency, "concurrency", f.upstream.Concurrency, "the most upstream calls at once")
	durationFlag(cmd, (*time.Duration)(&f.upstream.Queue), "queue", "how long a miss may wait for its turn")
	durationFlag(cmd, (*time.Duration)(&f.upstream.Timeout), "timeout", "how long an upstream call may take")
	durationFlag(cmd, (*time.Duration)(&f.route.WakePeriod), "wake-period", "give each device a slot in this period, and tell it how long to sleep")
}

// defineServer defines the flags that may also overrule a file.
func defineServer(flags *pflag.FlagSet, c *config.Config) {
	flags.StringVar(&c.Listen, "listen", c.Listen, "`address` to serve on")
	flags.StringVar(&c.Admin, "admin", c.Admin, "`address` for /healthz and /metrics")
	flags.StringVar(&c.TLSCert, "tls-cert", c.TLSCert, "serve HTTPS with the certificate in this PEM `file`")
	flags.StringVar(&c.TLSKey, "tls-key", c.TLSKey, "PEM `file` of the certificate's key")
	flags.Var(&c.CacheSize, "cache-size", "memory for cached answers")
	flags.Var(&c.MaxAnswer, "max-answer", "the largest answer to cache")
	flags.Var(&c.MaxBody, "max-body", "the largest request body to accept")
	flags.IntVar(&c.MaxDevices, "max-devices", c.MaxDevices, "the most devices with a slot in one period")
	flags.StringVar(&c.Store, "store", c.Store, "share cache, quota and slots through this redis:// or rediss:// `URL` (default $STAGGER_STORE, or memory)")
	flags.StringVar(&c.StorePrefix, "store-prefix", c.StorePrefix, "`prefix` of the keys in Redis")
	flags.IntVar(&c.Replicas, "replicas", c.Replicas, "how many proxies share the store, at least; without Redis each keeps to its share of the limit")
}

func (f *proxyFlags) run(cmd *cobra.Command) error {
	c, err := f.settings(cmd.Flags())
	if err != nil {
		return err
	}
	if f.check {
		return server.Check(c)
	}
	log.SetOutput(io.Discard) // net/http would quote stray bytes from an upstream there
	settings := c.Proxy()
	settings.Logger = slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), nil))
	p, err := proxy.New(settings)
	if err != nil {
		return err
	}
	defer p.Close()
	ctx, stop := interruptible(cmd)
	defer stop()
	return server.Serve(ctx, c, p, settings.Logger)
}

func (f *proxyFlags) settings(flags *pflag.FlagSet) (c config.Config, err error) {
	if f.file != "" {
		c, err = f.fromFile(flags)
	} else {
		c, err = f.fromFlags()
	}
	if err != nil {
		return c, err
	}
	c.Store = cmp.Or(c.Store, os.Getenv("STAGGER_STORE"))
	if fault := c.Check(); fault != nil {
		return c, usagef("%s %s", flagFor(fault.Path), fault.Problem)
	}
	if c.Replicas > 1 && !c.Shared() {
		return c, usagef("--replicas %d needs --store redis://HOST:PORT, through which they act as one", c.Replicas)
	}
	return c, nil
}

func (f *proxyFlags) fromFlags() (config.Config, error) {
	f.route.Round = map[string]config.Grid{}
	for _, pair := range f.round {
		var grid config.Grid
		name, step, _ := strings.Cut(pair, "=")
		if name = strings.TrimSpace(name); name == "" || grid.Set(step) != nil {
			return config.Config{}, usagef("--round %s is not a name and a positive step; write it like latitude=0.02", pair)
		}
		f.route.Round[name] = grid
	}
	c := f.server
	c.Upstreams, c.Routes = map[string]config.Upstream{"default": f.upstream}, []config.Route{f.route}
	return c, nil
}

func (f *proxyFlags) fromFile(flags *pflag.FlagSet) (config.Config, error) {
	c, err := config.Load(f.file)
	if err != nil {
		return c, err
	}
	overrides := pflag.NewFlagSet("", pflag.ContinueOnError)
	defineServer(overrides, &c)
	flags.Visit(func(flag *pflag.Flag) {
		switch override := overrides.Lookup(flag.Name); {
		case flag.Name == "config" || flag.Name == "check":
		case override == nil:
			err = usagef("--%s does not go with --config; set it in %s", flag.Name, f.file)
		default:
			if size, ok := flag.Value.(*config.Size); ok {
				_ = override.Value.Set(fmt.Sprint(uint64(*size))) // its own text is rounded
			} else {
				_ = override.Value.Set(flag.Value.String()) // it has been parsed once
			}
		}
	})
	return c, err
}

// flagFor returns the flag for a setting such as routes[0].wake_period.
func flagFor(path string) string {
	name := path[strings.LastIndex(path, ".")+1:]
	name = cmp.Or(map[string]string{"url": "upstream", "headers": "header", "key_headers": "key-header"}[name], name)
	return "--" + strings.ReplaceAll(name, "_", "-")
}
