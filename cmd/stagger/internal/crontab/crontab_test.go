package crontab_test

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata" // the tests must not depend on the machine's zone files

	"github.com/stagger/stagger/cmd/stagger/internal/crontab"
	"github.com/stagger/stagger/internal/testenv"
)

func reader(stdin string) *crontab.Reader {
	return &crontab.Reader{
		HostZone:    func() (*time.Location, error) { return time.FixedZone("host", 0), nil },
		ClusterZone: time.FixedZone("cluster", 0),
		Stdin:       strings.NewReader(stdin),
	}
}

func read(t *testing.T, text string) crontab.Tree {
	t.Helper()
	tree, err := reader(text).Read("-")
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

// delayAll returns the changes that delay every job that may move later.
func delayAll(tree crontab.Tree, minutes int) []crontab.Change {
	type place struct {
		file   string
		offset int
	}
	jobs, stays := slices.Clone(tree.Jobs), map[place]bool{}
	for _, job := range tree.Jobs {
		if job.Pinned != "" || job.CatchesUp != "" {
			stays[place{job.File, job.Offset}] = true
		}
	}
	for i, job := range tree.Jobs {
		if !stays[place{job.File, job.Offset}] {
			jobs[i].Delay = min(minutes, job.Times.Leeway(nil).Later)
		}
	}
	return crontab.Move(jobs)
}

// edited returns a text after [delayAll].
func edited(t *testing.T, text string) string {
	for _, change := range delayAll(read(t, text), 7) {
		return newContent(t, change)
	}
	return text
}

func newContent(t *testing.T, change crontab.Change) string {
	content, err := change.Edited()
	if err != nil {
		t.Fatal(err)
	}
	return content
}

// checkFound compares the start of each line of want with what was found: jobs
// first, then what was skipped.
func checkFound(t *testing.T, tree crontab.Tree, want string) {
	t.Helper()
	var got []string
	place := func(e crontab.Entry) string {
		return strings.TrimPrefix(fmt.Sprint(filepath.ToSlash(e.File), ":", e.Line), "-:")
	}
	for _, job := range tree.Jobs {
		got = append(got, fmt.Sprintf("%s %s %v %s", place(job.Entry), job.Name, job.Zone(), cmp.Or(job.Pinned, job.CatchesUp)))
	}
	for _, skipped := range tree.Skipped {
		got = append(got, strings.Replace(fmt.Sprintf("%s [%s] %s", place(skipped.Entry), skipped.Unread, skipped.Reason), "[] ", "", 1))
	}
	if !slices.EqualFunc(got, strings.FieldsFunc(want, func(r rune) bool { return r == '\n' }), strings.HasPrefix) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), want)
	}
}

// In a sample, «old→new» is text that a delay of 7 minutes changes.
var samples = map[string]struct{ text, want string }{
	"crontab": {`MAILTO = ""
# 0 1 * * * commented out
  «0→7»	3 * * mon   backup --all # nightly
TZ=Asia/Tokyo
«@daily→7 0 * * *» report
CRON_TZ="Europe/Berlin"
-«*/15→7-59/15» * * * * poll A=b
# stagger:keep
0 4 * * * first
0 4 * * * second # stagger:keep
«0→7» 4 * * * third
@reboot warm
61 * * * * late
0 0 30 2 * never
~ * * * * random
H * * * * hashed
{{ minute }} * * * * templated
0 1 * * *
CRON_TZ=Mars/Base
0 5 * * * lost`, `3 backup --all # nightly host
5 report host
7 poll A=b Europe/Berlin
9 first Europe/Berlin stagger:keep
10 second # stagger:keep Europe/Berlin stagger:keep
11 third Europe/Berlin
12 its times depend
13 it is invalid for cron: "61" is not a valid minute
14 it never fires
15 cron picks
16 its scheduler picks
17 [template] it is a template
18 it is not a schedule followed by a command
20 it is invalid for cron: "Mars/Base" is not a time zone`},

	"CronJobs": {`kind: CronJob
metadata: {name: café, namespace: shop}
spec: {note: "ünï", schedule: «0-59/20→7-59/20» * * * *, timeZone: Asia/Tokyo}
---
broken: [
schedule: "0 1 * * *"
---
metadata:
  name: {{ include "name" . }}
{{- if .Values.on }}
spec:
  schedule: {{ .Values.schedule | quote }}
--- # the last
metadata: {name: folded}
spec:
  # schedule: "0 2 * * *"
  schedule: >- # 0 3 * * *
    CRON_TZ=Europe/London «0→7» 3 * * *
---
spec: {schedule: "0 1 * * *", suspend: true}
---
schedule: {{ .Values.schedule }}`, `3 café Asia/Tokyo
18 folded Europe/London
6 [invalid file] the file around it is not valid
12 [template]
20 suspended
22 [template]`},

	"aliases": {`jobs:
  a: &nightly
    schedule: !!str '«0→7» 3 * * *'
  b:
    <<: *nightly
    timeZone: Asia/Tokyo
  c:
    <<: [*nightly]
    schedule: &noon "0 12 * * *"
  d:
    schedule: *noon # stagger:keep
  e: {schedule: &late "0 22 * * *"}
  f: {schedule: *late, suspend: "true"}
backup:
  enabled: false
  job: {cron: "0 1 * * *"}
db:
  backupSchedule: "«0→7» 5 * * *"
  lrSchedule: cosine
  schedules: ["«0→7» 6 * * *"]
  cron: true
  schedule:
  note: "0 7 1 * *"`, `3 a cluster
3 b Asia/Tokyo
9 c cluster
9 d cluster stagger:keep
12 e cluster it shares its expression
18 db cluster
20 db cluster
12 suspended
16 suspended
23 [embedded]`},

	"switches and windows": {`a: {disabled: true, schedule: "0 1 * * *"}
b: {disabled: false, schedule: "«0→7» 1 * * *"}
c: {status: disabled, cron: "0 1 * * *"}
d: {schedule: "0 9 * * mon-fri", duration: 8h}`, `2 b cluster
4 d cluster by its duration
1 suspended
3 suspended`},

	"blocks of text": {`schedule: |
  «0→7» 1 * * *
patches:
  - patch: |-
      - path: /spec/schedule
        value: "0 3 * * *"
data:
  root: |
    */5 * * * * poll
  numbers: |
    1 2 3 4 5
    # 0 3 * * * off`, `2  cluster
6 [embedded]
9 [embedded]`},

	"workflow": {`name: Nightly
on:
  schedule:
    - cron: '0 1 * * *' # stagger:keep
    - cron: '«0→7» 2 * * *'
      timezone: America/New_York
    - cron: '@daily'
jobs:
  a: {with: {cron: "0 9 * * *"}}`, `4 Nightly UTC stagger:keep
5 Nightly America/New_York
7 it is invalid for GitHub Actions: it takes five fields`},

	"workflow that tells its schedules apart": {`on: {schedule: [{cron: '0 1 * * *'}]}
jobs: {a: {if: "github.event.schedule == '0 1 * * *'"}}`, `1  UTC its text also stands in`},

	"deadlines": {`kind: CronJob
spec:
  # stagger:busy 5m
  schedule: "«0→7» 2 * * *" # nightly«→
  startingDeadlineSeconds: 300 # against an extra run; may go after the first run at this time»
  jobTemplate: {}
---
{kind: CronJob, spec: {«→startingDeadlineSeconds: 300, »schedule: "«0→7» 2 * * *"}}
---
{kind: CronJob, spec: {schedule: "«0→7» 2 * * *", startingDeadlineSeconds: 120}}
---
{kind: CronJob, spec: {schedule: "0 2 * * *", startingDeadlineSeconds: 86400}}
---
{kind: CronJob, spec: {schedule: "«@hourly→7 * * * *»"}}
---
{kind: Schedule, apiVersion: velero.io/v1, spec: {schedule: "0 2 * * *"}}
---
kind: CronJob
spec:
  # at «2am→2:07am»
  schedule:
    «0→7» 2 * * *«→
  startingDeadlineSeconds: 300 # against an extra run; may go after the first run at this time»`, `4  cluster
7  cluster
9  cluster
11  cluster moved later, it may run once more, since
13  cluster
15  cluster moved later, it may run once more
21  cluster`},

	"a CronJob in JSON": {`{"kind": "List", "items": [{"kind": "CronJob", "metadata": {"name": "a", "annotations": {
  "kubectl.kubernetes.io/last-applied-configuration": "{\"spec\":{\"schedule\":\"0 3 * * *\"}}"}},
  "spec": {
    «→"startingDeadlineSeconds": 300,
    »"schedule": "«0→7» 3 * * *"
}}]}`, `4 a cluster`},

	"what the API server refuses": {`{kind: List, items: [
  {kind: CronJob, spec: {schedule: "0 2 * * 7"}},
  {kind: CronJob, spec: {schedule: "0 2 L * *"}},
  {kind: CronJob, spec: {schedule: "0 2 * * 1#2"}},
  {kind: CronJob, spec: {schedule: "0 2 * * fri-mon"}},
  {kind: CronJob, spec: {schedule: "CRON_TZ=UTC 0 2 * * *"}}]}`, `2 it is invalid for Kubernetes
3 it is invalid
4 it is invalid
5 it is invalid
6 it is invalid`},

	"CloudNativePG": {`{kind: List, items: [
  {kind: ScheduledBackup, metadata: {name: six}, spec: {schedule: "0 «0→7» * * * *"}},
  {kind: ScheduledBackup, metadata: {name: named}, spec: {schedule: "«@hourly→0 7 * * * *»"}},
  {kind: ScheduledBackup, metadata: {name: five}, spec: {schedule: "0 4 * * *"}}]}`, `2 six cluster
3 named cluster
4 five cluster likely a mistake`},

	"an unknown scheduler": {`a: {cron: "@daily"}
b: {cron: "*/15 * * * *"}
c: {cron: "«55→59» */6 * * *"}
d: {cron: "«55 3→2 4» * * *"}
e: {schedule: every day at noon}
f: {schedule: cosine}`, `1 a cluster its scheduler is not known
2 b cluster its scheduler is not known
3 c cluster
4 d cluster
5 [unknown dialect]
6 5 fields are expected`},

	"an unknown scheduler with seconds": {`a: {cron: "0 4 * * *"}
b: {cron: "0 0 1 * * ?"}`, `1 a cluster its scheduler is not known, and the file suggests
2 [unknown dialect]`},

	"names": {`kind: ReplicationSource
metadata: {name: photos}
spec: {trigger: {schedule: "«0→7» * * * *"}}
---
kind: HelmRelease
metadata: {name: db}
spec: {values: {dump: {schedule: "«0→7» * * * *"}, prune: {schedule: "0 1 * * *"}}}`, `3 photos cluster
7 db/dump cluster
7 db/prune cluster moved later`},

	"Prow": {`periodics:
- {name: a, cron: "«0→7» 0,12 * * *"}
- {name: b, interval: 6h}`, `2 a UTC
3 [interval]`},

	"generated": {`# Code generated by a tool. DO NOT EDIT.
0 3 * * * a`, `2 a host the file is generated`},

	"timer": {`[Timer]
OnCalendar=hourly
OnCalendar=
OnCalendar = «*:0/15→*:07/15»
OnCalendar=Mon 02:00 Asia/Tokyo
OnCalendar=2031-01-01
OnUnitActiveSec=1h`, `4 - host
5 - Asia/Tokyo moved later
6 [unknown dialect]
7 [interval]`},

	"comments": {`# Nightly at «midnight→00:07»
«0→7» 0 * * * a
«0→7» 10 * * * b # UTC «10:00→10:07», «2am→2:07am» PST, «18:00→18:07» (UTC+08:00)
# at «2:00 PM→2:07 PM», after the 13:00 import; done by 14:00
«0→7» 14 * * * c
«55 11→2 12» * * * d # «11:55am→12:02pm», the shop opens at 9:55
«0→7» * * * * e # every hour «on the hour→at :07»
«0→7» 6,18 * * * f "# 06:00" # «06:00→06:07» and «18:00:00→18:07:00»
«30→37» 23 * * * g # at «11:30→11:37»`, `2 a
3 b
5 c
6 d
7 e
8 f
9 g`},

	"kubectl": {`{"items": [
	{"metadata": {"name": "a", "annotations": {"x": "\ud83d\ude00"}}, "spec": {"schedule" : "«0→7» 3 * * *", "suspend": false, "n": 1e999}},
	{"metadata": {"name": "b"}, "spec": {"schedule": "*\/5 * * * *"}},
	{"metadata": {"name": "c"}, "spec": {"schedule": "0 3 * * *", "suspend": true}}
]}`, `2 a cluster
3 b cluster it is written with escapes
4 suspended`},
}

// versions returns a sample before and after its delay.
func versions(sample string) (before, after string) {
	for part := range strings.SplitSeq(sample, "»") {
		same, change, _ := strings.Cut(part, "«")
		old, edited, _ := strings.Cut(change, "→")
		before, after = before+same+old, after+same+edited
	}
	return before, after
}

func TestReadAndEdit(t *testing.T) {
	for name, sample := range samples {
		for saved, text := range map[string]string{
			"plain":   sample.text,
			"Windows": "\ufeff" + strings.ReplaceAll(sample.text+"\n", "\n", "\r\n"),
		} {
			t.Run(name+"/"+saved, func(t *testing.T) {
				before, after := versions(text)
				checkFound(t, read(t, before), sample.want)
				if edited := edited(t, before); edited != after {
					t.Errorf("got\n%s\nwant\n%s", edited, after)
				}
			})
		}
	}
}

func TestGitAppliesTheDiff(t *testing.T) {
	git := testenv.Program(t, "git")
	dir, err := crontab.RealPath(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	far := strings.Repeat("«0→7» 3 * * * a\n# 1\n# 2\n# 3\n«0→7» 3 * * * b\n«0→7» 3 * * * c\n"+strings.Repeat("#\n", 9), 3)
	files := map[string]string{
		"no line end.yaml": samples["aliases"].text,
		"größe.yml":        "\ufeff" + strings.ReplaceAll(samples["CronJobs"].text+"\n", "\n", "\r\n"),
		"one.json":         `[{"cron":"«0→7» 1 * * *"},{"cron":"«0→7» 2 * * *"}]`,
		"far.cron":         far + "«0→7» 3 * * * last",
	}
	for name, sample := range files {
		before, _ := versions(sample)
		if err := os.WriteFile(filepath.Join(dir, name), []byte(before), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	found, err := reader("").Read(dir, filepath.Join(dir, "one.json"))
	if err != nil {
		t.Fatal(err)
	}
	diff, base, err := crontab.Diff(delayAll(found, 7), dir)
	if err != nil {
		t.Fatal(err)
	}
	apply := exec.Command(git, "-c", "core.autocrlf=false", "apply")
	apply.Dir, apply.Stdin = base, strings.NewReader(diff)
	if out, err := apply.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s\n%s", err, out, diff)
	}
	for name, sample := range files {
		got, _ := os.ReadFile(filepath.Join(dir, name))
		if _, want := versions(sample); string(got) != want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, want)
		}
	}
}

func TestAliasesOfAliasesAreRefused(t *testing.T) {
	text := "a0: &a0 {schedule: never}\n"
	for i := range 12 {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	if _, err := reader(text).Read("-"); err == nil || !strings.Contains(err.Error(), "aliases") {
		t.Errorf("got %v", err)
	}
}

// FuzzEdit checks that an edited file has the same jobs, with the new schedules.
func FuzzEdit(f *testing.F) {
	for _, sample := range samples {
		before, _ := versions(sample.text)
		f.Add(before)
	}
	f.Fuzz(func(t *testing.T, text string) {
		before, err := reader(text).Read("-")
		if err != nil {
			return
		}
		text = edited(t, text)
		after := read(t, text)
		if len(after.Jobs) != len(before.Jobs) || len(after.Skipped) != len(before.Skipped) {
			t.Fatalf("the jobs changed:\n%s", text)
		}
		for i, job := range before.Jobs {
			if got := after.Jobs[i].Schedule; got != job.Schedule && got != job.Delayed(min(7, job.Times.Leeway(nil).Later)) {
				t.Errorf("%q became %q", job.Schedule, got)
			}
		}
	})
}
