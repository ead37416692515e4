package members

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stagger/stagger/cmd/stagger/internal/setting"
	"github.com/stagger/stagger/cmd/stagger/internal/tables"
)

// headRows is how many filled rows are searched for a header.
const headRows = 20

// A layout says where a list keeps its IDs.
type layout struct {
	split     splitter
	firstLine int // of the members
	column    int
	header    string // of that column, if it has one
	width     int    // of the header, in cells
	alone     bool   // no row may have a second column
	notes     []string
}

var (
	// idHeader matches, once folded, what inventories call their IDs: "host",
	// "MAC address", "device_id", "ComputerName" and the like.
	idHeader = regexp.MustCompile(`^((host|fqdn|machine|computer|server|node|instance|pod|member|device|client|mac|ip|ipv4|ipv6)(s|` + idWords + `)?|` + idWords + `)$`)
	// code matches a word such as web-1 or an address, but no plain word or number.
	code = regexp.MustCompile(`\d[^\d\s]|[^\d\s]\d`)
)

const idWords = `ids?|names?|addr|address|addresses|adresse`

func namesID(cell string) bool { return idHeader.MatchString(tables.Fold(cell)) }

func hasDigit(cell string) bool { return strings.ContainsAny(cell, "0123456789") }

// findLayout judges a list by its first rows.
func findLayout(head, column string) (layout, error) {
	var lines []string
	var rows []row
	for i, line := range strings.Split(plainSpaces(head), "\n") {
		if len(rows) == headRows {
			break
		}
		if r := (row{i + 1, splitter{separator: tables.Separator(line)}.cut(line)}); !r.ignored() && !strings.HasPrefix(line, "sep=") {
			lines, rows = append(lines, line), append(rows, r)
		}
	}
	if len(rows) == 0 {
		return layout{}, errEmpty
	}
	number, _ := strconv.Atoi(column)
	byName, isHeader := column != "" && number < 1, namesID
	if byName {
		isHeader = func(cell string) bool { return isFilled(cell) && tables.Fold(cell) == tables.Fold(column) }
	}
	l := layout{split: chooseSplitter(lines, isHeader, byName || number > 1), firstLine: rows[0].line, column: number - 1}
	for i, line := range lines {
		rows[i].cells = l.split.cut(line)
	}
	width := typical(rows, row.filled)
	if width <= 1 && column == "" {
		return l.oneColumn(rows)
	}

	top := rows[slices.IndexFunc(rows, func(r row) bool { return r.filled() >= width })]
	for _, r := range rows {
		found, matches := slices.IndexFunc(r.cells, isHeader), count(r.cells, isHeader)
		// A header may leave one column unnamed, where a title leaves out more.
		title := r.line < top.line && (len(r.cells) < width || r.filled() < width-1 || r.filled() == 1 && r.first() == 0)
		// Further down, a cell such as "server" may be a value.
		member := r.line > top.line && !byName && (width == 1 || slices.ContainsFunc(r.cells, hasDigit))
		switch {
		case matches == 0 || title || member:
		case 1 <= number && number <= len(r.cells):
			return l.under(r, number-1), nil
		case number > 0:
		case matches > 1 && byName:
			return l, setting.Errorf("line %d has %d columns called %q; choose by number, like %s %d", r.line, matches, column, setting.Column, found+1)
		case matches > 1:
			other := found + 1 + slices.IndexFunc(r.cells[found+1:], isHeader)
			return l, setting.Errorf("columns %q and %q could both hold the IDs; choose with %s", r.cell(found), r.cell(other), setting.Column)
		default:
			return l.under(r, found), nil
		}
	}
	switch {
	case column == "":
		return l, setting.Errorf("cannot tell which column holds the IDs (line %d has %s); choose with %s NAME or NUMBER, or add a first line that says id if each line is one ID", top.line, top, setting.Column)
	case number < 1 || number > len(top.cells):
		return l, setting.Errorf("%s %s: no such column; line %d has %s", setting.Column, column, top.line, top)
	}
	return l, nil
}

// chooseSplitter returns the splitter that gives the most lines the same number
// of cells. Single spaces also occur in names such as "Hall display 2", so they
// split only lines that hold a code or are known to have columns.
func chooseSplitter(lines []string, isHeader func(string) bool, hasColumns bool) splitter {
	best, most := splitter{separator: ','}, 0
	try := func(s splitter, cells func(line string) int) {
		width := typical(lines, cells)
		if n := count(lines, func(line string) bool { return cells(line) == width }); width > 1 && n > most {
			best, most = s, n
		}
	}
	for _, separator := range "│\t;|," { // on a tie, the one least likely to be part of a name
		s := splitter{separator: separator}
		try(s, func(line string) int { return len(s.cut(line)) })
	}
	splitsHeader := func(line string) bool {
		cells := best.cut(line)
		return len(cells) > 1 && slices.ContainsFunc(cells, isHeader)
	}
	if most > 0 && slices.ContainsFunc(lines, splitsHeader) {
		return best
	}
	try(aligned(lines), func(line string) int { return len(phrase.FindAllStringIndex(line, -1)) })
	// A line that is a header as a whole, such as "Device name", heads one column.
	hasColumns = hasColumns || 2*count(lines, code.MatchString) >= len(lines)
	// A file such as /etc/hosts has tabs in some rows and spaces in others.
	hasOnlySpaces := func(line string) bool {
		return !strings.Contains(line, "\t") && code.MatchString(line) && strings.Contains(line, " ")
	}
	spaced := best.starts != nil || best.separator == '\t' && slices.ContainsFunc(lines[1:], hasOnlySpaces)
	if hasColumns && (most == 0 && !slices.ContainsFunc(lines, isHeader) || spaced) {
		try(splitter{separator: ' '}, func(line string) int { return len(strings.Fields(line)) })
	}
	return best
}

// typical returns the median size of the later half of the rows, where titles
// have ended.
func typical[T any](rows []T, size func(T) int) int {
	var sizes []int
	for _, r := range rows[len(rows)/2:] {
		sizes = append(sizes, size(r))
	}
	slices.Sort(sizes)
	return sizes[len(sizes)/2]
}

// oneColumn tells a title and a header from members. Text with a space in it is
// a title only above a header, or above members that have none.
func (l layout) oneColumn(rows []row) (layout, error) {
	prose := func(r row) bool { return r.filled() != 1 || strings.Contains(r.cell(r.first()), " ") }
	numbered := func(r row) bool { return hasDigit(r.cell(r.first())) }
	titles := max(slices.IndexFunc(rows, func(r row) bool { return !prose(r) }), 0)
	top := rows[0]
	l.alone = true
	for i, r := range rows {
		switch {
		case !namesID(r.cell(r.first())):
		case count(rows[:i], prose) == i || i == 1 && r.line > top.line+1:
			return l.under(r, r.first()), nil
		case i == 1:
			return l, setting.Errorf("line %d, %s, could be a header or a member; pass %s %[2]s, or add a first line that says id", r.line, r, setting.Column)
		}
	}
	switch {
	case titles > 0 && len(rows) > 2*titles && count(rows, prose) == titles:
		l.notes, top = []string{fmt.Sprintf("took %s for a title; if it is a member, add a first line that says id", top)}, rows[titles]
	case len(rows) > 2 && !numbered(top) && count(rows, numbered) == len(rows)-1:
		l.notes = []string{fmt.Sprintf("took %s for a member; if it is a header, name it as the column", top)}
	}
	l.firstLine, l.column = top.line, max(top.first(), 0)
	return l, nil
}

func (l layout) under(header row, column int) layout {
	l.firstLine, l.column, l.header, l.width = header.line+1, column, header.cell(column), len(header.cells)
	return l
}
