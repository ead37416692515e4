package crontab_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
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

func read(t *testing.T, text string) *crontab.File {
	t.Helper()
	files, err := reader(text).Read("-")
	if err != nil || len(files) != 1 {
		t.Fatalf("%d files, %v", len(files), err)
	}
	return files[0]
}

// delayAll returns the change that delays every job that may move.
func delayAll(f *crontab.File, minutes int) crontab.Change {
	delays, pinned := make([]int, len(f.Jobs)), map[int]bool{}
	for _, job := range f.Jobs {
		pinned[job.Offset] = pinned[job.Offset] || job.Pinned != ""
	}
	for i, job := range f.Jobs {
		if !pinned[job.Offset] {
			delays[i] = min(minutes, job.Times.Leeway(nil).Later)
		}
	}
	change, _ := f.Delay(delays)
	return change
}

// In a sample, «old→new» is text that a delay of 7 minutes changes. Each line of
// want is the start of what was found: jobs first, then what was skipped.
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
13 "61" is not a valid minute
14 it never fires
15 cron picks
16 its scheduler picks
17 it is a template
18 it is not a schedule followed by a command
20 "Mars/Base" is not a time zone`},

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
6 the YAML around it is not valid
12 it is a template
20 suspended
22 it is a template`},

	"Helm values": {`jobs:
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
  note: "0 7 * * *"
quartz: {schedule: "0 0 1 * * ?"}`, `3 a cluster
3 b Asia/Tokyo
9 c cluster
9 d cluster stagger:keep
12 e cluster it shares its expression
18 db cluster
20 db cluster
12 suspended
16 suspended
24 a cron expression has five fields, and this has 6`},

	"switches and windows": {`a: {disabled: true, schedule: "0 1 * * *"}
b: {disabled: false, schedule: "«0→7» 1 * * *"}
c: {status: disabled, cron: "0 1 * * *"}
d: {schedule: "0 9 * * mon-fri", duration: 8h}`, `2 b cluster
4 d cluster it has a duration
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
6 it is inside a block of text
9 it is inside a block of text`},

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
7 GitHub Actions takes five fields`},

	"workflow that tells its schedules apart": {`on: {schedule: [{cron: '0 1 * * *'}]}
jobs: {a: {if: "github.event.schedule == '0 1 * * *'"}}`, `1  UTC the workflow reads`},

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
				f := read(t, before)
				var got []string
				for _, job := range f.Jobs {
					got = append(got, fmt.Sprintf("%d %s %v %s", job.Line, job.Name, job.Times.Zone(), job.Pinned))
				}
				for _, skipped := range f.Skipped {
					got = append(got, fmt.Sprint(skipped.Line, " ", skipped.Reason))
				}
				want := strings.Split(sample.want, "\n")
				for i := range max(len(got), len(want)) {
					if len(got) != len(want) || !strings.HasPrefix(got[i], want[i]) {
						t.Fatalf("got\n%s\nwant\n%s", strings.Join(got, "\n"), sample.want)
					}
				}
				if edited := delayAll(f, 7).Edited; edited != after {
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
		"no line end.yaml": samples["Helm values"].text,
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
	var changes []crontab.Change
	for _, f := range found {
		changes = append(changes, delayAll(f, 7))
	}
	diff, base, err := crontab.Diff(changes, dir)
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
		files, _ := reader(text).Read("-")
		for _, before := range files {
			edited := delayAll(before, 7).Edited
			after := read(t, edited)
			if len(after.Jobs) != len(before.Jobs) || len(after.Skipped) != len(before.Skipped) {
				t.Fatalf("the jobs changed:\n%s", edited)
			}
			for i, job := range before.Jobs {
				if got := after.Jobs[i].Schedule; got != job.Schedule && got != job.Delayed(min(7, job.Times.Leeway(nil).Later)) {
					t.Errorf("%q became %q", job.Schedule, got)
				}
			}
		}
	})
}
