package members

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stagger/stagger/cmd/stagger/internal/setting"
	"github.com/stagger/stagger/cmd/stagger/internal/tables"
)

// An idColumn is where a table keeps its IDs.
type idColumn struct {
	*tables.Table
	place     int
	firstLine int  // of the members, if a title and no header stands above them
	alone     bool // the table has one column, so a row with a second is an error
	notes     []string
}

// idHeader matches, once folded, what inventories call their IDs: "host",
// "MAC address", "device_id", "ComputerName" and the like.
var idHeader = regexp.MustCompile(`^((host|fqdn|machine|computer|server|node|instance|pod|member|device|client|mac|ip|ipv4|ipv6)(s|` + idWords + `)?|` + idWords + `)$`)

const idWords = `ids?|names?|addr|address|addresses|adresse`

func namesID(cell string) bool { return idHeader.MatchString(tables.Fold(cell)) }

func hasDigit(cell string) bool { return strings.ContainsAny(cell, "0123456789") }

// openColumn finds the column that is given by name or number, or else the one
// that is named like an ID.
func openColumn(r io.Reader, column string) (*idColumn, error) {
	number, _ := strconv.Atoi(column)
	byName := column != "" && number < 1
	hints := tables.Hints{IsName: namesID, HasColumns: number > 1}
	if byName {
		hints = tables.Named(column)
	}
	table, err := tables.Open(r, hints)
	if err != nil {
		return nil, err
	}
	c, top := &idColumn{Table: table, place: number - 1}, table.Top
	// Below the first full row, a cell such as "server" may be a value and no header.
	if !byName && c.Header.Number > top.Number && (c.Width == 1 || c.Header.Find(hasDigit) != nil) {
		c.Header = tables.Row{}
	}
	switch found := c.Header.Find(hints.IsName); {
	case len(c.Head) == 0:
		return nil, errEmpty
	case c.Width <= 1 && column == "":
		return c, c.findTitle()
	case 1 <= number && number <= max(len(top.Cells), len(c.Header.Cells)):
		return c, nil
	case number > 0 || byName && found == nil:
		return nil, setting.Errorf("%s %s: no such column; line %d has %s", setting.Column, column, top.Number, top)
	case found == nil:
		return nil, setting.Errorf("cannot tell which column holds the IDs (line %d has %s); choose with %s NAME or NUMBER, or add a first line that says id if each line is one ID", top.Number, top, setting.Column)
	case len(found) > 1 && byName:
		return nil, setting.Errorf("line %d has %d columns called %q; choose by number, like %s %d", c.Header.Number, len(found), column, setting.Column, found[0]+1)
	case len(found) > 1:
		return nil, setting.Errorf("columns %q and %q could both hold the IDs; choose with %s", c.Header.Cell(found[0]), c.Header.Cell(found[1]), setting.Column)
	default:
		c.place = found[0]
		return c, nil
	}
}

// findTitle finds where the members begin in a table of one column, which may
// have a title and a header above them. A line with a space in it could be a title
// or a member. It is a title if a header follows, or if no member below has a space.
func (c *idColumn) findTitle() error {
	prose := func(r tables.Row) bool { return r.Filled() != 1 || strings.Contains(r.Cell(r.First()), " ") }
	unnumbered := func(r tables.Row) bool { return !hasDigit(r.Cell(r.First())) }
	rows, top := c.Head, c.Head[0]
	titles := slices.IndexFunc(rows, func(r tables.Row) bool { return !prose(r) })
	c.alone, c.Header = true, tables.Row{}
	for i, r := range rows {
		switch {
		case !namesID(r.Cell(r.First())):
		case titles < 0 || i <= titles || i == 1 && r.Number > top.Number+1:
			c.Header, c.place = r, r.First()
			return nil
		case i == 1:
			return setting.Errorf("line %d, %s, could be a header or a member; pass %s %[2]s, or add a first line that says id", r.Number, r, setting.Column)
		}
	}
	switch {
	case titles > 0 && len(rows) > 2*titles && !slices.ContainsFunc(rows[titles:], prose):
		c.notes, top = []string{fmt.Sprintf("took %s for a title; if it is a member, add a first line that says id", top)}, rows[titles]
	case len(rows) > 2 && unnumbered(top) && !slices.ContainsFunc(rows[1:], unnumbered):
		c.notes = []string{fmt.Sprintf("took %s for a member; if it is a header, name it as the column", top)}
	}
	c.firstLine, c.place = top.Number, max(top.First(), 0)
	return nil
}
