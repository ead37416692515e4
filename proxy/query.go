package proxy

import (
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// queryRules turn a caller's query into the one that goes upstream. Names
// match in any letter case, since some upstreams read them so.
type queryRules struct {
	sorted bool
	drop   []string
	grids  []grid
}

type grid struct {
	name     string
	step     float64
	decimals int
}

func newGrid(name string, step float64) grid {
	_, fraction, _ := strings.Cut(strconv.FormatFloat(step, 'f', -1, 64), ".")
	return grid{name, step, len(fraction)}
}

type param struct{ name, text string }

// append appends the rewritten query, leaving out also the ignored parameters.
// Every hit runs it, so it allocates nothing for a usual query.
func (q *queryRules) append(b []byte, query string, ignored []string) ([]byte, error) {
	if !q.sorted && len(q.drop)+len(q.grids)+len(ignored) == 0 {
		return append(b, query...), nil
	}
	params := make([]param, 0, 24)
	for text := range strings.SplitSeq(query, "&") {
		name, _, _ := strings.Cut(text, "=")
		if name = unescape(name); text != "" && !hasFold(q.drop, name) && !hasFold(ignored, name) {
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
		g := slices.IndexFunc(q.grids, func(g grid) bool { return strings.EqualFold(g.name, p.name) })
		name, value, _ := strings.Cut(p.text, "=")
		if g < 0 || value == "" {
			b = append(b, p.text...)
			continue
		}
		var ok bool
		if b, ok = q.grids[g].append(append(append(b, name...), '='), unescape(value)); !ok {
			return nil, fmt.Errorf("the parameter %s must be a number, or numbers with commas between", q.grids[g].name)
		}
	}
	return b, nil
}

// append appends the grid point nearest to each number of a list.
func (g grid) append(b []byte, list string) (_ []byte, ok bool) {
	for text := range strings.SplitSeq(list, ",") {
		x, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil || !(math.Abs(x) < 1e13) {
			return nil, false
		}
		// The second rounding turns 50.120000000000005 into 50.12.
		scale := math.Pow10(g.decimals)
		point := math.Round(math.Round(x/g.step)*g.step*scale) / scale
		if point == 0 {
			point = 0 // not -0
		}
		b = append(strconv.AppendFloat(b, point, 'f', -1, 64), ',')
	}
	return b[:len(b)-1], true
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
