package tables_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stagger/stagger/cmd/stagger/internal/tables"
)

// read returns the name and duration of each row.
func read(text string) (rows string, err error) {
	table, err := tables.Open(strings.NewReader(text), tables.Named("name", "job"))
	if err != nil {
		return "", err
	}
	name, duration := 0, 1
	if table.Header.Number > 0 {
		name, duration = table.Column("name", "job"), table.Column("run time")
	}
	for row, err := range table.Rows() {
		if err != nil {
			return "", err
		}
		rows += fmt.Sprintf("%s=%s ", row.Cell(name), row.Cell(duration))
	}
	return rows, nil
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	for _, text := range []string{
		"name,run_time\ndump,3h\nsync,5m",
		"dump,3h\nsync,5m\n",
		"dump 3h\nsync 5m\n",
		"\ufeffsep=;\r\nOur jobs;;\r\n;;\r\nRun Time;Note;JOB\r\n3h;\"a;\r\nb\";dump\r\n5m;5\" disk;sync\r\n",
		"name\trunTime\rdump\t3h\rname\trunTime\rsync\t5m\r",
		"# measured in May\nNAME   AGE        RUN TIME\ndump   2 days     3h\nsync              5m\n",
		"| job  | run time |\n|------|---------:|\n| dump | 3h |\n| sync | 5m |\n",
		strings.Repeat("a line of the title\n", 19) + "name,run time\n" + "dump,3h\nsync,5m\n" + strings.Repeat("name,run time\n", 30),
	} {
		if got, err := read(text); err != nil || got != "dump=3h sync=5m " {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}

func TestBadTablesNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"PK\x03\x04\x00":                "not a text file",
		"name,run time\n\"a,3h\nb,5m\n": "line 2 has a quote",
		strings.Repeat("a,3h\n", 2000) + strings.Repeat("x", 2<<20): "line 2001 is longer than 1 MiB",
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: error %v, want one with %q", text, err, want)
		}
	}
}

func FuzzRows(f *testing.F) {
	f.Add("Jobs\n\nname;note\r\n\"a\";\"b\nc\"\n")
	f.Add("Zone   Name\nö b    web-1\n       web-2\n")
	f.Add("a\n\v\n")
	f.Fuzz(func(t *testing.T, text string) {
		table, err := tables.Open(strings.NewReader(text), tables.Named("name"))
		if err != nil {
			return
		}
		last := table.Header.Number
		for row, err := range table.Rows() {
			if err == nil && (row.Number <= last || row.Filled() == 0) {
				t.Fatalf("after line %d came line %d, %s", last, row.Number, row)
			}
			last = row.Number
		}
	})
}
