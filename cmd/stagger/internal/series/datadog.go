package series

import (
	"encoding/json"
	"fmt"
	"strings"
)

// readDatadog reads an answer from /api/v1/query.
func readDatadog(a *answer) error {
	var data struct {
		Error  string
		Series []struct {
			Metric, Scope string
			Pointlist     [][2]json.RawMessage
		}
	}
	if err := a.decode(&data); err != nil {
		return err
	}
	if data.Error != "" {
		return queryFailed(data.Error)
	}
	for _, s := range data.Series {
		var times, values []json.RawMessage
		for _, point := range s.Pointlist {
			times, values = append(times, point[0]), append(values, point[1])
		}
		if err := a.addSeries(s.Metric, tagLabels(strings.Split(s.Scope, ",")), times, values); err != nil {
			return err
		}
	}
	return nil
}

// readDatadogV2 reads an answer from /api/v2/query/timeseries, whose series
// share one list of times and have no names.
func readDatadogV2(a *answer) error {
	var answer struct {
		Errors string
		Data   struct {
			Attributes struct {
				Series []struct {
					Tags  []string `json:"group_tags"`
					Query int      `json:"query_index"`
				}
				Times  []json.RawMessage
				Values [][]json.RawMessage
			}
		}
	}
	if err := a.decode(&answer); err != nil {
		return err
	}
	data := answer.Data.Attributes
	switch {
	case answer.Errors != "":
		return queryFailed(answer.Errors)
	case len(data.Series) != len(data.Values):
		return fmt.Errorf("this answer has %d series but %d lists of values", len(data.Series), len(data.Values))
	}
	for i, s := range data.Series {
		if err := a.addSeries(fmt.Sprint("query", s.Query+1), tagLabels(s.Tags), data.Times, data.Values[i]); err != nil {
			return err
		}
	}
	return nil
}

// tagLabels reads tags such as service:api. A scope of * has none.
func tagLabels(tags []string) (labels []Label) {
	for _, tag := range tags {
		if name, value, _ := strings.Cut(strings.TrimSpace(tag), ":"); name != "" && name != "*" {
			labels = append(labels, Label{name, value})
		}
	}
	return labels
}
