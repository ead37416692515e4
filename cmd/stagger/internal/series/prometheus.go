package series

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/buger/jsonparser"

	"github.com/stagger/stagger/cmd/stagger/internal/traffic"
)

// readPrometheus reads an answer from /api/v1/query_range: whole, or only its
// data or its list of results, as jq and promtool print them.
func readPrometheus(a *answer) (failed error) {
	add := func(result []byte, _ jsonparser.ValueType, _ int, _ error) {
		if failed == nil {
			failed = a.addResult(result)
		}
	}
	for _, keys := range [][]string{{"data", "result"}, {"result"}, {}} {
		if results, kind, _, err := jsonparser.Get(a.text, keys...); err == nil && kind == jsonparser.Array {
			_, err := jsonparser.ArrayEach(results, add)
			return cmp.Or(failed, err)
		}
	}
	if message, err := jsonparser.GetString(a.text, "error"); err == nil {
		return queryFailed(message)
	}
	return errors.New("this answer from Prometheus is cut short, or is no valid JSON")
}

func (a *answer) addResult(result []byte) error {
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
	samples, err := a.series(metric, labels)
	if samples == nil {
		return err
	}
	values, kind, _, err := jsonparser.Get(result, "values")
	if err != nil || kind != jsonparser.Array {
		if _, _, _, err := jsonparser.Get(result, "histograms"); err == nil {
			return errors.New("this answer holds native histograms, which are no single line; ask for their count, as in sum(histogram_count(rate(METRIC[30s])))")
		}
		return errors.New("this answer has no range of values; ask /api/v1/query_range, with start, end and step")
	}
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
