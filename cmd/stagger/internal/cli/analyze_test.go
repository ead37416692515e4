package cli_test

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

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
