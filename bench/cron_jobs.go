package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// measureCronLongJobs cuts whole days into jobs, so that the best peak is the number
// of days and leaves not a minute to spare.
func measureCronLongJobs(b *bench) error {
	const seeds, day = 100, 24 * 60
	hits, worst := 0, 0
	for seed := range uint64(seeds) {
		random := rand.New(rand.NewPCG(seed, 23))
		var lines []string
		best := 2 + random.IntN(9)
		for range best {
			cuts := slices.Concat(random.Perm(day)[:1+random.IntN(9)], []int{0, day})
			slices.Sort(cuts)
			cuts = slices.Compact(cuts)
			for i := 1; i < len(cuts); i++ {
				lines = append(lines, fmt.Sprintf("0 0 * * * job # stagger:busy %dm\n", cuts[i]-cuts[i-1]))
			}
		}
		random.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
		peaks, _, err := b.cron(1, []byte(strings.Join(lines, "")), "--spread", "--within", "1d")
		if err != nil {
			return err
		}
		if worst = max(worst, peaks.SpreadPeak-best); peaks.SpreadPeak == best {
			hits++
		}
	}
	row("Jobs of mixed length, cut from 2 to 10 whole days", fmt.Sprintf("the best peak in %d of %d", hits, seeds), fmt.Sprintf("at worst %d above", worst))
	return nil
}

// measureCronRealJobs needs a folder, named by STAGGER_SCHEDULES, with the periodic jobs of
// kubevirt/project-infra and their run times, and the backups of alphagov/govuk-helm-charts.
func measureCronRealJobs(b *bench) error {
	dir := os.Getenv("STAGGER_SCHEDULES")
	if dir == "" {
		return nil
	}
	kubeVirt := []string{filepath.Join(dir, "kubevirt-periodics.yaml"), "--busy-from", filepath.Join(dir, "kubevirt-runtimes.csv")}
	for _, c := range []struct {
		name string
		args []string
	}{
		{"KubeVirt's jobs, within 1h", kubeVirt},
		{"KubeVirt's jobs, within 6h", slices.Concat(kubeVirt, []string{"--within", "6h"})},
		{"GOV.UK's backups of 30 min, between 21:00 and 05:00", []string{filepath.Join(dir, "govuk-backups.yaml"), "--busy", "30m", "--between", "21:00-05:00"}},
	} {
		cost, err := b.timeCommand(1, append([]string{b.stagger, "cron", "--spread", "--json"}, c.args...)...)
		if err != nil {
			return err
		}
		var peaks cronPeaks
		if err := json.Unmarshal(cost.stdout, &peaks); err != nil {
			return err
		}
		row(c.name, fmt.Sprintf("%d (floor %d)", peaks.SpreadPeak, peaks.Floor), fmt.Sprint("as written ", peaks.Peak))
	}
	return nil
}

// measureCronTree searches a large repository that has one schedule.
func measureCronTree(b *bench) error {
	const files = 100_000
	kinds := []struct{ ext, line string }{
		{".go", "\tif size := 4 * len(items); size > limit { // see environment.go\n"},
		{".ts", "  const { data } = await client.fetch(`/users/${id}`, { headers });\n"},
		{".py", "    @property\n    def total(self): return sum(x * 2 for x in self.items)\n"},
		{".yaml", "- name: web\n  image: example.com/web:1\n"},
		{".json", `{"name": "web", "version": "1.0.0", "files": ["dist/*"]}` + "\n"},
	}
	root := filepath.Join(b.dir, "tree")
	defer os.RemoveAll(root)
	for i := range files {
		kind, folder := kinds[i%len(kinds)], filepath.Join(root, fmt.Sprint(i/2000), fmt.Sprint(i/20))
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(folder, fmt.Sprint(i, kind.ext)), []byte(strings.Repeat(kind.line, 1+i%97)), 0o600); err != nil {
			return err
		}
	}
	if err := os.WriteFile(filepath.Join(root, "crontab"), []byte("0 3 * * * backup # on schedule\n"), 0o600); err != nil {
		return err
	}
	ours, err := b.timeCommand(3, b.stagger, "cron", root, "--json")
	if err != nil {
		return err
	}
	grep, err := b.timeCommand(3, "grep", "-r", "schedule", root)
	if err != nil {
		return err
	}
	row("Search a tree of 100,000 other files", ours.String(), "grep -r "+grep.String())
	return nil
}
