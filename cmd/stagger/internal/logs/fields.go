package logs

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/stagger/stagger/cmd/stagger/internal/series"
	"github.com/stagger/stagger/cmd/stagger/internal/setting"
	"github.com/stagger/stagger/cmd/stagger/internal/tables"
)

// A layout says which of a format's fields hold what; -1 stands for none.
type layout struct {
	*sample
	timing
	warnings []error

	// For a log.
	client, workload, replica, agent, path, chosen int
	stage                                          int // of a log that has a line for each stage of a request
	ignoredStages                                  []string

	// For series; values is nil for a log.
	values, labels []int
}

func newLayout(s *sample, options Options) (*layout, error) {
	l := &layout{sample: s, chosen: -1, stage: -1}
	if err := l.chooseTime(options.Time); err != nil {
		return nil, err
	}
	l.path, l.agent = l.filled(pathNames), l.filled(agentNames)
	l.workload, l.replica, l.client = l.filled(workloadNames), l.filled(replicaNames), l.usualClient()
	err := l.chooseSeries(options)
	if err == nil && l.values == nil {
		if s.format.onlySeries {
			return nil, errors.New("this is no series")
		}
		err = l.chooseForLog(options)
	}
	if err != nil && l.readable() > 0 {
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
	candidates := slices.DeleteFunc(usual(l.format.fields, list), func(i int) bool {
		return i == l.time || i == l.date || list != clientNames && strings.HasPrefix(l.format.fields[i], "kubernetes.")
	})
	// A caller that the program names comes before the machine that logged it.
	callers := l.format.callers()
	candidates = firstThose(candidates, func(i int) bool { return slices.Contains(callers, i) })
	most := 0
	for _, i := range candidates {
		most = max(most, len(l.cells(i)))
	}
	return first(slices.DeleteFunc(candidates, func(i int) bool { return 2*len(l.cells(i)) < most }))
}

// usualClient prefers to an address a pod's name, which lasts longer and says
// more, or the forwarded address if the plain one seems a load balancer's.
func (l *layout) usualClient() int {
	client := l.filled(clientNames)
	if client < 0 {
		return l.guessClient()
	}
	holdsAddress := func(cell []byte) bool { return isAddress(clientName(cell)) }
	if !l.mostly(client, holdsAddress) {
		return client
	}
	addresses := l.clients(client)
	// Where many machines write about a few servers, the machines are the fleet.
	if l.format.freeText {
		for _, other := range []int{l.filled(memberNames), l.guessClient()} {
			if other >= 0 && addresses < fewestClients && l.clients(other) > 2*addresses {
				return other
			}
		}
	}
	if pod := l.filled(podNames); pod >= 0 && l.clients(pod) >= max(2, addresses*9/10) {
		return pod
	}
	if forwarded := l.filled(forwardedNames); forwarded >= 0 && l.mostly(forwarded, holdsAddress) && l.clients(forwarded) > 2*addresses {
		return forwarded
	}
	return client
}

// guessClient looks, among fields of unknown names, for one whose values recur
// and look like serial numbers or addresses.
func (l *layout) guessClient() int {
	looksLikeName := func(cell []byte) bool {
		return bytes.ContainsAny(cell, "0123456789") && !bytes.ContainsAny(cell, " /,;|\t") && !series.IsValue(cell)
	}
	best, most := -1, 1
	for i, name := range l.format.fields {
		if !l.format.named || name == "" || i == l.path || i == l.agent || l.holdsTime(i) || strings.Contains(tables.Fold(name), "version") || !l.mostly(i, looksLikeName) {
			continue
		}
		if clients := l.clients(i); clients > most && 10*clients <= 9*len(l.cells(i)) {
			best, most = i, clients
		}
	}
	return best
}

// chooseStage makes each request count once in a Kubernetes audit log, which
// has up to three lines for it.
func (l *layout) chooseStage() {
	if !slices.Contains(l.format.fields, "auditID") {
		return
	}
	if l.stage = slices.Index(l.format.fields, "stage"); l.stage < 0 {
		return
	}
	l.ignoredStages = []string{"ResponseStarted"}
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
	s := Source{Name: file, Format: l.format.name, TimeField: name(l.time), Zoneless: l.lacksZone(), WholeMinutes: l.wholeMinutes}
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
