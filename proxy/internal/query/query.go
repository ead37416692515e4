// Package query rewrites the query of a URL, so that requests which mean the same
// look the same: it drops parameters, sorts them, and rounds numbers to a grid.
package query

import (
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Rules rewrite a query. Names match in any letter case, since some
// upstreams read them so.
type Rules struct {
	Sorted bool
	Drop   []string
	Grids  []Grid
}

// Len returns how many parameters the rules drop or round.
func (q *Rules) Len() int { return len(q.Drop) + len(q.Grids) }

// Equal reports whether two rules drop and round the same.
func (q *Rules) Equal(other Rules) bool {
	return slices.Equal(q.Drop, other.Drop) && slices.Equal(q.Grids, other.Grids)
}

// Append appends the rewritten query. Every hit runs it, so it allocates
// nothing for a usual query.
func (q *Rules) Append(b []byte, query string) ([]byte, error) {
	if !q.Sorted && q.Len() == 0 {
		return append(b, query...), nil
	}
	type param struct{ name, text string }
	params := make([]param, 0, 12)
	for text := range strings.SplitSeq(query, "&") {
		if name := Name(text); text != "" && !Has(q.Drop, name) {
			params = append(params, param{name, text})
		}
	}
	if q.Sorted {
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
		if b, ok = g.append(append(append(b, name...), '='), Unescape(value)); !ok {
			return nil, fmt.Errorf("the parameter %s must be a number, or numbers with commas between", g.Name)
		}
	}
	return b, nil
}

func (q *Rules) gridOf(param string) *Grid {
	for i := range q.Grids {
		if strings.EqualFold(q.Grids[i].Name, param) {
			return &q.Grids[i]
		}
	}
	return nil
}

// LongestList returns the most numbers that any parameter on a grid has, in one
// list or by being repeated.
func (q *Rules) LongestList(query string) int {
	longest, counts := 1, map[*Grid]int{}
	for text := range strings.SplitSeq(query, "&") {
		if g := q.gridOf(Name(text)); g != nil {
			counts[g] += 1 + strings.Count(Unescape(text), ",")
			longest = max(longest, counts[g])
		}
	}
	return longest
}

// A Grid is what the numbers of one parameter are rounded to.
type Grid struct {
	Name  string
	Step  float64
	scale float64 // the power of ten that makes the step whole
}

// GridsOf returns the grids for a step by each name, sorted by name.
func GridsOf(steps map[string]float64) (grids []Grid) {
	for name, step := range steps {
		_, fraction, _ := strings.Cut(strconv.FormatFloat(step, 'f', -1, 64), ".")
		grids = append(grids, Grid{name, step, math.Pow10(len(fraction))})
	}
	slices.SortFunc(grids, func(a, b Grid) int { return strings.Compare(a.Name, b.Name) })
	return grids
}

// append appends the grid point nearest to each number of a list.
func (g *Grid) append(b []byte, list string) (_ []byte, ok bool) {
	for text := range strings.SplitSeq(list, ",") {
		x, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil || !(math.Abs(x) < 1e13) {
			return nil, false
		}
		// The second rounding turns 50.120000000000005 into 50.12.
		point := math.Round(math.RoundToEven(x/g.Step)*g.Step*g.scale) / g.scale
		if point == 0 {
			point = 0 // not -0
		}
		b = append(strconv.AppendFloat(b, point, 'f', -1, 64), ',')
	}
	return b[:len(b)-1], true
}

// Name returns the decoded name in name=value.
func Name(text string) string {
	name, _, _ := strings.Cut(text, "=")
	return Unescape(name)
}

// Unescape decodes a name or a value. One that is badly escaped stays as it is.
func Unescape(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil {
		return plain
	}
	return text
}

// Has reports whether a name is in a list, in any letter case.
func Has(names []string, name string) bool {
	return slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
}
