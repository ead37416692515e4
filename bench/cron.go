package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

func measureCron(b *bench) error {
	for _, measure := range []func(*bench) error{measureCronPeaks, measureCronLongJobs, measureCronRealJobs, measureCronTree} {
		if err := measure(b); err != nil {
			return err
		}
	}
	for _, c := range []struct {
		n     int
		form  string
		write func([]string) []byte
		flags []string
	}{
		{5e3, "a crontab", crontabOf, nil},
		{5e3, "a crontab", crontabOf, []string{"--busy", "10m"}},
		{5e3, "a crontab", crontabOf, []string{"--busy", "1h"}},
		{5e3, "CronJob manifests", manifestsOf, nil},
		{5e3, "kubectl's JSON", kubectlListOf, nil},
		{5e4, "a crontab", crontabOf, nil},
	} {
		_, cost, err := b.cron(3, c.write(variedSchedules(c.n)), append(c.flags, "--spread")...)
		if err != nil {
			return err
		}
		row(strings.TrimSpace(fmt.Sprintf("Read and spread %d schedules in %s %s", c.n, c.form, strings.Join(c.flags, " "))), cost.String())
	}
	return nil
}

func measureCronPeaks(b *bench) error {
	copies := func(n int, schedule string) []string { return slices.Repeat([]string{schedule}, n) }
	for _, c := range []struct {
		name      string
		schedules []string
	}{
		{"300 at `0 * * * *`", copies(300, "0 * * * *")},
		{"120 hourly, 20 `*/5`, 40 `*/15`, 80 at midnight, 40 `0 */6`", slices.Concat(
			copies(120, "0 * * * *"), copies(20, "*/5 * * * *"), copies(40, "*/15 * * * *"), copies(80, "0 0 * * *"), copies(40, "0 */6 * * *"))},
		{"300 varied schedules", variedSchedules(300)},
	} {
		ours, _, err := b.cron(1, crontabOf(c.schedules), "--spread")
		if err != nil {
			return err
		}
		var hashed []int
		for seed := range uint64(21) {
			peaks, _, err := b.cron(1, crontabOf(withHashedMinutes(c.schedules, seed)))
			if err != nil {
				return err
			}
			hashed = append(hashed, peaks.Peak)
		}
		slices.Sort(hashed)
		row("Starts in the busiest minute: "+c.name, fmt.Sprintf("%d (floor %d)", ours.SpreadPeak, ours.Floor),
			fmt.Sprint("as written ", ours.Peak), fmt.Sprintf("a hash %d (median of %d)", hashed[len(hashed)/2], len(hashed)))
	}
	return nil
}

type cronPeaks struct {
	Peak, Floor int
	SpreadPeak  int `json:"spread_peak"`
}

func (b *bench) cron(runs int, content []byte, flags ...string) (peaks cronPeaks, c cost, err error) {
	file := filepath.Join(b.dir, "schedules")
	if err = os.WriteFile(file, content, 0o600); err != nil {
		return peaks, c, err
	}
	if c, err = b.timeCommand(runs, append([]string{b.stagger, "cron", file, "--json", "--tz", "UTC"}, flags...)...); err != nil {
		return peaks, c, err
	}
	err = json.Unmarshal(c.stdout, &peaks)
	return peaks, c, err
}

// withHashedMinutes draws each minute field as Jenkins's H and H/n do.
func withHashedMinutes(schedules []string, seed uint64) (hashed []string) {
	random := rand.New(rand.NewPCG(seed, 1))
	for _, schedule := range schedules {
		minute, rest, _ := strings.Cut(schedule, " ")
		step := 60
		_, _ = fmt.Sscanf(minute, "*/%d", &step)
		hashed = append(hashed, fmt.Sprintf("%d-59/%d %s", random.IntN(step), step, rest))
	}
	return hashed
}

// variedSchedules favours round times, as people do.
func variedSchedules(n int) []string {
	random := rand.New(rand.NewPCG(1, 1))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	number := func(first, last int) string { return fmt.Sprint(first + random.IntN(last-first+1)) }
	schedules := make([]string, n)
	for i := range schedules {
		minute, hour := pick("0", "0", "0", "30", "15", number(0, 59)), number(0, 23)
		schedules[i] = pick(
			pick("*/5", "*/10", "*/15", "*/30")+pick(" * * * *", " 8-18 * * 1-5"),
			minute+" * * * *", minute+" */"+pick("2", "4", "6")+" * * *",
			minute+" "+hour+" * * *", minute+" "+number(0, 5)+" * * *",
			minute+" "+hour+" * * "+number(0, 6), minute+" "+hour+" "+number(1, 28)+" * *",
		)
	}
	return schedules
}

func crontabOf(schedules []string) []byte {
	var text bytes.Buffer
	for i, schedule := range schedules {
		fmt.Fprintf(&text, "%s /usr/local/bin/job %d\n", schedule, i)
	}
	return text.Bytes()
}

func zoneOfJob(i int) string {
	return []string{"Etc/UTC", "Etc/UTC", "Europe/Berlin", "America/New_York"}[i%4]
}

func manifestsOf(schedules []string) []byte {
	var text bytes.Buffer
	for i, schedule := range schedules {
		fmt.Fprintf(&text, `---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: job-%d
spec:
  schedule: %q
  timeZone: %s
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: job
              image: example.com/job:1
              args: [run, --all]
`, i, schedule, zoneOfJob(i))
	}
	return text.Bytes()
}

func kubectlListOf(schedules []string) []byte {
	items := make([]string, len(schedules))
	for i, schedule := range schedules {
		items[i] = fmt.Sprintf(`{"apiVersion":"batch/v1","kind":"CronJob",
"metadata":{"creationTimestamp":"2025-01-01T00:00:00Z","generation":1,"labels":{"app":"job"},"name":"job-%d","namespace":"default","resourceVersion":"1"},
"spec":{"concurrencyPolicy":"Allow","failedJobsHistoryLimit":1,"jobTemplate":{"metadata":{},"spec":{"template":{"metadata":{},"spec":{
"containers":[{"args":["run","--all"],"env":[{"name":"MODE","value":"all"}],"image":"example.com/job:1","imagePullPolicy":"IfNotPresent","name":"job",
"resources":{"requests":{"cpu":"100m","memory":"128Mi"}},"terminationMessagePath":"/dev/termination-log","terminationMessagePolicy":"File"}],
"dnsPolicy":"ClusterFirst","restartPolicy":"Never","schedulerName":"default-scheduler","securityContext":{},"terminationGracePeriodSeconds":30}}}},
"schedule":%q,"successfulJobsHistoryLimit":3,"suspend":false,"timeZone":%q},"status":{"lastScheduleTime":"2025-01-01T00:00:00Z"}}`, i, schedule, zoneOfJob(i))
	}
	var text bytes.Buffer
	_ = json.Indent(&text, []byte(`{"items":[`+strings.Join(items, ",")+`],"kind":"List"}`), "", "    ") // it is valid JSON
	return text.Bytes()
}
