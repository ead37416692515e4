package crontab

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/tables"
	"github.com/stagger/stagger/internal/units"
)

// RunTimes has the longest run of each job, by name or by namespace/name. The longest
// is the one that meets other jobs.
type RunTimes map[string]time.Duration

// Of returns a job's run time, or 0.
func (r RunTimes) Of(job Job) time.Duration {
	if busy, ok := r[path.Join(job.Namespace, job.Name)]; ok {
		return busy
	}
	return r[job.Name]
}

func (r RunTimes) add(name string, busy time.Duration) { r[name] = max(r[name], busy, time.Second) }

// ReadRunTimes reads a table of names and durations, or Jobs as kubectl prints them in JSON.
func ReadRunTimes(in io.Reader) (RunTimes, error) {
	text := bufio.NewReader(tables.Decode(in))
	read := readRunTable
	if head, _ := text.Peek(64); bytes.HasPrefix(bytes.TrimSpace(head), []byte("{")) {
		read = readKubernetesJobs
	}
	times := RunTimes{}
	if err := read(text, times); err != nil {
		return nil, err
	}
	if len(times) == 0 {
		return nil, errors.New(`it has no run times; give a table of name and duration, or "kubectl get jobs -o json" with finished jobs`)
	}
	return times, nil
}

func readKubernetesJobs(in io.Reader, times RunTimes) error {
	var list struct {
		Items []struct {
			Metadata struct {
				Namespace       string
				OwnerReferences []struct{ Kind, Name string }
			}
			Status struct{ StartTime, CompletionTime time.Time }
		}
	}
	if err := json.NewDecoder(in).Decode(&list); err != nil {
		return fmt.Errorf("it is not a list of Jobs as kubectl prints it: %w", err)
	}
	for _, job := range list.Items {
		for _, owner := range job.Metadata.OwnerReferences {
			if start, end := job.Status.StartTime, job.Status.CompletionTime; owner.Kind == "CronJob" && !start.IsZero() && !end.IsZero() {
				times.add(path.Join(job.Metadata.Namespace, owner.Name), end.Sub(start))
				times.add(owner.Name, end.Sub(start)) // manifests often leave the namespace to the deploy
			}
		}
	}
	return nil
}

// runTimeColumns are the names of the column of durations, and the unit of a bare number in it.
var runTimeColumns = []struct {
	unit  string
	names []string
}{
	{"", []string{"duration", "run time", "busy", "elapsed", "length", "seconds", "duration s", "duration seconds", "run time seconds"}},
	{"m", []string{"minutes", "duration min", "duration minutes", "run time min", "run time minutes"}},
	{"h", []string{"hours", "duration h", "duration hours", "run time h", "run time hours"}},
}

func readRunTable(in io.Reader, times RunTimes) error {
	names := []string{"name", "job", "job name", "cronjob", "command"}
	table, err := tables.Open(in, tables.Named(append(names, runTimeColumns[0].names...)...))
	if err != nil {
		return err
	}
	name, namespace, duration, unit := 0, -1, 1, ""
	if table.Header.Number > 0 {
		name, namespace, duration = table.Column(names...), table.Column("namespace"), -1
		for _, column := range runTimeColumns {
			if duration < 0 {
				duration, unit = table.Column(column.names...), column.unit
			}
		}
		if name < 0 || duration < 0 {
			return fmt.Errorf("line %d: the columns must include name and duration", table.Header.Number)
		}
	}
	for row, err := range table.Rows() {
		if err != nil {
			return err
		}
		if row.IsTotal() || table.Header.Number > 0 && row.Cell(duration) == "" {
			continue
		}
		busy, err := parseRunTime(row.Cell(duration), unit)
		if err != nil {
			return fmt.Errorf("line %d: %q is not a run time; write it like 90s, 20m, 1h30m or 1:30:00", row.Number, row.Cell(duration))
		}
		times.add(row.Cell(name), busy)
		if namespace >= 0 {
			times.add(path.Join(row.Cell(namespace), row.Cell(name)), busy)
		}
	}
	return nil
}

func parseRunTime(text, unit string) (time.Duration, error) {
	text = strings.NewReplacer(" ", "", ",", ".", "min", "m").Replace(strings.ToLower(text))
	if parts := strings.Split(text, ":"); len(parts) == 3 {
		text = parts[0] + "h" + parts[1] + "m" + parts[2] + "s"
	}
	if strings.Trim(text, "0123456789.") == "" {
		text += unit
	}
	return units.ParseDuration(text)
}
