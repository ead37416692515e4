package crontab

import (
	"slices"
	"strconv"
	"strings"

	"github.com/stagger/stagger/cmd/stagger/internal/cronexpr"
)

var (
	// generatedHeader is for the comments at the top of a file, and generatedMark for
	// words that mean the same wherever they stand near the top.
	generatedHeader = lazy(`(?i)do(?: not|n't)(?: \w+)? (?:edit|modify)|(?:auto|code|machine|automatically|file (?:is|was|has been))[ -]?generated|^\W*generated\b|managed by (?:ansible|puppet|chef|salt)|ansible managed|will be overwritten`)
	generatedMark   = lazy(`DO NOT (?:EDIT|MODIFY)|@generated|"(?:_\w+|//|\$?comment)": *"[^"]*(?i:generated|do not edit)`)
	generatedName   = lazy(`/generated/[^/]*$|[/._-]generated[._-][^/]*$|\.(?:gen|lock)\.\w+$`)
	// withSeconds finds talk of a dialect that puts the second first.
	withSeconds = lazy(`(?i)\bsec(?:ond)?s?\W{1,4}min|quartz|(?:six|6)[ -](?:field|part|term)|(?:with|includes?|including|first field is(?: the)?) seconds?\b|seconds? (?:first|field)|cnpg|cloudnative-?pg`)
)

// filePins is what a file as a whole says against edits.
type filePins struct {
	all          string // a reason that holds for every job
	notFiveField bool
	readsEvent   bool
}

func pinsOf(f *file) (p filePins) {
	const top = 2000 // bytes; room for a licence above the warning
	text := f.source.text
	generated := generatedMark().MatchString(text[:min(len(text), top)]) || generatedName().MatchString(f.slashed())
	for _, line := range f.source.lines {
		if trimmed := strings.TrimSpace(line); !isComment(line) && trimmed != "" && trimmed != "---" {
			break
		}
		generated = generated || generatedHeader().MatchString(line)
	}
	switch {
	case generated:
		p.all = "the file is generated; change what it is made from"
	case strings.Contains(text, "ENC[AES256_GCM,"):
		p.all = "SOPS has signed the file, and would not decrypt it after an edit"
	case f.isUTF16():
		p.all = "the file is UTF-16; save it as UTF-8 to have it edited"
	}
	p.readsEvent = strings.Contains(text, "event.schedule")
	if slices.ContainsFunc(f.candidates, func(c candidate) bool { return c.scheduler != nil && c.scheduler.guessed() }) {
		p.notFiveField = withSeconds().MatchString(text) || slices.ContainsFunc(f.candidates, func(c candidate) bool {
			return c.scheduler != nil && c.scheduler.guessed() && sixFields().MatchString(" "+c.Schedule)
		})
	}
	return p
}

// of returns why a job may not be edited, or "".
func (p filePins) of(job *Job, mentions map[string]string, takenApart map[*scheduler]string) string {
	s, bare := job.scheduler, job.Schedule[len(zonePrefix().FindString(job.Schedule)):]
	fields := strings.Fields(bare)
	switch {
	case s == cloudNativePG && len(fields) == 5:
		job.Mistake = true
		return "likely a mistake: CloudNativePG reads the first field as the second, so a daily time runs hourly; write six fields"
	case p.all != "":
		return p.all
	case !strings.HasPrefix(job.file.content[job.Offset:], job.Schedule) || strings.Contains(job.Schedule, "\n"):
		return "it is written with escapes or over several lines"
	case mentions[bare] != "":
		return "its text also stands in " + mentions[bare]
	case s == githubActions && p.readsEvent:
		return "the workflow reads github.event.schedule, which is this text"
	case takenApart[s] != "":
		return "code in " + takenApart[s] + " is given its text, and may compare a part of it"
	case job.jitter > 0:
		return "RandomizedDelaySec spreads it already"
	case s.guessed() && p.notFiveField:
		return "its scheduler is not known, and the file suggests one that puts the second first"
	case s.guessed() && len(fields) == 1:
		return "its scheduler is not known, so neither is how to spell the name out"
	case s.rewrites == numbers && !cronexpr.PlainNumbers(fields[0]):
		return "its scheduler is not known, so only plain numbers are changed"
	}
	return ""
}

// guard keeps a move from adding a run, in the way that the job's scheduler allows.
func (j *Job) guard(d deadline) {
	seconds, err := strconv.ParseFloat(d.seconds, 64)
	switch s := j.scheduler; {
	case s.catchUp == noCatchUp:
	case j.Times.EveryDay() && len(j.Times.Hours()) == 24: // one more run is nothing to it
	case err == nil && seconds <= Deadline.Seconds():
	case s.catchUp == byDeadline && d.add.New != "":
		j.deadline = d.add
	case d.seconds != "":
		j.CatchesUp = "moved later, it may run once more, since its startingDeadlineSeconds is above " + strconv.Itoa(int(Deadline.Seconds()))
	default:
		j.CatchesUp = "moved later, it may run once more: " + s.name + " can take the new time for a missed one, and this file cannot prevent that"
		j.MovesEarlier = s.catchUp == byMovingEarlier
	}
}
