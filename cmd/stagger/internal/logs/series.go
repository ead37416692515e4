package logs

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/stagger/stagger/cmd/stagger/internal/series"
	"github.com/stagger/stagger/cmd/stagger/internal/setting"
)

// The words in the name of a column of numbers tell what its table is.
var (
	// valueWords mark the column that holds a graph's values.
	valueWords = strings.Fields("value values count requests rate rps qps total sum hits avg average mean max")
	// requestWords mark a number that a log writes about one request.
	requestWords = strings.Fields("status code bytes size length duration latency elapsed took time ms port pid id seq attempt")
)

// chooseSeries sets the values and labels if the sample is of series: numbers
// at evenly spaced times, which no field puts down to a client.
func (l *layout) chooseSeries(options Options) error {
	if options.Value != "" {
		return l.chooseValue(options.Value)
	}
	if !l.format.named && !l.format.onlySeries || l.format.outerFields > 0 || options.Client != "" {
		return nil
	}
	numbers, texts := l.numbersAndTexts()
	if len(numbers) == 0 {
		return nil
	}
	valueNamed, requestNamed := l.withWord(numbers, valueWords), l.withWord(numbers, requestWords)
	// A panel may well have series called "user" and "node", but then it has more.
	identifies := l.client >= 0 && (!slices.Contains(numbers, l.client) || len(numbers) <= 3 && l.mostly(l.client, isWholeNumber))
	byCaller := identifies && slices.Contains(usual(l.format.fields, callerNames), l.client)
	// In time,host,cpu the host labels a series; in time,host,status it made a request.
	ofRequests := l.path >= 0 || l.agent >= 0 || identifies && (byCaller || len(texts) == 0 || len(requestNamed) > 0)
	switch {
	case len(texts) == 0 && !identifies:
		if l.values = numbers; l.isEvenlySpaced() {
			return nil
		}
		if l.lacksSeconds() && l.isEvenlyRepeated() {
			return errors.New("this series has several rows a minute, but its times have no seconds; format the column as yyyy-mm-dd hh:mm:ss and export it again")
		}
		l.values = valueNamed
	case len(valueNamed) > 0 && !byCaller:
		l.values = valueNamed
	case !ofRequests && slices.ContainsFunc(numbers, l.varies):
		l.values = numbers
	}
	if len(l.values) > 0 && l.chooseLabels(numbers, texts) {
		return nil
	}
	// Such a table could be either, and a series that is taken for a log shows no herd.
	l.values = numbers
	onlyNumbers := l.format.onlySeries && len(texts) == 0
	if l.path < 0 && (len(valueNamed) > 0 || onlyNumbers || (!byCaller || len(texts) == 0) && l.chooseLabels(numbers, texts)) {
		l.warnings = append(l.warnings, setting.Errorf("each row counts as one request; if this is a graph's data, read it as a series with %s %q",
			setting.Value, l.format.fields[append(valueNamed, numbers...)[0]]))
	}
	l.values, l.labels = nil, nil
	return nil
}

// chooseValue makes series of the field that the user named.
func (l *layout) chooseValue(name string) error {
	value, err := given(l.format.fields, setting.Value, name)
	if err != nil {
		return err
	}
	l.values = []int{value}
	if numbers, texts := l.numbersAndTexts(); !l.chooseLabels(numbers, texts) {
		l.labels = texts
	}
	return nil
}

// withWord returns those of the fields whose names have one of the words.
func (l *layout) withWord(fields []int, words []string) []int {
	return slices.DeleteFunc(slices.Clone(fields), func(i int) bool {
		name := strings.FieldsFunc(strings.ToLower(l.format.fields[i]), func(r rune) bool { return !unicode.IsLetter(r) })
		return !slices.ContainsFunc(name, func(word string) bool { return slices.Contains(words, word) })
	})
}

// varies reports whether a field has more than one value, as a measurement does.
func (l *layout) varies(field int) bool {
	return len(slices.CompactFunc(l.cells(field), bytes.Equal)) > 1
}

// numbersAndTexts sorts the fields other than times. An empty one counts as
// numbers, since a series may begin late.
func (l *layout) numbersAndTexts() (numbers, texts []int) {
	for i, name := range l.format.fields {
		empty := len(l.cells(i)) == 0
		switch {
		case l.holdsTime(i), name == "" && (empty || i == 0): // the latter numbers the rows
		case empty || l.mostly(i, series.IsValue):
			numbers = append(numbers, i)
		default:
			texts = append(texts, i)
		}
	}
	return numbers, texts
}

// chooseLabels finds the fewest fields that part the rows into evenly spaced
// series: none, the texts, or also numbers such as a status code.
func (l *layout) chooseLabels(numbers, texts []int) bool {
	others := slices.DeleteFunc(slices.Clone(numbers), func(i int) bool { return slices.Contains(l.values, i) })
	// A file may hold one series after the other, so a text that is the same in
	// all the first rows is a label too.
	steady := slices.DeleteFunc(slices.Clone(texts), func(i int) bool { return l.clients(i) > 1 })
	for _, l.labels = range [][]int{texts, steady, slices.Concat(texts, others)} {
		if l.isEvenlySpaced() {
			return true
		}
	}
	return false
}

// isEvenlySpaced reports whether most rows come one step after the last with
// the same labels, and all series share their times.
func (l *layout) isEvenlySpaced() bool {
	bySeries := map[string][]int64{}
	for i, row := range l.timed {
		key := l.labelKey(row)
		bySeries[key] = append(bySeries[key], l.millis[i])
	}
	step, even := series.Spacing(slices.Collect(maps.Values(bySeries)))
	if len(bySeries) > 1 {
		// A series on a step of its own has one row where the others have many.
		shared, _ := series.Spacing([][]int64{slices.Compact(slices.Sorted(slices.Values(l.millis)))})
		return even && shared >= step*3/4 && len(l.timed) >= 2*len(bySeries)
	}
	return even
}

// isEvenlyRepeated reports whether every time but the first and last has the
// same number of rows.
func (l *layout) isEvenlyRepeated() bool {
	rows := map[int64]int{}
	for _, milli := range l.millis {
		rows[milli]++
	}
	delete(rows, l.millis[0])
	delete(rows, l.millis[len(l.millis)-1])
	counts := slices.Collect(maps.Values(rows))
	return len(counts) > 3 && slices.Min(counts) > 1 && slices.Min(counts) == slices.Max(counts)
}

func (l *layout) labelKey(cells [][]byte) string {
	var key []byte
	for _, field := range l.labels {
		key = append(append(key, bytes.TrimSpace(cells[field])...), 0)
	}
	return string(key)
}
