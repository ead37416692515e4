package route

import (
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// queryRules rewrite a query. Names match in any letter case, since some
// upstreams read them so.
type queryRules struct {
	sorted bool
	drop   []string
	grids  []grid
}

func (q *queryRules) len() int { return len(q.drop) + len(q.grids) }

func (q *queryRules) equal(other queryRules) bool {
	return slices.Equal(q.drop, other.drop) && slices.Equal(q.grids, other.grids)
}

// append appends the rewritten query. Every hit runs it, so it allocates
// nothing for a usual query.
func (q *queryRules) append(b []byte, query string) ([]byte, error) {
	if !q.sorted && q.len() == 0 {
		return append(b, query...), nil
	}
	type param struct{ name, text string }
	params := make([]param, 0, 24)
	for text := range strings.SplitSeq(query, "&") {
		if name := paramName(text); text != "" && !hasFold(q.drop, name) {
			params = append(params, param{name, text})
		}
	}
	if q.sorted {
		// The order of a repeated parameter's values may matter, so it stays.
		slices.SortStableFunc(params, func(x, y param) int { return strings.Compare(x.name, y.name) })
	}
	for i, p := range params {
		if i > 0 {
			b = append(b, '&')
		}
		g := q.gridOf(p.name)
		name, value, _ := strings.Cut(p.text, "=")
		if g == nil || value == "" {
			b = append(b, p.text...)
			continue
		}
		var ok bool
		if b, ok = g.append(append(append(b, name...), '='), unescape(value)); !ok {
			return nil, fmt.Errorf("the parameter %s must be a number, or numbers with commas between", g.name)
		}
	}
	return b, nil
}

func (q *queryRules) gridOf(param string) *grid {
	for i := range q.grids {
		if strings.EqualFold(q.grids[i].name, param) {
			return &q.grids[i]
		}
	}
	return nil
}

// longestList returns the most numbers that any parameter on a grid has, in one
// list or by being repeated.
func (q *queryRules) longestList(query string) int {
	longest, counts := 1, map[*grid]int{}
	for text := range strings.SplitSeq(query, "&") {
		if g := q.gridOf(paramName(text)); g != nil {
			counts[g] += 1 + strings.Count(unescape(text), ",")
			longest = max(longest, counts[g])
		}
	}
	return longest
}

// A grid is what the numbers of one parameter are rounded to.
type grid struct {
	name  string
	step  float64
	scale float64 // the power of ten that makes the step whole
}

func gridsOf(steps map[string]float64) (grids []grid) {
	for name, step := range steps {
		_, fraction, _ := strings.Cut(strconv.FormatFloat(step, 'f', -1, 64), ".")
		grids = append(grids, grid{name, step, math.Pow10(len(fraction))})
	}
	slices.SortFunc(grids, func(a, b grid) int { return strings.Compare(a.name, b.name) })
	return grids
}

// append appends the grid point nearest to each number of a list.
func (g *grid) append(b []byte, list string) (_ []byte, ok bool) {
	for text := range strings.SplitSeq(list, ",") {
		x, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil || !(math.Abs(x) < 1e13) {
			return nil, false
		}
		// The second rounding turns 50.120000000000005 into 50.12.
		point := math.Round(math.RoundToEven(x/g.step)*g.step*g.scale) / g.scale
		if point == 0 {
			point = 0 // not -0
		}
		b = append(strconv.AppendFloat(b, point, 'f', -1, 64), ',')
	}
	return b[:len(b)-1], true
}

// paramName returns the decoded name in name=value.
func paramName(text string) string {
	name, _, _ := strings.Cut(text, "=")
	return unescape(name)
}

func unescape(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil {
		return plain
	}
	return text
}

func hasFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
}
