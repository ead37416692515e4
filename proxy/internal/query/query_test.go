package query

import (
	"bytes"
	"net/url"
	"strings"
	"testing"
)

func FuzzQuery(f *testing.F) {
	f.Add("lat=50.110924&b=2&a=%zz&time=1&&lat=1e3%2C-0")
	rules := Rules{Sorted: true, Drop: []string{"time"}, Grids: GridsOf(map[string]float64{"lat": 0.02})}
	f.Fuzz(func(t *testing.T, query string) {
		once, err := rules.Append(nil, query)
		if err != nil {
			return
		}
		values, _ := url.ParseQuery(string(once))
		for number := range strings.SplitSeq(strings.Join(values["lat"], ","), ",") {
			if _, decimals, _ := strings.Cut(number, "."); len(decimals) > 2 || values.Has("time") {
				t.Errorf("%q goes upstream as %q", query, once)
			}
		}
		if twice, err := rules.Append(nil, string(once)); err != nil || !bytes.Equal(once, twice) {
			t.Errorf("%q becomes %q, and then %q, %v", query, once, twice, err)
		}
	})
}
