package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/finding/findingtest"
)

// measureSeriesSpeed analyzes 100 series of 10,000 samples, a third of them in
// one herd, as Prometheus and as Grafana export them.
func measureSeriesSpeed(b *bench) error {
	graphs := make([]*findingtest.Graph, 100)
	for i := range graphs {
		graphs[i] = findingtest.NewGraph(uint64(i), 15, 10_000, 10)
		if graphs[i].Noise(0.2); i%3 == 0 {
			graphs[i].Repeat(40, 300, 10, 20)
		}
	}
	for _, format := range []struct {
		name   string
		export func([]*findingtest.Graph) []byte
	}{{"Prometheus JSON", prometheusJSON}, {"Grafana CSV", grafanaCSV}} {
		file := filepath.Join(b.dir, "series")
		if err := os.WriteFile(file, format.export(graphs), 0o600); err != nil {
			return err
		}
		ours, err := b.timeCommand(3, b.stagger, "analyze", file, "--json")
		if err != nil {
			return err
		}
		var found struct{ Verdict string }
		if err := json.Unmarshal(ours.stdout, &found); err != nil {
			return err
		}
		row(fmt.Sprintf("100 series of 10,000 samples, %s: %s", format.name, found.Verdict), ours.String())
	}
	return nil
}

func prometheusJSON(graphs []*findingtest.Graph) []byte {
	text, start := []byte(`{"status":"success","data":{"resultType":"matrix","result":[`), graphs[0].Time(0).Unix()
	for i, g := range graphs {
		text = fmt.Appendf(text, `{"metric":{"workload":"app%d"},"values":[`, i)
		for j, value := range g.Values {
			text = fmt.Appendf(text, `[%d,"%v"],`, start+int64(j)*int64(g.Step), value)
		}
		text = append(text[:len(text)-1], "]},"...)
	}
	return append(text[:len(text)-1], "]}}"...)
}

func grafanaCSV(graphs []*findingtest.Graph) []byte {
	text := []byte(`"Time"`)
	for i := range graphs {
		text = fmt.Appendf(text, `,"app%d"`, i)
	}
	for j := range graphs[0].Values {
		text = graphs[0].Time(float64(j)*graphs[0].Step).AppendFormat(append(text, '\n'), time.DateTime)
		for _, g := range graphs {
			text = fmt.Appendf(text, ",%.3g", g.Values[j])
		}
	}
	return append(text, '\n')
}
