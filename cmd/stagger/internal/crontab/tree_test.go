package crontab_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/stagger/stagger/cmd/stagger/internal/crontab"
)

// inTree writes the files of an archive as they are before a delay, and enters their folder.
func inTree(t *testing.T, archive string) {
	t.Chdir(t.TempDir())
	before, _ := versions(archive)
	if err := txtar.Write(txtar.Parse([]byte(before)), "."); err != nil {
		t.Fatal(err)
	}
}

var trees = map[string]struct {
	archive, want string
	path          string
	exclude       []string
}{
	"Cloudflare": {archive: `
-- wrangler.toml --
name = "w"
[triggers]
crons = ["*/15 * * * *", '«0→7» 17 * * 1'] # the second at «17:00→17:07»
[env.staging]
triggers = { crons = ["«0→7» 4 * * *"] }
-- src/index.js --
// It once ran at "0 17 * * 1".
if (controller.cron === "*/15 * * * *") poll()
-- other/wrangler.jsonc --
{
  // at «5am→5:07am»
  "triggers": {"crons": ["«0→7» 5 * * *",]},
}
`, want: `other/wrangler.jsonc:3  UTC
wrangler.toml:3 w UTC its text also stands in src/index.js:2
wrangler.toml:3 w UTC
wrangler.toml:5 w UTC`},

	"a named file, whose neighbour reads its text": {path: "flows/a.yml", archive: `
-- flows/a.yml --
on: {schedule: [{cron: "«0→7» 3 * * *"}, {cron: "0 3 * * 0"}]}
-- flows/shared.yml --
on: workflow_call
jobs: {weekly: {if: "github.event.schedule == '0 3 * * 0'"}}
`, want: `flows/a.yml:1  UTC
flows/a.yml:1  UTC its text also stands in flows/shared.yml:2`},

	"code that compares a part of the text": {archive: `
-- a.yml --
on: {schedule: [{cron: "0 3 * * *"}]}
-- shared.yml --
on: workflow_call
jobs: {nightly: {if: "startsWith(github.event.schedule, '0 3')"}}
-- worker.js --
const [minute, hour] = controller.cron.split(" ")
-- wrangler.toml --
triggers.crons = ["0 5 * * *"]
`, want: `a.yml:1  UTC code in shared.yml:2 is given its text
wrangler.toml:1  UTC code in worker.js:1 is given its text`},

	"code that reads the text of other jobs, or only logs it": {archive: `
-- a.yml --
on: {schedule: [{cron: "«0→7» 3 * * *"}]}
-- b.yml --
on: {schedule: [{cron: "0 4 * * *"}]}
concurrency: {group: "${{ github.event.schedule }}"}
-- worker.js --
console.log("started by", controller.cron)
switch (controller.cron) {
case "0 6 * * *":
-- wrangler.toml --
triggers.crons = ["«0→7» 5 * * *", "0 6 * * *"]
`, want: `a.yml:1  UTC
b.yml:1  UTC the workflow reads
wrangler.toml:1  UTC
wrangler.toml:1  UTC its text also stands in worker.js:3`},

	"statements that schedule something at a time": {archive: `
-- backup.plist --
<key>StartCalendarInterval</key>
<dict><key>Hour</key><integer>2</integer></dict>
-- dump.rb --
cron 'dump' do
  hour '2'
end
scheduler.every '3h' do
Sidekiq.set_schedule('beat', { 'every' => ['1m'], 'class' => 'Beat' })
-- jobs.py --
from apscheduler.schedulers.blocking import BlockingScheduler
scheduler = BlockingScheduler()
timeout = timedelta(minutes=5)
scheduler.add_job(sync, "interval", minutes=5)
scheduler.add_job(
    mail,
    trigger="cron",
    id="mail",
    hour=settings.HOUR,
)
@sched.scheduled_job("interval", seconds=30)
visit.scheduled_at = now + timedelta(hours=1)
schedule.every(period).minutes.do(poll)
acronyms.cache(minutes=5)
-- sidekiq.yml --
:scheduler:
  :schedule:
    prune: {every: 45m, class: Prune}
    beat: {every: [30s, first_in: 1m]}
-- stack.json --
{"Rule": {"ScheduleExpression": {"Ref": "Rate"}}}
-- stack.yaml --
A: {ScheduleExpression: !Ref Rate}
B: {ScheduleExpression: !If [Live, !Ref Rate, !Ref AWS::NoValue]}
C: {backupSchedule: "${NIGHTLY}"}
checkpoint: {every: 500}
`, want: `backup.plist:1 [code]
dump.rb:1 [code]
dump.rb:4 [code]
dump.rb:5 [code]
jobs.py:4 [code]
jobs.py:7 [code]
jobs.py:11 [code]
jobs.py:13 [code]
sidekiq.yml:3 [unknown dialect]
sidekiq.yml:4 [unknown dialect]
stack.json:1 [template]
stack.yaml:1 [template]
stack.yaml:2 [template]
stack.yaml:3 [template]`},

	"excluded code still pins": {exclude: []string{"*.py", "old"}, archive: `
-- crontab --
0 3 * * * a
-- app/check.py --
assert expression == "0 3 * * *"
-- deep/old/crontab --
0 3 * * * b
`, want: `crontab:1 a host its text also stands in app/check.py:1`},

	"other schedulers": {archive: `
-- .github/dependabot.yml --
updates:
  - {package-ecosystem: npm, directory: /, schedule: {interval: cron, cronjob: "«0→7» 5 * * *", timezone: Europe/Oslo}}
  - {package-ecosystem: pip, directory: /, schedule: {interval: weekly, time: "«09:00→09:07»"}}
  - {package-ecosystem: gomod, directory: /, schedule: {interval: weekly}}
-- application.yml --
report: {cron: "«@daily→0 7 0 * * *»"}
sync: {cron: "0 «0→7» * * * *"}
off: {cron: "-"}
-- chart/values.yaml --
dump: {schedule: "0 2 * * *"}
poll: {schedule: "«*/15→7-59/15» * * * *"}
prune: {schedule: "«0→7» 3 * * *", startingDeadlineSeconds: 60}
-- chart/templates/job.yaml --
{{- if .Values.dump }}
schedule: {{ .Values.dump.schedule }}
-- renovate.json --
{"schedule": ["* 0-3 * * *"]}
-- vercel.json --
{"crons": [{"path": "/api/mail", "schedule": "«0→7» 8 * * *"}]}
`, want: `.github/dependabot.yml:2 npm / Europe/Oslo
.github/dependabot.yml:3 pip / UTC
application.yml:1 report
application.yml:2 sync
chart/values.yaml:1 dump cluster moved later
chart/values.yaml:2 poll
chart/values.yaml:3 prune
vercel.json:1 /api/mail UTC
application.yml:3 suspended
chart/templates/job.yaml:2 it is a template, and takes its schedule from the chart's values`},

	"schedules in code": {archive: `
-- Report.java --
/*
  Such as "0 0 9 * * *".
*/
@Scheduled(fixedRate = 5000)
@Scheduled(cron = "0 0 2 * * ?")
-- beat.py --
from celery.schedules import crontab
schedule = load()
beat = {"mail": {"schedule": crontab(hour=2, minute=0)}}
every_minute = crontab()
-- cron.yml --
- ansible.builtin.cron: {name: dump, hour: "2"}
-- values.schema.json --
{"properties": {"schedule": {"default": "0 2 * * *", "examples": ["@daily"]}}}
-- helmfile.yaml.gotmpl --
schedule: {{ .Values.when }}
-- main.go --
const week = 7 * 24 * 60 * 60
c.AddFunc("@every 5m", poll)
-- main.tf --
schedule_expression = "rate(5 minutes)"
schedule_expression = "cron(0 2 * * ? *)"
`, want: `Report.java:4 [code]
Report.java:5 [code]
beat.py:3 [code]
beat.py:4 [code]
cron.yml:1 [unknown dialect]
helmfile.yaml.gotmpl:1 [template]
main.go:2 [code]
main.tf:1 [code]
main.tf:2 [code]`},

	"schedules without an expression": {archive: `
-- cron.d/dump.j2 --
{{ minute }} {{ hour }} * * * root dump
-- rotate.pp --
cron { 'rotate':
  hour => 2,
}
-- schedule.rb --
# every 2.days do
every 1.day, at: '4:30 am' do
-- serverless.yml --
events:
  - schedule: {rate: rate(10 minutes)}
  - schedule: {rate: rate(2 hours), enabled: false}
-- stack.yaml --
Rule: {ScheduleExpression: rate(1 day)}
train: {lr_schedule: cosine, schedule: {rate: 0.1}}
cronjob: {image: nightly-tools, timeout: 30s}
-- vars.yml --
cron_jobs: [{name: dump, minute: 0, hour: 2}]
`, want: `cron.d/dump.j2:1 [code]
rotate.pp:1 [code]
schedule.rb:2 [code]
serverless.yml:2 [unknown dialect]
serverless.yml:3 suspended
stack.yaml:1 [unknown dialect]
vars.yml:1 [unknown dialect]`},

	"what an edit would break": {archive: `
-- explicit.yaml --
kind: CronJob
spec:
  ? schedule
  : 0 1 * * *
-- made.json --
{"_comment": "Generated by make.", "cron": "0 2 * * *"}
-- patching.yaml --
maintenanceWindow: {schedule: "0 3 * * *", tz: Asia/Tokyo}
windows: {schedule: "«0→7» 3 * * *"}
-- secret.yaml --
schedule: 0 4 * * *
sops: {mac: "ENC[AES256_GCM,data:eA==,type:str]"}
-- worker.js --
if (room === "see #ops" || event.cron === '0 5 * * *') report()
-- wrangler.toml --
triggers.crons = ["0 5 * * *"]
`, want: `explicit.yaml:4  cluster moved later
made.json:1  cluster the file is generated
patching.yaml:1 maintenanceWindow Asia/Tokyo by its duration or its key
patching.yaml:2 windows
secret.yaml:1  cluster SOPS
wrangler.toml:1  UTC its text also stands in worker.js:1`},

	"times in comments": {archive: `
-- crontab --
«0→7» 2 * * * a # at «0200→0207» UTC, in 2027
«0→7» 2 * * * b # UTC«02:00→02:07»; timeout 2h00
«0→7» 2 * * * echo "it's # 02:00" # it's «2am→2:07am» # the window is 02:00-04:00
«22→29» * * * * c # every hour, at «22→29» minutes past
«0→7» */6 * * * d # At minute «0→7» past every 6th hour
`, want: `crontab:1
crontab:2
crontab:3
crontab:4
crontab:5`},

	"what does not run": {archive: `
-- README.md --
"0 3 * * *"
-- cron.d/.tmp-db123 --
0 3 * * * root half written
-- expire.cron --
#!/usr/bin/perl
$days = 7;
-- main_test.go --
parse("0 3 * * *")
-- overlays/prod/kustomization.yaml --
-- overlays/test/crontab --
«0→7» 3 * * * in an environment
-- parse.go --
import (
	cron "example.com/cron"
)
const help = "crontab(5)"
-- open.js --
const open = schedule.days.every(day => day.open)
-- pam.d/other --
@include common-auth
-- scaler.yaml --
{kind: ScaledObject, spec: {triggers: [{type: cron, metadata: {start: 0 8 * * *, end: 0 17 * * *}}]}}
-- pkg/testdata/crontab --
0 3 * * * a
-- test/crontab --
0 3 * * * a
`, want: `overlays/test/crontab:1 in an environment host`},
}

func TestTrees(t *testing.T) {
	for name, c := range trees {
		t.Run(name, func(t *testing.T) {
			inTree(t, c.archive)
			r := reader("")
			r.Exclude = c.exclude
			tree, err := r.Read(filepath.Clean(c.path))
			if err != nil {
				t.Fatal(err)
			}
			checkFound(t, tree, c.want)
			got, after := map[string]string{}, strings.Builder{}
			for _, change := range delayAll(tree, 7) {
				got[filepath.ToSlash(change.Name)] = newContent(t, change)
			}
			before, want := versions(c.archive)
			for _, f := range txtar.Parse([]byte(before)).Files {
				if _, changed := got[f.Name]; !changed {
					got[f.Name] = string(f.Data)
				}
				fmt.Fprintf(&after, "-- %s --\n%s", f.Name, got[f.Name])
			}
			if "\n"+after.String() != want {
				t.Errorf("got\n%s\nwant%s", &after, want)
			}
		})
	}
}

func TestGroupsAndFilters(t *testing.T) {
	r := reader(`production:
  cluster: east
  jobs:
    - {name: a, cron: &both "0 1 * * *"}
    # stagger:busy 90m
    # The import.
    - {name: b, cron: "0 1 * * *", cluster: west}
    - {name: c, cron: *both, cluster: west}
staging:
  jobs: [{name: d, cron: "0 1 * * *"}]`)
	r.By, r.Only = "cluster", regexp.MustCompile(`^production\.`)
	tree, err := r.Read("-")
	var got []string
	for _, job := range tree.Jobs {
		got = append(got, fmt.Sprintf("%s %s %v %v", job.Name, job.Group, job.Busy, job.Pinned != ""))
	}
	if want := "a east 0s true, b west 1h30m0s false, c west 0s true"; err != nil || strings.Join(got, ", ") != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
	if len(tree.Others) != 1 {
		t.Errorf("%d are said to be left out; want 1", len(tree.Others))
	}
}

func TestRandomDelaysLieEvenly(t *testing.T) {
	const timer = "[Timer]\nOnCalendar=daily\nRandomizedDelaySec=1h 20min\n"
	inTree(t, "-- a.timer --\n"+timer+"-- b.timer --\n"+timer)
	jobs, err := crontab.Find(time.UTC, ".")
	if err != nil || len(jobs) != 2 || jobs[0].Lag != 20*time.Minute || jobs[1].Lag != time.Hour || jobs[0].Pinned == "" {
		t.Errorf("got %+v, %v", jobs, err)
	}
}

func TestStartsKeepTheirSecond(t *testing.T) {
	job := read(t, `{kind: ScheduledBackup, spec: {schedule: "30 0 */12 * * *"}}`).Jobs[0]
	from := time.Date(2027, 1, 1, 0, 0, 30, 0, time.UTC)
	if got := job.Starts(from, from.Add(24*time.Hour)); len(got) != 2 || !got[0].Equal(from) || got[1].Sub(from) != 12*time.Hour {
		t.Errorf("got %v", got)
	}
}

func TestAnUnreadableFolderIsListed(t *testing.T) {
	inTree(t, "-- locked/crontab --\n0 3 * * * a\n-- open/crontab --\n0 3 * * * b\n")
	if err := os.Chmod("locked", 0); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.Chmod("locked", 0o700) })
	want := "open/crontab:1 b\nlocked:0 [unreadable]"
	if _, err := os.ReadDir("locked"); err == nil {
		// Root reads everything, but no path that is longer than the system allows.
		root, err := os.OpenRoot("locked")
		if err != nil {
			t.Fatal(err)
		}
		defer root.Close()
		if err := root.MkdirAll(strings.Repeat(strings.Repeat("d", 250)+"/", 20), 0o700); err != nil {
			t.Fatal(err)
		}
		want = "locked/crontab:1 a\nopen/crontab:1 b\nlocked/ddd"
	}
	tree, err := reader("").Read(".")
	if err != nil {
		t.Fatal(err)
	}
	checkFound(t, tree, want)
}

func TestLargeDataIsNotHeld(t *testing.T) {
	inTree(t, "-- data.json --\n["+strings.Repeat(`{"team": "a", "schedule": "weekly"},`, 500_000)+"1]\n")
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	tree, err := reader("").Read(".")
	runtime.ReadMemStats(&after)
	buffers := uint64(2*runtime.GOMAXPROCS(0)) << 20
	if used := after.TotalAlloc - before.TotalAlloc; err != nil || tree.Files != 0 || used > buffers+4<<20 {
		t.Errorf("%d files, %d bytes, %v", tree.Files, used, err)
	}
}

func TestRunTimes(t *testing.T) {
	job := func(namespace, seconds string) string {
		return `{"metadata": {"namespace": "` + namespace + `", "ownerReferences": [{"kind": "CronJob", "name": "dump"}]},
			"status": {"startTime": "2027-01-01T02:00:00Z"` + seconds + `}}`
	}
	for _, text := range []string{
		"name,duration\ndump,20m\ndump,1h30m\n",
		"\ufeffRun times\r\n\r\nJob;Minutes\r\ndump;90\r\n",
		"dump 1:30:00\n",
		`{"items": [` + job("shop", `, "completionTime": "2027-01-01T03:30:00Z"`) + "," + job("shop", "") + "," +
			job("other", `, "completionTime": "2027-01-01T09:00:00Z"`) + "]}",
	} {
		times, err := crontab.ReadRunTimes(strings.NewReader(text))
		if got := times.Of(crontab.Job{Entry: crontab.Entry{Name: "dump", Namespace: "shop"}}); got != 90*time.Minute {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "name,duration\ndump,long\n", "name,owner\ndump,me\n", `{"items": []}`} {
		if _, err := crontab.ReadRunTimes(strings.NewReader(text)); err == nil {
			t.Errorf("%q was taken", text)
		}
	}
}
