package series

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"sync"

	"github.com/buger/jsonparser"

	"github.com/stagger/stagger/cmd/stagger/internal/setting"
	"github.com/stagger/stagger/cmd/stagger/internal/traffic"
)

const maxPrometheusBytes = 256 << 20

var prometheusStart = sync.OnceValue(func() *regexp.Regexp {
	const (
		result  = `"resultType"\s*:\s*"(matrix|vector|scalar)"`
		samples = `"values"\s*:\s*\[\s*\[\s*[\d.]+\s*,\s*"`
		failure = `^\s*\{\s*"status"\s*:\s*"error"\s*,\s*"errorType"`
	)
	return regexp.MustCompile(result + "|" + samples + "|" + failure)
})

// IsPrometheus reports whether JSON that starts so is the answer to a query:
// whole, or only its data or its list of results, as jq and promtool print them.
func IsPrometheus(start []byte) bool {
	const longestLabels = 16 << 10
	return prometheusStart().Match(start[:min(len(start), longestLabels)])
}

// ReadPrometheus adds the series of an answer from /api/v1/query_range. If only
// is set, it adds those whose metric, or one of whose labels, has that value.
func (b *Builder) ReadPrometheus(in io.Reader, only string) error {
	text, err := io.ReadAll(io.LimitReader(in, maxPrometheusBytes+1))
	if err != nil {
		return err
	}
	if len(text) > maxPrometheusBytes {
		return fmt.Errorf("this answer is over %d MiB, the limit; ask for fewer series or a shorter time", maxPrometheusBytes>>20)
	}
	before, results := b.Len(), 0
	if err := eachResult(text, func(result []byte) error {
		results++
		return b.addResult(result, only)
	}); err != nil {
		return err
	}
	switch {
	case b.Len() > before:
		return nil
	case only != "" && results > 0:
		return setting.Errorf("%s %q is neither the metric nor a label's value of any series", setting.Value, only)
	}
	return errors.New("the query's answer holds no samples; check its selectors and its range of time")
}

func eachResult(text []byte, visit func(result []byte) error) error {
	for _, keys := range [][]string{{"data", "result"}, {"result"}, {}} {
		if results, kind, _, err := jsonparser.Get(text, keys...); err == nil && kind == jsonparser.Array {
			return eachElement(results, visit)
		}
	}
	if message, err := jsonparser.GetString(text, "error"); err == nil {
		return fmt.Errorf("the query failed: %.200q", message)
	}
	return errors.New("this answer from Prometheus is cut short, or is no valid JSON")
}

func eachElement(array []byte, visit func(element []byte) error) (failed error) {
	_, err := jsonparser.ArrayEach(array, func(element []byte, _ jsonparser.ValueType, _ int, _ error) {
		if failed == nil {
			failed = visit(element)
		}
	})
	return cmp.Or(failed, err)
}

func (b *Builder) addResult(result []byte, only string) error {
	var metric string
	var labels []Label
	// A result with no labels may leave out the object.
	_ = jsonparser.ObjectEach(result, func(name, value []byte, _ jsonparser.ValueType, _ int) error {
		text, _ := jsonparser.ParseString(value) // a broken escape leaves the label empty
		if string(name) == "__name__" {
			metric = text
		} else {
			labels = append(labels, Label{string(name), text})
		}
		return nil
	}, "metric")
	if only != "" && only != metric && !slices.ContainsFunc(labels, func(l Label) bool { return l.Value == only }) {
		return nil
	}
	values, kind, _, err := jsonparser.Get(result, "values")
	if err != nil || kind != jsonparser.Array {
		return errors.New("this answer has no range of values; ask /api/v1/query_range, with start, end and step")
	}
	samples, err := b.Series(metric, labels)
	if err != nil {
		return err
	}
	samples.marks.point = true
	return samples.addPairs(values[1:])
}

// addPairs reads [time, "value"] after [time, "value"]. They hold nothing that
// needs a JSON parser, and they are nearly all of the file.
func (s *Samples) addPairs(text []byte) error {
	for {
		open := bytes.IndexByte(text, '[')
		if open < 0 {
			return s.builder.Err()
		}
		var pair []byte
		pair, text, _ = bytes.Cut(text[open+1:], []byte("]"))
		stamp, value, _ := bytes.Cut(pair, []byte(","))
		value = bytes.Trim(bytes.TrimSpace(value), `"`)
		seconds, err := jsonparser.ParseFloat(bytes.TrimSpace(stamp))
		milli := math.Round(seconds * 1000)
		if err != nil || !(traffic.Earliest <= milli && milli < traffic.Latest) || !s.Add(int64(milli), 0, value) {
			return fmt.Errorf("%.60q is no time in seconds with a value", pair)
		}
	}
}
