package cli_test

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/stagger/stagger/cmd/stagger/internal/finding/findingtest"
)

// graphCSV writes three hours of two series, some seconds apart. With "herd", one
// of them spikes every five minutes from 08:00:45, first with a restart. With
// "twice", it spikes twice. With "later", they are a year later:
// graphcsv graph.csv 15 herd
func graphCSV(ts *testscript.TestScript, _ bool, args []string) {
	step, err := strconv.ParseFloat(args[1], 64)
	ts.Check(err)
	checkout, gateway := findingtest.NewGraph(1, step, int(3*3600/step), 2), findingtest.NewGraph(2, step, int(3*3600/step), 8)
	checkout.Noise(0.02)
	gateway.Noise(0.02)
	if slices.Contains(args, "herd") {
		checkout.Repeat(3645, 300, 10, 90)
		checkout.Burst(3645, 10, 200)
	}
	if slices.Contains(args, "twice") {
		checkout.Repeat(1800, 7200, 10, 90)
	}
	table := []byte("Time,checkout,gateway\n")
	for i := range checkout.Values {
		at := time.Date(2024, 3, 13, 7, 0, i*int(step), 0, time.UTC)
		if slices.Contains(args, "later") {
			at = at.AddDate(1, 0, 0)
		}
		table = fmt.Appendf(table, "%s,%.2f,%.2f\n", at.Format(time.DateTime), checkout.Values[i], gateway.Values[i])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), table, 0o666))
}

// fleetLog writes a Combined log of eight cycles of five minutes, in which 300
// clients are a number of milliseconds apart: fleetlog access.log web- 5
func fleetLog(ts *testscript.TestScript, _ bool, args []string) {
	apart, err := time.ParseDuration(args[2] + "ms")
	ts.Check(err)
	var log strings.Builder
	for client := range 300 {
		for cycle := range 8 {
			at := time.Date(2024, 3, 13, 10, 5*cycle, 0, 0, time.UTC).Add(time.Duration(client) * apart)
			fmt.Fprintf(&log, "%s%d - - [%s] \"GET /config?key=S HTTP/1.1\" 200 5 \"-\" \"agent\"\n",
				strings.ReplaceAll(args[1], "ESC", "\x1b"), client, at.Format("02/Jan/2006:15:04:05 -0700"))
		}
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(log.String()), 0o666))
}
