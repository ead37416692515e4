package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// A bench is what the sections share.
type bench struct {
	dir     string // scratch space, removed at the end
	stagger string // the binary, built from this checkout
}

func newBench() (*bench, error) {
	dir, err := os.MkdirTemp("", "stagger-bench")
	if err != nil {
		return nil, err
	}
	b := &bench{dir: dir, stagger: filepath.Join(dir, "stagger")}
	build := exec.Command("go", "build", "-C", "..", "-o", b.stagger, "./cmd/stagger")
	if out, err := build.CombinedOutput(); err != nil {
		b.close()
		return nil, fmt.Errorf("building stagger: %w\n%s", err, out)
	}
	return b, nil
}

func (b *bench) close() { _ = os.RemoveAll(b.dir) }

// row prints one figure beside those of the peers.
func row(what, ours string, peers ...string) {
	fmt.Printf("| %s | %s | %s |\n", what, ours, strings.Join(peers, "; "))
}

// A cost is what one run of a program took, and what it printed.
type cost struct {
	wall   time.Duration
	peakMB float64
	stdout []byte
}

func (c cost) String() string {
	return fmt.Sprintf("%.3g s, %.0f MB", c.wall.Seconds(), c.peakMB)
}

// timeCommand runs a program several times and returns the median run. GNU
// time takes the memory, because a child of this process would inherit this
// process's own peak.
func (b *bench) timeCommand(runs int, argv ...string) (cost, error) {
	usage := filepath.Join(b.dir, "usage")
	costs := make([]cost, runs)
	for i := range costs {
		var stdout, stderr bytes.Buffer
		cmd := exec.Command("time", append([]string{"-f", "%M", "-o", usage}, argv...)...)
		cmd.Stdout, cmd.Stderr = &stdout, &stderr
		start := time.Now()
		if err := cmd.Run(); err != nil {
			return cost{}, fmt.Errorf("%s: %w\n%s", strings.Join(argv, " "), err, &stderr)
		}
		wall := time.Since(start)
		text, err := os.ReadFile(usage)
		if err != nil {
			return cost{}, err
		}
		var kilobytes float64
		if _, err := fmt.Sscan(string(text), &kilobytes); err != nil {
			return cost{}, fmt.Errorf("reading the output of time: %w", err)
		}
		costs[i] = cost{wall, kilobytes / 1024, stdout.Bytes()}
	}
	slices.SortFunc(costs, func(x, y cost) int { return cmp.Compare(x.wall, y.wall) })
	return costs[runs/2], nil
}

// A callCost is what one call of a function takes.
type callCost struct {
	ns     float64
	allocs int64
}

func (c callCost) String() string { return fmt.Sprintf("%.1f ns, %d allocs", c.ns, c.allocs) }

// timeCall runs a Go benchmark.
func timeCall(benchmark func(*testing.B)) callCost {
	r := testing.Benchmark(benchmark)
	return callCost{float64(r.T.Nanoseconds()) / float64(r.N), r.AllocsPerOp()}
}

// rowsOfTest prints the rows of one of this package's tests. Virtual time is to
// be had only in a test.
func rowsOfTest(test string, flags ...string) error {
	rows, err := testOutput(".", test, "| ", flags...)
	for _, cells := range rows {
		fmt.Println("|", cells)
	}
	return err
}

// testOutput runs one test, and returns what follows the marker in each line
// that has it.
func testOutput(dir, test, marker string, flags ...string) ([]string, error) {
	args := append([]string{"test", "-C", dir, "-count=1", "-v", "-run", "^" + test + "$"}, flags...)
	out, err := exec.Command("go", args...).CombinedOutput()
	var found []string
	for line := range strings.Lines(string(out)) {
		if _, rest, ok := strings.Cut(line, marker); ok {
			found = append(found, strings.TrimSpace(rest))
		}
	}
	if err != nil || found == nil {
		return nil, fmt.Errorf("%s failed or printed no figures:\n%s", test, out)
	}
	return found, nil
}
