package crontab

import (
	"slices"
	"strings"
)

// An edit replaces some bytes of one line of a file.
type edit struct {
	offset, length int
	text           string
}

// A Change is a file with some of its schedules rewritten.
type Change struct {
	Name    string   // as the user would write it, or "-" for standard input
	Path    string   // absolute and free of links; empty for standard input or a pipe
	Content string   // as it was read
	lines   []string // what each of its lines has become
}

// Edited returns the new content.
func (c Change) Edited() string { return strings.Join(c.lines, "") }

// Move returns the changes that make each job run some minutes later, or earlier.
// The jobs are those of a [Tree], in its order.
func Move(jobs []Job, minutes []int) (changes []Change) {
	var edits []edit
	for i, job := range jobs {
		if minutes[i] != 0 {
			edits = append(edits, edit{job.Offset, len(job.Schedule), job.Delayed(minutes[i])})
			edits = append(edits, job.commentEdits(minutes[i])...)
		}
		if job.GetsDeadline(minutes[i]) {
			edits = append(edits, job.deadline)
		}
		if len(edits) > 0 && (i+1 == len(jobs) || jobs[i+1].file != job.file) {
			changes, edits = append(changes, job.file.apply(edits)), nil
		}
	}
	return changes
}

func (f *file) apply(edits []edit) Change {
	// Jobs that share an alias or a comment bring the same edit.
	slices.SortStableFunc(edits, func(a, b edit) int { return a.offset - b.offset })
	edits = slices.CompactFunc(edits, func(a, b edit) bool { return a.offset == b.offset })
	c, copied := Change{Name: f.name, Path: f.path, Content: f.content}, 0
	for line := range strings.Lines(f.content) {
		end := copied + len(line)
		var edited strings.Builder
		for ; len(edits) > 0 && (edits[0].offset < end || end == len(f.content)); edits = edits[1:] {
			edited.WriteString(f.content[copied:edits[0].offset] + edits[0].text)
			copied = edits[0].offset + edits[0].length
		}
		c.lines, copied = append(c.lines, edited.String()+f.content[copied:end]), end
	}
	return c
}
