package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/stagger/stagger/cmd/stagger/internal/members"
)

// memberList holds the flags that name a file of members.
type memberList struct {
	from, column string
}

func (m *memberList) flags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&m.from, "from", "", "read IDs from `FILE` (- for standard input): one a line, or a table")
	cmd.Flags().StringVar(&m.column, "column", "", "`NAME` or number of the column in --from that holds the IDs")
}

// fleet is read with each member once.
func (m *memberList) fleet(cmd *cobra.Command) ([]string, error) {
	ids, err := m.read(cmd)
	var fleet []string
	for row, first := range members.FirstRows(ids) {
		if row == first {
			fleet = append(fleet, ids[row])
		}
	}
	if len(fleet) < len(ids) {
		notef(cmd, "rows left out for repeating a MAC address: %d", len(ids)-len(fleet))
	}
	return fleet, err
}

// read returns the IDs in the file, or nil if --from is not given.
func (m *memberList) read(cmd *cobra.Command) ([]string, error) {
	source, name := cmd.InOrStdin(), "standard input"
	switch {
	case m.from == "" && cmd.Flags().Changed("from"):
		return nil, usagef("--from is empty; name a file, or - for standard input")
	case m.from == "" && m.column != "":
		return nil, usagef("--column %s needs a file; add --from FILE", m.column)
	case m.from == "":
		return nil, nil
	case m.from != "-":
		file, err := os.Open(m.from)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		source, name = file, m.from
	}
	list, err := members.Read(source, m.column)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	for _, note := range list.Notes {
		notef(cmd, "%s: %s", name, note)
	}
	return list.IDs, nil
}
