package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/stagger/stagger/cmd/stagger/internal/offsets"
	"github.com/stagger/stagger/cmd/stagger/internal/report"
	"github.com/stagger/stagger/internal/units"
)

type offsetCommand struct {
	list            memberList
	window, busy    time.Duration
	id, job, method string
	out             output
}

func newOffset() *cobra.Command {
	c := offsetCommand{window: time.Minute}
	cmd := &cobra.Command{
		Use:   "offset [ID...]",
		Short: "Show each member's offset in a window, and the fleet's true peak",
		Long: `Show each member's offset in a window, and the fleet's true peak beside the
floor. With no IDs it shows this machine's: for STAGGER_ID if that is set, else
for a digest of the host name, machine-id and hardware address.

Methods:
  auto      the phase that the library and "stagger run" use
  hash      a plain hash of the ID, for comparison
  modulo    the last four bytes of a MAC address, modulo the window in seconds
  balanced  exact spacing; members move when the list changes`,
		Example: `  stagger offset web-1 web-2 web-3 --window 5m --job backup
  stagger offset --from inventory.csv --column hostname --window 4h --busy 20m
  stagger offset --from macs.txt --method balanced --csv`,
		RunE: c.run,
	}
	c.list.flags(cmd)
	durationFlag(cmd, &c.window, "window", "spread the offsets over this long; 0 means no offset")
	durationFlag(cmd, &c.busy, "busy", "how long each member works; adds how many run at once")
	cmd.Flags().StringVar(&c.id, "id", "", "this machine's `ID`, as for \"stagger run\"")
	cmd.Flags().StringVar(&c.job, "job", "", "`NAME` of the job; each job has offsets of its own")
	cmd.Flags().StringVar(&c.method, "method", "auto", "auto, hash, modulo or balanced")
	c.out.jsonFlag(cmd)
	c.out.csvFlag(cmd)
	return cmd
}

func (c *offsetCommand) run(cmd *cobra.Command, args []string) error {
	method, err := offsets.ParseMethod(c.method, c.window)
	if err != nil {
		return usagef("%w", err)
	}
	ids, err := c.ids(cmd, args)
	if err != nil {
		return err
	}
	spread, err := offsets.Assign(ids, c.job, c.window, method)
	if err != nil {
		return err
	}
	noteShared(cmd, spread.Shared)
	switch stdout := cmd.OutOrStdout(); {
	case c.out.json:
		return c.writeJSON(stdout, ids, spread)
	case c.out.csv:
		return offsetTable([]string{"id", "offset_seconds"}, ids, spread, func(d time.Duration) string { return decimal(seconds(d)) }).WriteCSV(stdout)
	default:
		return c.document(ids, spread).WriteText(stdout, terminalWidth())
	}
}

func (c *offsetCommand) ids(cmd *cobra.Command, args []string) ([]string, error) {
	if c.id != "" {
		args = append(args, c.id)
	}
	if len(args) > 0 && c.list.from != "" {
		return nil, usagef("IDs come from arguments or from --from %s, not from both", c.list.from)
	}
	if i := slices.IndexFunc(args, func(id string) bool { return strings.TrimSpace(id) == "" }); i >= 0 {
		return nil, usagef("ID %d is empty; is a variable unset?", i+1)
	}
	listed, err := c.list.read(cmd)
	switch {
	case err != nil || listed != nil:
		return listed, err
	case len(args) > 0:
		return args, nil
	}
	return []string{ownID("")}, nil
}

func noteShared(cmd *cobra.Command, groups [][]string) {
	const shown = 5
	for _, group := range groups[:min(len(groups), shown)] {
		names := strings.Join(group[:min(len(group), shown)], ", ")
		if len(group) > shown {
			names += " …"
		}
		notef(cmd, "%s IDs share a phase: %s", report.Count(len(group)), names)
	}
	if len(groups) > shown {
		notef(cmd, "%s more groups of IDs share a phase; --json lists them all", report.Count(len(groups)-shown))
	}
}

func (c *offsetCommand) document(ids []string, spread offsets.Spread) report.Document {
	var doc report.Document
	doc.Add(offsetTable([]string{"id", "offset"}, ids, spread, func(d time.Duration) string {
		return strconv.FormatFloat(seconds(d.Truncate(time.Millisecond)), 'f', 3, 64) + "s"
	}))
	doc.Add(report.Text(fmt.Sprintf("%s over %s: peak %s a second, floor %s.",
		report.Counted(spread.Members(), "member"), units.FormatDuration(c.window), report.Count(spread.Peak()), report.Count(spread.Floor()))))
	if c.busy > 0 {
		peak, floor := spread.AtOnce(c.busy)
		doc.Add(report.Text(fmt.Sprintf("Busy for %s each: peak %s at once, floor %s.",
			units.FormatDuration(c.busy), report.Count(peak), report.Count(floor))))
	}
	return doc
}

func offsetTable(header, ids []string, spread offsets.Spread, format func(time.Duration) string) report.Table {
	rows := make([][]string, len(ids))
	for i, id := range ids {
		rows[i] = []string{id, format(spread.Offsets[i])}
	}
	return report.Table{Header: header, Rows: rows}
}

// offsetSummary is the JSON object up to its last field, "members".
type offsetSummary struct {
	WindowSeconds  float64    `json:"window_seconds"`
	PeakPerSecond  int        `json:"peak_per_second"`
	FloorPerSecond int        `json:"floor_per_second"`
	PeakAtOnce     int        `json:"peak_at_once,omitempty"`
	FloorAtOnce    int        `json:"floor_at_once,omitempty"`
	SharedPhases   [][]string `json:"shared_phases,omitempty"`
}

// writeJSON writes the members one at a time. Package json would hold all their
// text twice, which is gigabytes for the longest list.
func (c *offsetCommand) writeJSON(w io.Writer, ids []string, spread offsets.Spread) error {
	summary := offsetSummary{WindowSeconds: seconds(c.window), PeakPerSecond: spread.Peak(), FloorPerSecond: spread.Floor(), SharedPhases: spread.Shared}
	if c.busy > 0 {
		summary.PeakAtOnce, summary.FloorAtOnce = spread.AtOnce(c.busy)
	}
	var head bytes.Buffer
	if err := writeJSON(&head, summary); err != nil {
		return err
	}
	out, separator := bufio.NewWriterSize(w, 64<<10), ""
	fmt.Fprintf(out, "%s,\n  \"members\": [", bytes.TrimSuffix(head.Bytes(), []byte("\n}\n")))
	for i := range ids {
		id, _ := json.Marshal(&ids[i]) // a string always can be
		fmt.Fprintf(out, "%s\n    {\n      \"id\": %s,\n      \"offset_seconds\": %s\n    }", separator, id, decimal(seconds(spread.Offsets[i])))
		separator = ","
	}
	fmt.Fprint(out, "\n  ]\n}\n")
	return out.Flush()
}
