package series

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
)

// readMetricData reads what aws cloudwatch get-metric-data prints. A series that
// took several pages comes in as many parts.
func readMetricData(a *answer) error {
	var data struct {
		MetricDataResults []struct {
			ID, Label          string
			Timestamps, Values []json.RawMessage
		}
	}
	if err := a.decode(&data); err != nil {
		return err
	}
	ids := map[string]string{} // the first, by label
	for _, r := range data.MetricDataResults {
		// Two queries for one metric get one label, unless the user gave another.
		name := cmp.Or(r.Label, r.ID)
		if ids[name] = cmp.Or(ids[name], r.ID); ids[name] != r.ID {
			name += " " + r.ID
		}
		if err := a.addSeries(name, nil, r.Timestamps, r.Values); err != nil {
			return err
		}
	}
	return nil
}

// readMetricStatistics reads what aws cloudwatch get-metric-statistics prints.
// Its statistics describe one load, so only one of them is a series: the one that
// the user picked, else the one that shows a spike best.
func readMetricStatistics(a *answer) error {
	var data struct {
		Label      string
		Datapoints []map[string]json.RawMessage
	}
	if err := a.decode(&data); err != nil || len(data.Datapoints) == 0 {
		return err
	}
	var percentiles map[string]json.RawMessage
	for _, point := range data.Datapoints {
		percentiles = nil
		_ = json.Unmarshal(point["ExtendedStatistics"], &percentiles) // most points have none
		maps.Copy(point, percentiles)
	}
	names := slices.Concat([]string{a.only, "Sum", "Maximum", "Average", "SampleCount", "Minimum"}, slices.Sorted(maps.Keys(percentiles)))
	statistic := names[max(slices.IndexFunc(names, func(name string) bool { return data.Datapoints[0][name] != nil }), 0)]
	var times, values []json.RawMessage
	for _, point := range data.Datapoints {
		times, values = append(times, point["Timestamp"]), append(values, point[statistic])
	}
	return a.addSeries(statistic, []Label{{"metric", data.Label}}, times, values)
}
