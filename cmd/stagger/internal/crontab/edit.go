package crontab

import (
	"slices"

	"github.com/aymanbagabas/go-udiff"
)

// An edit replaces some bytes of a file.
type edit = udiff.Edit

func insert(at int, text string) edit { return edit{Start: at, End: at, New: text} }

// A Change is a file with some of its schedules rewritten.
type Change struct {
	Name    string // as the user would write it, or "-" for standard input
	Path    string // absolute and free of links; empty for standard input or a pipe
	Content string // as it was read
	edits   []edit
}

// Edited returns the new content.
func (c Change) Edited() (string, error) { return udiff.Apply(c.Content, c.edits) }

// Move returns the changes that give each job its Delay. The jobs are those of a
// [Tree], in its order.
func Move(jobs []Job) (changes []Change) {
	var edits []edit
	for i, job := range jobs {
		if job.Delay != 0 {
			edits = append(edits, edit{Start: job.Offset, End: job.Offset + len(job.Schedule), New: job.Delayed(job.Delay)})
			edits = append(edits, job.commentEdits(job.Delay)...)
		}
		if job.GetsDeadline() {
			edits = append(edits, job.deadline)
		}
		if len(edits) > 0 && (i+1 == len(jobs) || jobs[i+1].file != job.file) {
			changes, edits = append(changes, job.file.change(edits)), nil
		}
	}
	return changes
}

func (f *file) change(edits []edit) Change {
	// Jobs that share an alias or a comment bring the same edit.
	slices.SortStableFunc(edits, func(a, b edit) int { return a.Start - b.Start })
	edits = slices.CompactFunc(edits, func(a, b edit) bool { return a.Start == b.Start })
	return Change{Name: f.name, Path: f.path, Content: f.content, edits: edits}
}
