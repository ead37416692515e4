package series

import (
	"math"
	"strconv"
	"strings"
	"testing"
)

func TestCountersAreToldFromGauges(t *testing.T) {
	spike := func(i int) float64 { return 100 * float64(max(i%20-17, 0)) }
	for name, c := range map[string]struct {
		value   func(i int) float64
		counter bool
	}{
		"counter":                 {func(i int) float64 { return float64(i * i) }, true},
		"counter with resets":     {func(i int) float64 { return float64(i % 90) }, true},
		"counter of a herd alone": {func(i int) float64 { return float64(i / 20 * 300) }, true},
		"sum that loses a part":   {func(i int) float64 { return float64(1000 + i - i/300*20) }, true},
		"spikes from zero":        {spike, false},
		"spikes on a trend":       {func(i int) float64 { return float64(i) + spike(i) }, false},
		"one step up":             {func(i int) float64 { return float64(i / 300) }, false},
		"swell":                   {func(i int) float64 { return math.Sin(float64(i) / 150) }, false},
	} {
		values := make([]float64, 400)
		for i := range values {
			values[i] = c.value(i)
		}
		if got := shapeOf(values); got.isCounter() != c.counter {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestNotValues(t *testing.T) {
	for _, text := range []string{"10.0.0.1", "1.2.3", "2024-03-13", "10:00:05", "web-1", "1e999", "/a", "3f2a", "1,23,4"} {
		if IsValue([]byte(text)) {
			t.Errorf("%q is taken for a value", text)
		}
	}
}

func FuzzValuesAreReadAsWritten(f *testing.F) {
	for _, n := range []float64{0, -1.5, 1.234, 1e21, 0.001, 123456.789} {
		f.Add(n)
	}
	f.Fuzz(func(t *testing.T, n float64) {
		for _, format := range []byte("feg") {
			text := strconv.FormatFloat(n, format, -1, 64)
			if v, ok := parseValue([]byte(text)); math.Abs(n) <= 1e100 && (!ok || v.number != n) {
				t.Errorf("%s gave %+v, %v", text, v, ok)
			}
		}
	})
}

func FuzzAnswers(f *testing.F) {
	f.Add(`{"data":{"result":[{"metric":{"a":"b"},"values":[[1,"1"],[2,"NaN"],[3,"1.2 K"]]},{"values":[[2,"1,5"]]}]}}`)
	f.Add(`{"MetricDataResults":[{"Id":"a","Timestamps":[1,2,900000],"Values":[1,2,3]}]}`)
	f.Add(`{"Datapoints":[{"Timestamp":1,"Sum":1},null,{"Timestamp":2,"ExtendedStatistics":{"p99":1}}]}`)
	f.Add(`{"series":[{"scope":"a:b","pointlist":[[1,1],[2,null]]}]}`)
	f.Add(`{"data":{"attributes":{"series":[{"group_tags":[]}],"times":[1,2],"values":[[1,2]]}}}`)
	parseTime := func(text []byte) (int64, bool) {
		milli, err := strconv.ParseInt(string(text), 10, 40)
		return milli, err == nil
	}
	f.Fuzz(func(t *testing.T, text string) {
		b, api := NewBuilder(), APIOf([]byte(text))
		if api == nil || b.ReadAnswer(api, strings.NewReader(text), "", parseTime) != nil {
			return
		}
		sets, _, _ := b.Sets(false, "") // an error leaves none
		for _, set := range sets {
			for _, s := range set.Series {
				if len(s.Values) != set.Len() || set.Step <= 0 {
					t.Errorf("%d of %d values, in steps of %v", len(s.Values), set.Len(), set.Step)
				}
			}
		}
	})
}
