// Bench prints the figures of docs/performance.md, each beside its peer from
// the same run. Run it from this folder, on a quiet Linux machine:
//
//	go run .              every section but soak
//	go run . sim timers   the named sections
package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
)

// A section measures one feature and prints its figures.
type section struct {
	name    string
	measure func(*bench) error
}

var sections = []section{
	{"timers", measureTimers},
	{"sim", measureSim},
	{"offset", measureOffset},
	{"devices", measureDevices},
	{"plan-grid", measurePlanGrid},
	{"retry", measureRetry},
	{"admit-models", measureAdmitModels},
	{"admit", measureAdmit},
	{"admit-restart", measureRestart},
	{"run", measureRun},
	{"proxy", measureProxy},
	{"proxy-hits", measureHits},
	{"proxy-tls", measureTLS},
	{"proxy-memory", measureProxyMemory},
	{"proxy-state", measureState},
	{"proxy-histories", func(b *bench) error { return errors.Join(measureHistories(b), measureCopyHistories(b)) }},
	{"proxy-calls", func(*bench) error {
		return rowsOfTest("TestGood(Callers|IDs)AreServed.*", "github.com/stagger/stagger/proxy", "-mixes=100")
	}},
	{"fleet", measureFleet},
	{"weather", func(*bench) error { return rowsOfTest("TestWeatherFigures", "-weather-days=3") }},
	{"boards", func(*bench) error { return rowsOfTest("TestBoardFigures", "-board-hours=3", "-timeout=1h") }},
	{"analyze", measureAnalyze},
	{"analyze-accuracy", measureAccuracy},
	{"cron", measureCron},
}

// onRequest are the sections that run only when they are named.
var onRequest = []section{{"soak", measureSoak}}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(names []string) error {
	chosen := sections
	if len(names) > 0 {
		chosen = nil
	}
	all := slices.Concat(sections, onRequest)
	for _, name := range names {
		i := slices.IndexFunc(all, func(s section) bool { return s.name == name })
		if i < 0 {
			return fmt.Errorf("no section is called %q; main.go lists them", name)
		}
		chosen = append(chosen, all[i])
	}

	b, err := newBench()
	if err != nil {
		return err
	}
	defer b.close()
	var failures []error
	for _, s := range chosen {
		fmt.Printf("\n## %s\n\n| What | stagger | Beside it |\n|---|---|---|\n", s.name)
		if err := s.measure(b); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", s.name, err))
		}
	}
	return errors.Join(failures...)
}
