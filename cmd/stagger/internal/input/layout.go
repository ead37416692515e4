package input

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// headRows is how many filled rows are searched for a header.
const headRows = 20

// A layout says where a member list keeps its IDs.
type layout struct {
	start     int // in the text, of the first row of members
	separator rune
	column    int
	header    string // of that column, if it has one
	alone     bool   // no row may have a second column
	notes     []string
}

// A headRow is one of the first rows, split by its own separator, since a
// title above the table need not use the table's.
type headRow struct {
	cells      []string
	separator  rune
	line       int
	start, end int
	afterBlank bool
}

// findLayout looks for the header in the first rows of text.
func findLayout(text, column string) (layout, error) {
	rows := head(text)
	if len(rows) == 0 {
		return layout{start: len(text), separator: ','}, nil
	}
	table := widest(rows)
	if column != "" {
		return namedColumn(rows, table, column)
	}
	if filled(table.cells) == 1 {
		return singleColumn(rows)
	}
	for _, row := range rows {
		switch found := row.find(namesID); {
		case len(found) == 0 || row.above(table):
		case len(found) == 1:
			return row.asHeader(found[0]), nil
		default:
			return layout{}, fmt.Errorf("columns %q and %q could both hold the IDs; choose with --column", row.cells[found[0]], row.cells[found[1]])
		}
	}
	return layout{}, fmt.Errorf("cannot tell which column holds the IDs (line %d has %s); choose with --column NAME, or --column 1 if there is no header", table.line, table)
}

func namedColumn(rows []headRow, table headRow, column string) (layout, error) {
	if number, _ := strconv.Atoi(column); 1 <= number && number <= len(table.cells) {
		if len(table.find(namesID)) > 0 {
			return table.asHeader(number - 1), nil
		}
		return layout{start: rows[0].start, separator: table.separator, column: number - 1}, nil
	}
	for _, row := range rows {
		switch found := row.find(func(cell string) bool { return cell != "" && Fold(cell) == Fold(column) }); {
		case len(found) == 0 || row.above(table):
		case len(found) == 1:
			return row.asHeader(found[0]), nil
		default:
			return layout{}, fmt.Errorf("line %d has %d columns called %q; choose by number, like --column %d", row.line, len(found), column, found[0]+1)
		}
	}
	if strings.Contains(table.cells[0], "  ") {
		return layout{}, fmt.Errorf("line %d: %w", table.line, errAligned(table.cells[0]))
	}
	return layout{}, fmt.Errorf("--column %s: no such column; line %d has %s", column, table.line, table)
}

// singleColumn tells a header and a title from members. Text with a space in
// it is a title only where the members have none.
func singleColumn(rows []headRow) (layout, error) {
	prose := func(row headRow) bool { return filled(row.cells) > 1 || strings.Contains(row.cells[row.first()], " ") }
	titles := 0
	for titles < len(rows) && prose(rows[titles]) {
		titles++
	}
	for i, row := range rows {
		switch {
		case !namesID(row.cells[row.first()]):
		case i <= titles || i == 1 && row.afterBlank:
			l := row.asHeader(row.first())
			l.alone = true
			return l, nil
		case i == 1:
			return layout{}, fmt.Errorf("line %d, %s, could be a header or a member; pass --column %[2]s, or add a first line that says id", row.line, row)
		}
	}
	l := layout{start: rows[0].start, separator: rows[0].separator, column: rows[0].first(), alone: true}
	if members := rows[titles:]; titles > 0 && len(members) > titles && !slices.ContainsFunc(members, prose) {
		l.start, l.separator, l.column = members[0].start, members[0].separator, members[0].first()
		l.notes = []string{fmt.Sprintf("took %s for a title; if it is a member, add a first line that says id", rows[0])}
	} else {
		l.notes = doubts(rows)
	}
	return l, nil
}

// doubts tells of a first row that is taken for one member, but may not be.
func doubts(rows []headRow) []string {
	unnumbered := func(row headRow) bool { return !strings.ContainsAny(row.cells[row.first()], "0123456789") }
	switch top := rows[0]; {
	case len(rows) == 1 && strings.Contains(top.cells[top.first()], " "):
		return []string{fmt.Sprintf("took %s for one member; if it is several, give one a line", top)}
	case len(rows) > 2 && unnumbered(top) && !slices.ContainsFunc(rows[1:], unnumbered):
		return []string{fmt.Sprintf("took %s for a member; if it is a header, pass --column %[1]s", top)}
	}
	return nil
}

// head returns the first filled rows, without comments and Excel's "sep=" line.
func head(text string) []headRow {
	var rows []headRow
	row := headRow{}
	for line := range strings.Lines(text) {
		row.line, row.start, row.end = row.line+1, row.end, row.end+len(line)
		row.separator = Separator(line)
		reader := newRows(strings.NewReader(line), row.separator)
		reader.LazyQuotes = true // a title may hold any quotes; the members' rows are read strictly
		row.cells, _ = reader.Read()
		comment := strings.HasPrefix(line, "#") && (filled(row.cells) == 1 || strings.HasPrefix(line, "# "))
		if filled(row.cells) == 0 || comment || strings.HasPrefix(line, "sep=") {
			row.afterBlank = true
			continue
		}
		for i, cell := range row.cells {
			row.cells[i] = strings.TrimSpace(cell)
		}
		if rows = append(rows, row); len(rows) == headRows {
			break
		}
		row.afterBlank = false
	}
	return rows
}

// widest returns the first row that is as wide as the table, going by the
// later half of the rows, where titles have ended.
func widest(rows []headRow) headRow {
	width := 0
	for _, row := range rows[len(rows)/2:] {
		width = max(width, filled(row.cells))
	}
	return rows[slices.IndexFunc(rows, func(row headRow) bool {
		return filled(row.cells) >= width && (width > 1 || filled(row.cells) == 1)
	})]
}

func (r headRow) find(match func(cell string) bool) []int {
	var found []int
	for i, cell := range r.cells {
		if match(cell) {
			found = append(found, i)
		}
	}
	return found
}

// above reports whether the row is a title or a note, such as "Host,admin-pc",
// and not the table's header. A header may leave a column unnamed.
func (r headRow) above(table headRow) bool {
	return r.line < table.line && (len(r.cells) < filled(table.cells) || filled(r.cells) < filled(table.cells)-1)
}

func (r headRow) first() int {
	return slices.IndexFunc(r.cells, func(cell string) bool { return cell != "" })
}

func (r headRow) asHeader(column int) layout {
	return layout{start: r.end, separator: r.separator, column: column, header: r.cells[column]}
}

func (r headRow) String() string {
	var quoted []string
	for _, cell := range r.cells[:min(len(r.cells), 12)] {
		if cell != "" {
			quoted = append(quoted, fmt.Sprintf("%.40q", cell))
		}
	}
	return strings.Join(quoted, ", ")
}

// namesID reports whether a header is one that inventories give their IDs:
// "host", "MAC address", "device_id", "ComputerName" and the like.
func namesID(header string) bool {
	name := Fold(header)
	for _, suffix := range [...]string{"addresses", "address", "adresse", "addr", "names", "name", "ids", "id", "s"} {
		if stem, ok := strings.CutSuffix(name, suffix); ok {
			if stem == "" {
				return suffix != "s"
			}
			name = stem
			break
		}
	}
	switch name {
	case "host", "fqdn", "machine", "computer", "server", "node", "instance", "pod", "member", "device", "client", "mac", "ip", "ipv4", "ipv6":
		return true
	}
	return false
}
