package series

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/stagger/stagger/cmd/stagger/internal/setting"
	"github.com/stagger/stagger/cmd/stagger/internal/tables"
	"github.com/stagger/stagger/cmd/stagger/internal/traffic"
)

// namesOf names each series by what sets it apart from the others: checkout,
// or {job=api, code=200} if that takes more than one label.
func namesOf(all []*Samples) []string {
	shared := map[Label]int{}
	metricsDiffer := false
	for _, s := range all {
		metricsDiffer = metricsDiffer || s.metric != all[0].metric
		for _, label := range s.labels {
			shared[label]++
		}
	}
	names := make([]string, len(all))
	for i, s := range all {
		var values, pairs []string
		for _, label := range s.labels {
			if shared[label] < len(all) || len(all) == 1 && len(s.labels) == 1 {
				values, pairs = append(values, label.Value), append(pairs, label.Name+"="+label.Value)
			}
		}
		switch {
		case len(values) == 0:
			names[i] = cmp.Or(s.metric, "value")
		case metricsDiffer:
			names[i] = s.metric + "{" + strings.Join(pairs, ", ") + "}"
		case len(values) == 1:
			names[i] = cmp.Or(values[0], pairs[0])
		default:
			names[i] = "{" + strings.Join(pairs, ", ") + "}"
		}
	}
	return names
}

// sumBy replaces the series by one for each value of a label. A sum has a gap
// only where all its parts do.
func sumBy(set *traffic.SeriesSet, all []*Samples, by string) error {
	var sums []traffic.Series
	places, known, found := map[string]int{}, map[string]bool{}, false
	for i, s := range all {
		name := "no " + by
		for _, label := range s.labels {
			if known[label.Name] = true; tables.Fold(label.Name) == tables.Fold(by) {
				name, found = label.Value, true
			}
		}
		part := set.Series[i]
		place, seen := places[name]
		if !seen {
			part.Name = name
			places[name], sums = len(sums), append(sums, part)
			continue
		}
		for j, value := range part.Values {
			if sum := &sums[place].Values[j]; math.IsNaN(*sum) {
				*sum = value
			} else if !math.IsNaN(value) {
				*sum += value
			}
		}
	}
	if len(known) == 0 {
		return setting.Errorf("these series have no labels to sum by; leave %s out, and the report gives each one's share", setting.By)
	}
	if !found {
		return setting.Errorf("%s %q names no label of the series; they have %q", setting.By, by, slices.Sorted(maps.Keys(known)))
	}
	set.Series = sums
	return nil
}
