package logs

import (
	"bytes"
	"fmt"

	"github.com/stagger/stagger/cmd/stagger/internal/series"
	"github.com/stagger/stagger/cmd/stagger/internal/tables"
)

// readSamples adds each value of each row to its series.
func (f *file) readSamples() error {
	p := f.newLineParser()
	byLabels := map[string][]*series.Samples{}
	var b tables.Block
	for f.blocks.More() {
		var err error
		if b, err = f.blocks.Next(b); err != nil {
			return err
		}
		for l := range b.Lines() {
			if err := f.addRow(&p, l, byLabels); err != nil {
				return err
			}
		}
		f.take(&p)
		if err := f.goOn(); err != nil {
			return err
		}
	}
	if f.entries > 0 && f.samples.Len() == 0 {
		return fmt.Errorf("the column %q holds no numbers", f.layout.format.fields[f.layout.values[0]])
	}
	return nil
}

func (f *file) addRow(p *lineParser, l line, byLabels map[string][]*series.Samples) (err error) {
	milli, shift, ok := p.parse(l)
	if !ok {
		return nil
	}
	key := f.layout.labelKey(p.cells)
	if byLabels[key] == nil {
		if byLabels[key], err = f.newSeries(p.cells); err != nil {
			return err
		}
	}
	sound := true
	for i, samples := range byLabels[key] {
		sound = samples.Add(milli, shift, p.cells[f.layout.values[i]]) && sound
	}
	if !sound { // its other values count all the same
		p.skip(l, otherMessage)
	}
	return f.samples.Err()
}

// newSeries returns a series for each value of a row with these labels.
func (f *file) newSeries(cells [][]byte) (row []*series.Samples, err error) {
	names := f.layout.format.fields
	var labels []series.Label
	for _, field := range f.layout.labels {
		labels = append(labels, series.Label{Name: names[field], Value: string(bytes.TrimSpace(cells[field]))})
	}
	seen := map[string]int{}
	for _, field := range f.layout.values {
		// Grafana gives every series the same name if the legend does.
		name := names[field]
		if seen[name]++; seen[name] > 1 {
			name = fmt.Sprintf("%s %d", name, seen[name])
		}
		samples, err := f.samples.Series(name, labels)
		if err != nil {
			return nil, err
		}
		samples.DecimalComma = f.layout.format.semicolons
		row = append(row, samples)
	}
	return row, nil
}
