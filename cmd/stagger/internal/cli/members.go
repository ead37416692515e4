package cli

import (
	"fmt"
	"io"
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
	switch {
	case m.from == "" && m.column != "":
		return nil, usagef("--column %s needs a file; add --from FILE", m.column)
	case !cmd.Flags().Changed("from"):
		return nil, nil
	}
	var list members.List
	err := readFrom(cmd, m.from, func(r io.Reader) (notes []string, err error) {
		list, err = members.Read(r, m.column)
		return list.Notes, err
	})
	return list.IDs, err
}

// readFrom hands the file that --from names to read, and puts its name to what
// read has to say.
func readFrom(cmd *cobra.Command, from string, read func(io.Reader) (notes []string, err error)) error {
	source, name := cmd.InOrStdin(), "standard input"
	if from == "" {
		return usagef("--from is empty; name a file, or - for standard input")
	}
	if from != "-" {
		file, err := os.Open(from)
		if err != nil {
			return err
		}
		defer file.Close()
		source, name = file, from
	}
	notes, err := read(source)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	for _, note := range notes {
		notef(cmd, "%s: %s", name, note)
	}
	return nil
}
