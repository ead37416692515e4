package crontab

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/cronexpr"
)

// A scheduler is a program that reads schedules.
type scheduler struct {
	name string
	// shows reports whether a document in a file, or an object in one, is this
	// scheduler's. Crontabs and timers are known by their format.
	shows func(f *file, n *node) bool
	// keys matches the keys that lead from there to a schedule, joined by dots.
	// Without it, any key that resembles "schedule" may hold one.
	keys    lazyRegexp
	dialect cronexpr.Dialect // nil if its schedules start no job
	zone    defaultZone
	// noZonePrefix means that it refuses CRON_TZ= before an expression.
	noZonePrefix bool
	// readsMore means that it takes more than the dialect does, so what that
	// refuses may still run.
	readsMore bool

	rewrites rewriting
	catchUp  catchUp
	// textIn is set if a job is told the text of the expression that started it. It
	// matches code that reads that text.
	textIn     lazyRegexp
	avoidsHour bool
}

// A defaultZone is the zone of a schedule that names none.
type defaultZone int

const (
	clusterZone defaultZone = iota
	hostZone
	utc
)

// A rewriting is how much of an expression an edit may change.
type rewriting int

const (
	anything rewriting = iota
	// fiveFields leaves names alone. Spelled out, @daily would be hourly to a
	// scheduler that puts the second first.
	fiveFields
	numbers // only those in the minute and the hour
)

// A catchUp is how to keep a scheduler from making up for a run that was never
// missed. Many look for a start between the last run and now, by the schedule as it
// now stands. After a move from 02:00 to 02:03 they find one, and run the job at once.
type catchUp int

const (
	noCatchUp catchUp = iota
	// byDeadline sets startingDeadlineSeconds, after which no start is made up for.
	byDeadline
	// byMovingEarlier leaves no such start to find. It is only for jobs that wait
	// for nothing, as backups do.
	byMovingEarlier
	unpreventable
)

// Deadline is the startingDeadlineSeconds that a moved CronJob gets. It outlasts a
// restart or a failover of the controller. A longer one would lengthen the time
// after the new start in which a deploy still causes an extra run.
const Deadline = 5 * time.Minute

var (
	cronDaemon = &scheduler{name: "cron", dialect: cronexpr.Vixie, zone: hostZone}
	systemd    = &scheduler{name: "systemd", dialect: cronexpr.Systemd, readsMore: true, zone: hostZone, catchUp: unpreventable}

	cronJob = &scheduler{
		name: "Kubernetes", shows: isKind("CronJob", "batch/"), keys: keys(`spec\.schedule`),
		dialect: cronexpr.Kubernetes, noZonePrefix: true, catchUp: byDeadline,
	}
	cloudNativePG = &scheduler{
		name: "CloudNativePG", shows: isKind("ScheduledBackup", "postgresql."), keys: keys(`spec\.schedule`),
		dialect: cronexpr.SecondsFirst, noZonePrefix: true, catchUp: byMovingEarlier,
	}
	githubActions = &scheduler{
		name: "GitHub Actions", shows: isWorkflow, keys: keys(`on\.schedule\.cron`),
		dialect: cronexpr.Nameless, zone: utc, noZonePrefix: true, avoidsHour: true,
		textIn: lazy(`\b(?:event|payload)\.schedule\b`),
	}
	dependabot = &scheduler{
		name: "Dependabot", shows: isNamed(`dependabot\.ya?ml`), keys: keys(`(updates|multi-ecosystem-groups\..*)\.schedule\.(cronjob|time)`),
		dialect: cronexpr.Vixie, readsMore: true, zone: utc,
	}
	prow = &scheduler{
		name: "Prow", shows: hasKey("periodics"), keys: keys(`periodics\.(cron|interval|minimum_interval)`),
		dialect: cronexpr.Robfig, zone: utc, rewrites: fiveFields,
	}
	chartValues = &scheduler{
		name: "a chart's CronJob", shows: isValues,
		dialect: cronexpr.Robfig, rewrites: fiveFields, catchUp: unpreventable,
	}
	unknown = &scheduler{name: "an unknown scheduler", dialect: cronexpr.Unknown, rewrites: numbers}
)

// schedulers are those of YAML, JSON and TOML. The first that shows is taken.
var schedulers = []*scheduler{
	cronJob,
	cloudNativePG,
	// The schedules of these two are windows.
	{name: "Renovate", shows: isRenovate},
	{name: "KEDA", shows: isKind("ScaledObject", "keda.sh/")},
	githubActions,
	dependabot,
	{
		name: "Cloudflare", shows: isNamed(`wrangler([.-].*)?\.(toml|jsonc?)`), keys: keys(`(env\..*\.)?triggers\.crons`),
		dialect: cronexpr.Cloudflare, readsMore: true, zone: utc, noZonePrefix: true,
		textIn: lazy(`(?i)(?:event|evt|controller|ctrl|\be)\.cron\b|\bscheduled\( *\{[^}]*\bcron\b`),
	},
	{
		name: "Vercel", shows: isNamed(`vercel\.json`), keys: keys(`crons\.schedule`),
		dialect: cronexpr.Nameless, zone: utc, noZonePrefix: true, textIn: lazy(`(?i)x-vercel-cron-schedule`),
	},
	prow,
	chartValues,
	{name: "its controller", shows: isObject, dialect: cronexpr.Unknown, rewrites: numbers, catchUp: unpreventable},
	{name: "Spring", shows: isSpring, dialect: cronexpr.Spring, readsMore: true},
}

func schedulerOf(f *file, n *node) *scheduler {
	if i := slices.IndexFunc(schedulers, func(s *scheduler) bool { return s.shows(f, n) }); i >= 0 {
		return schedulers[i]
	}
	return unknown
}

// passesText reports whether a job is told the text of its expression. A clue has no scheduler.
func (s *scheduler) passesText() bool { return s != nil && s.textIn != nil }

// guessed reports whether the dialect is only the likeliest one.
func (s *scheduler) guessed() bool { return s.rewrites != anything }

func keys(pattern string) lazyRegexp { return lazy(`^(?:` + pattern + `)$`) }

func isObject(_ *file, n *node) bool {
	return n.get("kind").text != "" && n.get("metadata", "spec").exists()
}

func isKind(kind, group string) func(*file, *node) bool {
	return func(_ *file, n *node) bool {
		version := n.get("apiversion").text
		return n.get("kind").text == kind && (version == "" || strings.HasPrefix(version, group))
	}
}

func hasKey(key string) func(*file, *node) bool {
	return func(_ *file, n *node) bool { return n.get(key).exists() }
}

func isNamed(pattern string) func(*file, *node) bool {
	name := keys("(?i)" + pattern)
	return func(f *file, _ *node) bool { return name().MatchString(path.Base(f.slashed())) }
}

func isWorkflow(_ *file, n *node) bool {
	return n.get("on").get("schedule").exists() || n.get("on").exists() && n.get("jobs").exists()
}

func isRenovate(f *file, n *node) bool {
	if f.format != jsonFormat || isObject(f, n) {
		return false
	}
	return strings.Contains(path.Base(f.slashed())+n.get("$schema").text, "renovate") || n.get("packagerules", "lockfilemaintenance", "renovate").exists()
}

var valuesPath = lazy(`(?i)(^|[/._-])values([._-][^/]*|/[^/]*)$`)

func isValues(f *file, n *node) bool {
	if isObject(f, n) {
		return slices.Contains([]string{"HelmRelease", "HelmChart", "Application", "ApplicationSet"}, n.get("kind").text)
	}
	return valuesPath().MatchString(f.slashed()) || f.inChart()
}

var springPath = lazy(`(^|/)(application|bootstrap)(-[^/]*)?\.ya?ml$`)

// isSpring asks for more than the name, which other frameworks use too.
func isSpring(f *file, n *node) bool {
	return springPath().MatchString(f.slashed()) && (n.get("spring").exists() || sixFields().MatchString(f.content))
}
