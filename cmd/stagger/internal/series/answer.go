package series

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/stagger/stagger/cmd/stagger/internal/setting"
)

const maxAnswerBytes = 256 << 20

// An API is a monitoring service's way to answer a query in JSON.
type API struct {
	Name string
	mark string // a pattern that the start of its answers matches
	read func(*answer) error
}

var apis = []API{
	{
		"a Prometheus range query",
		`"resultType"\s*:\s*"(matrix|vector|scalar)"|"(values|histograms)"\s*:\s*\[\s*\[\s*[\d.]+\s*,\s*["{]|^\s*\{\s*"status"\s*:\s*"error"\s*,\s*"errorType"`,
		readPrometheus,
	},
	{"CloudWatch's metric data", `"MetricDataResults"\s*:\s*\[`, readMetricData},
	{"CloudWatch's metric statistics", `"Datapoints"\s*:\s*\[`, readMetricStatistics},
	{"a Datadog query", `"pointlist"\s*:\s*\[|"res_type"\s*:\s*"time_series"`, readDatadog},
	{"a Datadog query", `"group_tags"\s*:|"timeseries_response"`, readDatadogV2},
}

// APIOf returns the API whose answer starts so, or nil.
func APIOf(start []byte) *API {
	const longestLabels = 16 << 10
	for i, api := range apis {
		if regexp.MustCompile(api.mark).Match(start[:min(len(start), longestLabels)]) {
			return &apis[i]
		}
	}
	return nil
}

// An answer is the state of reading one.
type answer struct {
	*Builder
	text      []byte
	only      string
	parseTime func([]byte) (milli int64, ok bool)
	leftOut   bool // some series, because of only
}

// ReadAnswer adds the series of an answer. If only is set, it adds those whose
// metric, or one of whose labels, has that value.
func (b *Builder) ReadAnswer(api *API, in io.Reader, only string, parseTime func([]byte) (milli int64, ok bool)) error {
	text, err := io.ReadAll(io.LimitReader(in, maxAnswerBytes+1))
	if err != nil {
		return err
	}
	if len(text) > maxAnswerBytes {
		return fmt.Errorf("this answer is over %d MiB, the limit; ask for fewer series or a shorter time", maxAnswerBytes>>20)
	}
	b.marks.point = true // as in all JSON
	a, before := &answer{Builder: b, text: text, only: only, parseTime: parseTime}, b.Len()
	switch err := api.read(a); {
	case err != nil || b.Len() > before:
		return err
	case a.leftOut:
		return setting.Errorf("%s %q is neither the metric nor a label's value of any series", setting.Value, only)
	}
	return errors.New("the query's answer holds no samples; check its selectors and its range of time")
}

// series returns nil for one that the user has not picked.
func (a *answer) series(metric string, labels []Label) (*Samples, error) {
	if a.only != "" && a.only != metric && !slices.ContainsFunc(labels, func(l Label) bool { return l.Value == a.only }) {
		a.leftOut = true
		return nil, nil
	}
	return a.Series(metric, labels)
}

func (a *answer) decode(into any) error {
	if err := json.Unmarshal(a.text, into); err != nil {
		return fmt.Errorf("this answer is cut short or has been changed: %w", err)
	}
	return nil
}

// addSeries adds one whose times and values stand in two lists. A time may be a
// string or a number, and a value null.
func (a *answer) addSeries(metric string, labels []Label, times, values []json.RawMessage) error {
	samples, err := a.series(metric, labels)
	if samples == nil {
		return err
	}
	if len(times) != len(values) {
		return fmt.Errorf("the series %q has %d times but %d values", metric, len(times), len(values))
	}
	for i, stamp := range times {
		milli, ok := a.parseTime(unquoted(stamp))
		if !ok || !samples.Add(milli, 0, unquoted(values[i])) {
			return fmt.Errorf("%.40q and %.40q are no time and value", unquoted(stamp), unquoted(values[i]))
		}
	}
	return a.Err()
}

func unquoted(text []byte) []byte { return bytes.Trim(text, `"`) }

func queryFailed(message string) error { return fmt.Errorf("the query failed: %.200q", message) }
