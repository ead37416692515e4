package logs_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/logs"
)

// table writes a row for each value, 15 s apart. In the row, @ stands for the
// time, ~ for the same since the epoch and # for the value.
func table(header, row string, values ...string) string {
	if values == nil {
		values = strings.Fields("3 9 2 4 3")
	}
	return header + "\n" + lines(len(values), func(i int) string {
		at := time.Unix(1710324000+15*int64(i), 0).UTC()
		return strings.NewReplacer("@", at.Format(time.DateTime), "~", fmt.Sprint(at.Unix()), "#", values[i]).Replace(row)
	})
}

func seriesSamples() []sample {
	const (
		values = "[3 9 2 4 3]"
		result = `[{"metric":{"job":"api","pod":"a"},"values":[[1710324000,"3"],[1710324015,"NaN"],[1710324030.0,"1.125"]]},` +
			`{"metric":{"job":"api","pod":"b"},"values":[[1710324015,"9"],[1710324030,"2"]]}]`
		answer = `{"status":"success","data":{"resultType":"matrix","result":` + result + `}}`

		// The newest comes first, and a second page goes on with the same ID.
		cloudWatchData = `{"MetricDataResults":[{"Id":"m1","Label":"Requests","Timestamps":["2024-03-13T11:00:30+01:00","2024-03-13T10:00:15Z"],"Values":[2.0,9]},` +
			`{"Id":"m1","Label":"Requests","Timestamps":[1.710324E9],"Values":[3]}],"Messages":[]}`
		cloudWatchStatistics = `{"Datapoints":[{"Timestamp":"2024-03-13T10:00:15Z","Average":1,"Sum":9,"ExtendedStatistics":{"p99":6},"Unit":"Count"},` +
			`{"Timestamp":"2024-03-13T10:00:00Z","Average":1,"Sum":3,"ExtendedStatistics":{"p99":7}},` +
			`{"Timestamp":"2024-03-13T10:00:30Z","Average":1,"Sum":2,"ExtendedStatistics":{"p99":5}}],"Label":"Requests"}`
		datadog = `{"status":"ok","series":[{"metric":"hits","scope":"env:prod,pod:a","pointlist":[[1710324000000.0,3],[1710324015000.0,null],[1710324030000.0,2]]},` +
			`{"metric":"hits","scope":"env:prod,pod:b","pointlist":[[1710324000000,1],[1710324015000,0],[1710324030000,1]]}]}`
		datadog2 = `{"data":{"type":"timeseries_response","attributes":{"series":[{"group_tags":["pod:a"]},{"group_tags":["pod:b"]}],` +
			`"times":[1710324000000,1710324015000,1710324030000],"values":[[3,null,2],[1,0,1]]}}}`
	)
	return []sample{
		{name: "Grafana", text: table("\ufeff\"Time\",\"sum(rate(a[1m]))\"", "@,#"), want: "sum(rate(a[1m]))" + values},
		{name: "many columns", text: table(`Time,"{a=""10.0.0.1:80"", b=""c""}",200,200,late`, "~000,#,1,2,"), want: `{a="10.0.0.1:80", b="c"}` + values + " 200[1 1 1 1 1] 200 2[2 2 2 2 2]"},
		{name: "series as rows", text: table("sep=;\nSeries;Time;Value", "a;@;#") + table("", "b;@;#"), want: "a" + values + " b" + values},
		{name: "a number as a label", text: table("time,code,count", "@,200,#\n@,500,1"), want: "200" + values + " 500[1 1 1 1 1]"},
		{name: "hosts", text: table("time,host,requests", "@,web-1,#\n@,web-2,#"), want: "web-1" + values + " web-2" + values},
		{name: "a host's gauge", text: table("time,host,cpu", "@,web-1,#\n@,web-2,#"), want: "web-1" + values + " web-2" + values},
		{name: "a total", text: table("Time,a,Total,b", "@,#,1#,10"), want: "a" + values + " b[10 10 10 10 10]"},
		{name: "twins", text: table("Time,a,b,c", "@,#,#,0"), want: "a" + values + " b" + values + " c[0 0 0 0 0]"},
		{name: "no header", text: table("", "~,#"), want: "column 2" + values},
		{name: "uniq -c", text: table("", "      # @"), want: "column 1" + values},
		{name: "spaces", text: table("time load", "~ #"), want: "load" + values},
		{name: "JSON lines", text: table("", `{"ts":~,"rps":#}`), want: "rps" + values},
		{name: "a title and a numbered row", text: table("Load\n,time,load", "1,@,#"), want: "load" + values},
		{name: "units", text: table("Time,a", "@,#", "900 req/s", "1.2K req/s", "", "1 Mil req/s", "null", "0 req/s"), want: "req/s a[900 1200 NaN 1e+06 NaN 0]"},
		{name: "durations", text: table("Time,a", "@,#", "900 ms", "1.5 s", "2 ms", "1 min"), want: "ms a[900 1500 2 60000]"},
		{name: "decimal commas", text: table("Zeit;a", "@;#", "1,5", "1.234", "2", "1,125"), want: "a[1.5 1234 2 1.125]"},
		{name: "thousands", text: table("Time,a", `@,"#"`, "987", "1,234", "2", "1 000"), want: "a[987 1234 2 1000]"},
		{name: "thirds", text: table("Time,a", "@,#", "5", "1.333", "2", "1.667"), want: "a[5 1.333 2 1.667]"},
		{name: "a counter", text: table("Time,a", "@,#", "0", "15", "45", "45", "195"), want: "a[NaN 1 2 0 10]"},
		{name: "--value", text: table("time,client,bytes,ms", "@,a,#,7"), options: logs.Options{Value: "Bytes"}, want: "a" + values},
		{name: "Prometheus", text: answer, want: "a[3 NaN 1.125] b[NaN 9 2]"},
		{name: "keys in another order", text: `{"data":{"result":` + result + `,"resultType":"matrix"},"status":"success"}`, want: "a[3 NaN 1.125] b[NaN 9 2]"},
		{name: "promtool", text: result, want: "a[3 NaN 1.125] b[NaN 9 2]"},
		{name: "indented", text: strings.NewReplacer("[", "[\n ", "]", "\n]", ",", ",\n ", "{", "{\n ").Replace(answer), want: "a[3 NaN 1.125] b[NaN 9 2]"},
		{name: "kilohertz", text: table("Time,a", "@,#", "900 Hz", "1.81 kHz", "500 mHz", "2 MHz"), want: "Hz a[900 1810 0.5 2e+06]"},
		{name: "get-metric-data", text: cloudWatchData, want: "Requests[3 9 2]"},
		{name: "get-metric-statistics", text: cloudWatchStatistics, want: "Requests[3 9 2]"},
		{name: "another statistic", text: cloudWatchStatistics, options: logs.Options{Value: "p99"}, want: "Requests[7 6 5]"},
		{name: "Datadog", text: datadog, want: "a[3 NaN 2] b[1 0 1]"},
		{name: "Datadog by a tag", text: datadog, options: logs.Options{By: "env"}, want: "prod[4 0 3]"},
		{name: "Datadog's v2", text: datadog2, want: "a[3 NaN 2] b[1 0 1]"},
		{name: "--by", text: answer, options: logs.Options{By: "job"}, want: "api[3 9 3.125]"},
	}
}

func TestSeries(t *testing.T) {
	for _, s := range seriesSamples() {
		input, err := read(s.options, s.text)
		if err != nil || input.Series == nil {
			t.Errorf("%s: got %+v, %v", s.name, input, err)
			continue
		}
		set, got := input.Series, input.Series.Unit
		for _, series := range set.Series {
			got += fmt.Sprintf(" %s%.6g", series.Name, series.Values)
		}
		if got = strings.TrimSpace(got); got != s.want || set.Step != 15*time.Second || set.Start.Unix() != 1710324000 || input.Skipped > 0 {
			t.Errorf("%s: got %s from %v by %v with %d skipped, want %s", s.name, got, set.Start, set.Step, input.Skipped, s.want)
		}
	}
}

func TestLogsAreNotTakenForSeries(t *testing.T) {
	texts := []string{
		table("time,client,bytes", "@,poller,#"),
		table("time,device_id", "@,#"),
		table("time,host,status", "@,web-1,200\n@,web-2,200"),
		table("time,host,bytes_sent", "@,web-1,#\n@,web-2,#"),
		table("time,host,ok", "@,web-1,1\n@,web-2,1"),
		table("time,device,value", "@,a,#\n@,b,#"),
		table("time,path,bytes", "@,/a,#"),
	}
	random := rand.New(rand.NewPCG(1, 1))
	for _, gap := range []float64{0.1, 0.5, 1, 1.5, 2, 5, 100} {
		at := 1710324000.0
		texts = append(texts, "time,bytes\n"+lines(200, func(int) string {
			at += gap * random.ExpFloat64()
			return fmt.Sprintf("%.0f,%d", at, random.IntN(1000))
		}))
	}
	for _, text := range texts {
		if mustRead(t, logs.Options{}, text).Log == nil {
			t.Errorf("%.100q is read as series", text)
		}
	}
}

func TestATableThatCouldBeEitherSaysSo(t *testing.T) {
	input := mustRead(t, logs.Options{}, table("time,host,latency", "@,web-1,#\n@,web-2,#"))
	if len(input.Warnings) != 1 || !strings.Contains(input.Warnings[0].Error(), `value "latency"`) {
		t.Errorf("warnings %q", input.Warnings)
	}
}

func TestSparseCountsWithNoHeaderAreNotTakenForRequestsInSilence(t *testing.T) {
	text := lines(40, func(i int) string {
		return fmt.Sprintf("%7d %s", 1+i%5, time.Unix(int64(1710324000+i*i), 0).UTC().Format(time.RFC3339))
	})
	if warnings := mustRead(t, logs.Options{}, text).Warnings; len(warnings) != 1 || !strings.Contains(warnings[0].Error(), `value "column 1"`) {
		t.Errorf("warnings %q", warnings)
	}
}

func TestASeriesMayHaveGapsAndUnsteadyTimes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	set := mustRead(t, logs.Options{}, "time,load\n"+lines(2000, func(i int) string {
		if i > 0 && random.IntN(4) == 0 {
			return ""
		}
		return fmt.Sprintf("%.3f,%d", 1710324000+30*float64(i)+random.Float64(), i%7)
	})).Series
	if set == nil || set.Step != 30*time.Second {
		t.Fatalf("got %+v", set)
	}
	for i, value := range set.Series[0].Values {
		if value >= 0 && int(value) != i%7 {
			t.Fatalf("sample %d is %v", i, value)
		}
	}
}

func TestSeriesRefusals(t *testing.T) {
	graph := table("Time,a", "@,#")
	for want, files := range map[string][]string{
		"analyze them apart":       {graph, combined},
		"native histograms":        {`[{"metric":{},"histograms":[[1710324000,{"count":"2","sum":"3","buckets":[[0,"1","2","2"]]}]]}]`},
		"holds no samples; check":  {`{"Label":"RequestCount","Datapoints":[]}`},
		`failed: "no such metric"`: {`{"status":"error","res_type":"time_series","error":"no such metric","series":[]}`},
		"2 times but 1 values":     {`{"MetricDataResults":[{"Id":"a","Timestamps":[1710324000,1710324015],"Values":[1]}]}`},
		"unexpected end":           {`{"MetricDataResults":[{"Id":"a","Timestamps":[1710324000,`},
		"have no seconds":          {"Time,a\n" + lines(40, func(i int) string { return fmt.Sprintf("2024-03-13 10:%02d,%d", i/4, i%3) })},
		`failed: "bad step"`:       {`{"status":"error","errorType":"bad_data","error":"bad step"}`},
		"holds no samples":         {`{"status":"success","data":{"resultType":"matrix","result":[]}}`},
		"/api/v1/query_range":      {`{"status":"success","data":{"resultType":"vector","result":[{"metric":{},"value":[1710324000,"1"]}]}}`},
		"Prometheus is cut sh":     {`{"status":"success","data":{"resultType":"matrix","result":[{"metric":{},"values":[[17103`},
	} {
		if _, err := read(logs.Options{}, files...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want one with %q", err, want)
		}
	}
}

func TestSamplesFarFromTheOthersCostNoMemory(t *testing.T) {
	stretch := func(start, samples int) string {
		return lines(samples, func(i int) string { return fmt.Sprintf("%d,%d", start+15*i, i%7) })
	}
	const start, day = 1710324000, 86400
	input := mustRead(t, logs.Options{}, "time,load\n"+stretch(start, 1900)+stretch(start+200*day, 1700)+stretch(start-9000*day, 1))
	if sets := input.Stretches; len(sets) != 2 || sets[0].Len() != 1900 || sets[1].Len() != 1700 || sets[1].Start.Unix() != start+200*day || len(input.Warnings) != 1 {
		t.Errorf("%d stretches, with the warnings %q", len(sets), input.Warnings)
	}
	input = mustRead(t, logs.Options{}, "time,load\n"+stretch(start, 1900)+stretch(start+2*day, 1900))
	if input.Series.Len() != 2*day/15+1900 || input.Warnings != nil {
		t.Errorf("a gap of days leaves %d samples, with the warnings %q", input.Series.Len(), input.Warnings)
	}
}

func TestAValueInAnotherUnitIsNotTakenAtItsFace(t *testing.T) {
	input := mustRead(t, logs.Options{}, table("Time,a", "@,#", "900 lm", "800 lm", "3 klm", "700 lm", "900 lm"))
	if input.Skipped == 0 || slices.Contains(input.Series.Series[0].Values, 3) {
		t.Errorf("got %v with %d skipped", input.Series.Series, input.Skipped)
	}
}
