package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/http"
	"os"
	"slices"
	"strconv"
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

	concurrency                    int
	round, staleRound, sendHeaders []string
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

Logs go to standard error, one JSON object a line. SIGHUP reloads the file.`,
		Example: `  stagger proxy --upstream https://api.example.com --limit 50/s
  stagger proxy --upstream https://api.open-meteo.com --ttl 15m --stale 12h \
      --limit 600/m,5000/h,10000/d --weight 2.2 --concurrency 4 --wake-period 3h \
      --round latitude=0.02,longitude=0.02 --stale-round latitude=0.2,longitude=0.4 \
      --until-midnight utc_offset_seconds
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
	flags.AddFlagSet(serverFlags(&f.server))
	cmd.MarkFlagsOneRequired("upstream", "config")
	return cmd
}

// defineRoute defines the flags that a file has for each route or upstream.
func (f *proxyFlags) defineRoute(cmd *cobra.Command) {
	flags := cmd.Flags()
	durationFlag(cmd, (*time.Duration)(&f.route.TTL), "ttl", "cache successful answers that have no cache headers for this long")
	flags.BoolVar(&f.route.ForceTTL, "force-ttl", false, "let --ttl also cover answers that are private or no-cache, or set a cookie")
	durationFlag(cmd, (*time.Duration)(&f.route.Stale), "stale", "how long an expired copy may stand in while the upstream fails")
	flags.StringSliceVar(&f.round, "round", nil, "snap query parameters to a grid: `NAME=STEP`,...")
	flags.StringSliceVar(&f.staleRound, "stale-round", nil, "a coarser grid, within which an answer from nearby may stand in: `NAME=STEP`,...")
	flags.StringSliceVar(&f.route.Keep, "keep", nil, "trim JSON answers to these `fields`, like Departure.time,Departure.Product.line")
	flags.StringVar(&f.route.UntilMidnight, "until-midnight", "", "end each copy at midnight, going by the seconds east of UTC in this JSON `field`")
	flags.BoolVar(&f.route.PostReads, "post-reads", false, "treat a POST as a read, with a body of up to 64KiB as part of the key")
	flags.StringSliceVar(&f.route.Drop, "drop", nil, "`names` of query parameters to remove")
	flags.StringSliceVar(&f.route.StaleIgnores, "stale-ignores", nil, "`names` of query parameters in which a stale copy may differ")
	flags.StringSliceVar(&f.route.KeyHeaders, "key-header", nil, "`name` of a header that carries a credential, though it is not named like one")
	flags.StringSliceVar(&f.route.KeyParams, "key-param", nil, "`name` of a query parameter that carries a credential, though it is not named like one")
	flags.StringSliceVar(&f.route.Headers, "header", nil, "`name` of a further header that goes upstream with --ttl")
	flags.StringSliceVar(&f.route.IgnoreHeaders, "ignore-header", nil, "`name` of a header that goes upstream and does not change the answer")
	flags.StringArrayVar(&f.sendHeaders, "send-header", nil, "a `header` for every upstream call, like 'User-Agent: my-fleet/1.0'")
	limitFlag(cmd, (*[]units.Limit)(&f.upstream.Limit), "`limits` on the upstream calls in any span, like 50/s,5000/h")
	flags.Float64Var(&f.route.Weight, "weight", f.route.Weight, "how much of the limit one call uses")
	flags.IntVar(&f.concurrency, "concurrency", proxy.DefaultConcurrency, "the most upstream calls at once")
	durationFlag(cmd, (*time.Duration)(&f.upstream.Queue), "queue", "how long a miss may wait for its turn")
	durationFlag(cmd, (*time.Duration)(&f.upstream.Timeout), "timeout", "how long an upstream call may take")
	durationFlag(cmd, (*time.Duration)(&f.upstream.Pause), "pause", "how long to wait at first after a 429 that names no length")
	durationFlag(cmd, (*time.Duration)(&f.route.WakePeriod), "wake-period", "give each device a slot in this period, and tell it how long to sleep")
}

// serverFlags returns the flags that may also overrule a file.
func serverFlags(c *config.Config) *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.StringVar(&c.Listen, "listen", c.Listen, "`address` to serve on")
	flags.StringVar(&c.Admin, "admin", c.Admin, "`address` for /status, /metrics, /healthz, /purge and /resume")
	flags.StringVar(&c.AccessLog, "access-log", c.AccessLog, "write a line of JSON for each request to this `file`, or - for standard output")
	flags.StringVar(&c.TLSCert, "tls-cert", c.TLSCert, "serve HTTPS with the certificate in this PEM `file`")
	flags.StringVar(&c.TLSKey, "tls-key", c.TLSKey, "PEM `file` of the certificate's key")
	flags.Var(&c.CacheSize, "cache-size", "memory for cached answers")
	flags.Var(&c.MaxAnswer, "max-answer", "the largest answer to cache")
	flags.Var(&c.MaxBody, "max-body", "the largest request body to accept")
	flags.IntVar(&c.MaxDevices, "max-devices", c.MaxDevices, "the most devices with a slot in one period")
	flags.StringVar(&c.State, "state", c.State, "`folder` where quota, pauses, copies and slots last (default $STATE_DIRECTORY, or ~/.local/state/stagger)")
	flags.StringVar(&c.Store, "store", c.Store, "share quota, pauses, copies and slots through this redis:// or rediss:// `URL`, or keep nothing with \"memory\" (default $STAGGER_STORE)")
	flags.StringVar(&c.StorePrefix, "store-prefix", c.StorePrefix, "`prefix` of the keys in Redis")
	flags.IntVar(&c.Replicas, "replicas", c.Replicas, "how many proxies share the store; they divide --concurrency among them")
	return flags
}

func (f *proxyFlags) run(cmd *cobra.Command) error {
	load := func() (config.Config, error) { return f.settings(cmd.Flags()) }
	if f.check {
		c, err := load()
		if err != nil {
			return err
		}
		return server.Check(c)
	}
	ctx, stop := interruptible(cmd)
	defer stop()
	return server.Run(ctx, load, cmd.OutOrStdout(), cmd.ErrOrStderr())
}

func (f *proxyFlags) settings(flags *pflag.FlagSet) (c config.Config, err error) {
	if f.file != "" {
		c, err = f.fromFile(flags)
	} else {
		c, err = f.fromFlags(flags)
	}
	fault, ok := errors.AsType[*proxy.ConfigError](err)
	if !ok {
		return c, err
	}
	switch flag := flagFor(fault.Path); {
	case flag == "store" && (flags.Changed(flag) || c.Store == os.Getenv(storeVariable)):
		return c, fmt.Errorf("--store or $%s %s", storeVariable, fault.Problem)
	case flag == "replicas" && c.Replicas > 1 && !strings.HasPrefix(c.Store, "redis"):
		return c, usagef("--replicas %d needs --store redis://HOST:PORT, through which they act as one", c.Replicas)
	case f.file == "" || flags.Changed(flag):
		return c, usagef("--%s %s", flag, fault.Problem)
	default:
		return c, err
	}
}

func (f *proxyFlags) fromFlags(flags *pflag.FlagSet) (c config.Config, err error) {
	upstream, route := f.upstream, f.route
	if route.Round, err = parseGrids(f.round); err != nil {
		return c, usagef("--round %w", err)
	}
	if route.StaleRound, err = parseGrids(f.staleRound); err != nil {
		return c, usagef("--stale-round %w", err)
	}
	if flags.Changed("concurrency") {
		upstream.Concurrency = &f.concurrency
	}
	upstream.SendHeaders = map[string]string{}
	for _, line := range f.sendHeaders {
		name, value, ok := strings.Cut(line, ":")
		name = http.CanonicalHeaderKey(strings.TrimSpace(name))
		if !ok {
			return c, usagef("--send-header needs a name and a value; write it like 'User-Agent: my-fleet/1.0'")
		}
		if _, twice := upstream.SendHeaders[name]; twice {
			return c, usagef("--send-header gives %s twice; keep one", name)
		}
		upstream.SendHeaders[name] = strings.TrimSpace(value)
	}

	c = f.server
	c.Upstreams, c.Routes = map[string]config.Upstream{"default": upstream}, []config.Route{route}
	fillFromEnvironment(&c)
	if fault := c.Check(); fault != nil {
		return c, fault
	}
	return c, nil
}

// parseGrids reads pairs such as latitude=0.02.
func parseGrids(pairs []string) (map[string]float64, error) {
	steps := map[string]float64{}
	for _, pair := range pairs {
		name, text, _ := strings.Cut(pair, "=")
		name = strings.TrimSpace(name)
		step, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if name == "" || err != nil || !(step >= 1e-9) || math.IsInf(step, 0) {
			return nil, fmt.Errorf("%s is not a name and a positive step; write it like latitude=0.02", pair)
		}
		steps[name] = step
	}
	return steps, nil
}

func (f *proxyFlags) fromFile(flags *pflag.FlagSet) (c config.Config, err error) {
	given, overridable := []*pflag.Flag{}, serverFlags(&c)
	flags.Visit(func(flag *pflag.Flag) { given = append(given, flag) })
	given = slices.DeleteFunc(given, func(flag *pflag.Flag) bool { return flag.Name == "config" || flag.Name == "check" })
	for _, flag := range given {
		if overridable.Lookup(flag.Name) == nil {
			return c, usagef("--%s does not go with --config; set it in %s", flag.Name, f.file)
		}
	}
	return config.Load(f.file, func(c *config.Config) {
		overrides := serverFlags(c)
		for _, flag := range given {
			text := flag.Value.String()
			if size, ok := flag.Value.(*config.Size); ok {
				text = fmt.Sprint(uint64(*size)) // its own text is rounded
			}
			_ = overrides.Set(flag.Name, text) // it has been parsed once
		}
		fillFromEnvironment(c)
	})
}

const storeVariable = "STAGGER_STORE"

func fillFromEnvironment(c *config.Config) { c.Store = cmp.Or(c.Store, os.Getenv(storeVariable)) }

// flagFor returns the name of the flag for a setting such as routes[0].wake_period.
func flagFor(path string) string {
	name := strings.ReplaceAll(path[strings.LastIndex(path, ".")+1:], "_", "-")
	if name == "url" {
		return "upstream"
	}
	if strings.HasSuffix(name, "headers") || strings.HasSuffix(name, "params") { // each flag gives one
		return strings.TrimSuffix(name, "s")
	}
	return name
}
