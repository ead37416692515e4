// Package members reads the list of a fleet's members from a user's file.
package members

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/stagger/stagger"
	"github.com/stagger/stagger/cmd/stagger/internal/setting"
	"github.com/stagger/stagger/cmd/stagger/internal/tables"
)

// Limits of a member list.
const (
	maxListBytes = 2 << 30
	maxMembers   = 20_000_000
	maxIDBytes   = 1024
)

// A List is the members that a file names.
type List struct {
	IDs   []string
	Notes []string // for the user, about rows that were left out or are in doubt
}

// Read reads one ID a line, or one column of a table. The column is given by
// name or by number, from 1. If it is "", the table must have exactly one
// column that is named like an ID.
func Read(r io.Reader, column string) (List, error) {
	limited := &io.LimitedReader{R: r, N: maxListBytes + 1}
	c, err := openColumn(limited, column)
	if err != nil {
		return List{}, err
	}
	list, err := c.read()
	switch {
	case limited.N == 0:
		return List{}, errors.New("larger than 2 GiB, the limit for a list; keep only the column of IDs")
	case err == nil && len(list.IDs) == 0:
		return List{}, errEmpty
	}
	return list, err
}

var (
	errEmpty   = errors.New("the list is empty; give one ID a line, or a table with a header")
	errTooMany = fmt.Errorf("more than %d members, the limit for a list", maxMembers)
)

// FirstRows returns, for each row, the first row that names the same member.
// Rows with one MAC address, however spelled, are one device. Any other row is
// a member of its own, since two machines can carry one name.
func FirstRows(ids []string) []int {
	first, byMAC := make([]int, len(ids)), map[uint64]int{}
	for row, id := range ids {
		first[row] = row
		if mac, ok := stagger.ParseMAC(id); ok {
			if earlier, seen := byMAC[mac]; seen {
				first[row] = earlier
			} else {
				byMAC[mac] = row
			}
		}
	}
	return first
}

func (c *idColumn) read() (List, error) {
	list, header := List{Notes: c.notes}, c.Header.Cell(c.place)
	var blanks, firstBlank int
	for r, err := range c.Rows() {
		if err != nil {
			return List{}, err
		}
		switch id := r.Cell(c.place); {
		case r.Number < c.firstLine, c.place == 0 && r.Text[0] == '#', header != "" && strings.EqualFold(id, header):
		case header != "" && list.isFooter(r):
			list.Notes = append(list.Notes, footerNote(r))
		case c.alone && (r.Filled() > 1 || strings.Contains(id, "  ")):
			return List{}, setting.Errorf("line %d has several columns where earlier lines have one; mend it, or pass %s 1", r.Number, setting.Column)
		case id == "":
			blanks, firstBlank = blanks+1, cmp.Or(firstBlank, r.Number)
		default:
			if err := list.add(id); err != nil {
				return List{}, fmt.Errorf("line %d: %w", r.Number, err)
			}
		}
	}
	if blanks > 0 {
		list.Notes = append(list.Notes, fmt.Sprintf("rows left out for having no ID: %d, the first on line %d", blanks, firstBlank))
	}
	return list, nil
}

// isFooter reports whether a row is a footer: a total, or a lone sentence under
// IDs that have no space in them.
func (l *List) isFooter(r tables.Row) bool {
	label := r.Cell(r.First())
	return r.IsTotal() || len(l.IDs) > 1 && strings.Count(label, " ") > 1 && r.Filled() == 1 && !strings.Contains(l.IDs[0]+l.IDs[len(l.IDs)-1], " ")
}

func footerNote(r tables.Row) string {
	return fmt.Sprintf("took line %d, %s, for a footer and left it out", r.Number, r)
}

// add refuses text that is not the ID its owner would compute a phase from.
func (l *List) add(id string) error {
	switch {
	case len(l.IDs) == maxMembers:
		return errTooMany
	case len(id) > maxIDBytes:
		return fmt.Errorf("%.40q… is longer than %d bytes, the limit for an ID", id, maxIDBytes)
	case !utf8.ValidString(id):
		return fmt.Errorf("%q is not UTF-8; save the list as CSV (UTF-8)", id)
	case strings.ContainsFunc(id, func(r rune) bool { return (r < ' ' || r > '~') && !unicode.IsGraphic(r) }):
		return fmt.Errorf("%+q holds an invisible character; remove it", id)
	case strings.HasPrefix(id, "- ") || strings.Contains(id, " # ") || id[0] == '[' && !strings.Contains(id, "::"):
		return fmt.Errorf("%q looks like a line of YAML, JSON or INI; give the IDs alone, one a line", id)
	case tables.Rounded(id):
		return fmt.Errorf("%q is a long number that a spreadsheet has rounded; format the column as text and export it again", id)
	}
	l.IDs = append(l.IDs, id)
	return nil
}
