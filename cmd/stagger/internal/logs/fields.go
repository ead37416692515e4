package logs

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/stagger/stagger/cmd/stagger/internal/setting"
)

// A layout says which of a format's fields hold what; -1 stands for none.
type layout struct {
	*sample
	timing
	warnings []error

	// The rows whose times can be read, and those times as written and as read.
	timed    [][][]byte
	stamps   []string
	millis   []int64
	zoneless bool // they are in a zone that the file does not tell

	// For a log.
	client, workload, replica, agent, path, chosen int
	stage                                          int // of a log that has a line for each stage of a request
	ignoredStages                                  []string

	// For series; values is nil for a log.
	values, labels []int
}

var errNoSeries = errors.New("this is no series")

func newLayout(s *sample, options Options) (*layout, error) {
	l := &layout{sample: s, chosen: -1, stage: -1}
	if err := l.chooseTime(options.Time); err != nil {
		return nil, err
	}
	l.readTimes()
	l.path, l.agent = l.filled(pathNames), l.filled(agentNames)
	l.workload, l.replica, l.client = l.filled(workloadNames), l.filled(replicaNames), l.usualClient()
	err := l.chooseSeries(options)
	if err == nil && l.values == nil {
		if s.format.onlySeries {
			return l, errNoSeries
		}
		err = l.chooseForLog(options)
	}
	if err != nil && len(l.timed) > 0 {
		err = certain{err}
	}
	return l, err
}

func (l *layout) chooseForLog(options Options) (err error) {
	names := l.format.fields
	switch options.Client {
	case "":
	case NoClient:
		l.client = -1
	default:
		if l.client, err = given(names, setting.Client, options.Client); err != nil {
			return err
		}
	}
	if options.By != "" {
		if l.chosen, err = given(names, setting.By, options.By); err != nil {
			return err
		}
	}
	if options.Time == "" {
		l.chooseDuration()
	}
	l.chooseStage()
	if l.wholeMinutes = l.lacksSeconds(); l.wholeMinutes {
		l.warnings = append(l.warnings, errors.New("the times have no seconds, so each minute's requests are spread over it and the true peaks may be far higher; "+
			"format the column as yyyy-mm-dd hh:mm:ss and export it again"))
	}
	return nil
}

// filled returns the likeliest field of the listed names, passing over one
// that is empty in most of the lines in which another is not. A collector's
// kubernetes.* fields describe the server, and so are no candidates.
func (l *layout) filled(list string) int {
	return l.likeliest(slices.DeleteFunc(usual(l.format.fields, list), func(i int) bool {
		return list != clientNames && strings.HasPrefix(l.format.fields[i], "kubernetes.")
	}), 0.5)
}

// likeliest returns the first candidate that has at least a share of the
// values that the fullest has.
func (l *layout) likeliest(candidates []int, share float64) int {
	candidates = slices.DeleteFunc(candidates, func(i int) bool { return i == l.time || i == l.date || l.mostly(i, isSourceLine) })
	most := 0
	for _, i := range candidates {
		most = max(most, len(l.cells(i)))
	}
	return first(slices.DeleteFunc(candidates, func(i int) bool { return float64(len(l.cells(i))) < share*float64(most) }))
}

// isSourceLine holds for what Go's loggers call the caller or the source.
func isSourceLine(cell []byte) bool { return bytes.Contains(cell, []byte(".go:")) }

// chooseStage makes each request count once in a Kubernetes audit log, which
// has up to three lines for it.
func (l *layout) chooseStage() {
	stage := slices.Index(l.format.fields, "stage")
	if stage < 0 || !slices.Contains(l.format.fields, "auditID") {
		return
	}
	l.stage, l.ignoredStages = stage, []string{"ResponseStarted"}
	if slices.ContainsFunc(l.cells(l.stage), func(stage []byte) bool { return string(stage) == "RequestReceived" }) {
		l.ignoredStages = append(l.ignoredStages, "ResponseComplete", "Panic")
	}
}

// newSplitter returns a splitter that fills the cells in use.
func (l *layout) newSplitter() splitter {
	wanted := make([]bool, len(l.format.fields))
	for _, i := range slices.Concat([]int{l.date, l.time, l.duration, l.client, l.workload, l.replica, l.agent, l.path, l.chosen, l.stage}, l.values, l.labels) {
		if i >= 0 {
			wanted[i] = true
		}
	}
	return l.format.newSplitter(wanted)
}

func (l *layout) source(file string) Source {
	name := func(field int) string {
		if field < 0 {
			return ""
		}
		return l.format.fields[field]
	}
	s := Source{Name: file, Format: l.format.name, TimeField: name(l.time), Zoneless: l.zoneless, WholeMinutes: l.wholeMinutes}
	if l.values == nil {
		s.DurationField, s.ClientField = name(l.duration), name(l.client)
	}
	return s
}

// cell returns the value of a line's field, or nil for field -1.
func cell(cells [][]byte, field int) []byte {
	if field < 0 {
		return nil
	}
	return fieldValue(cells[field])
}
