package input

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// Limits of a member list.
const (
	maxListBytes = 2 << 30
	headBytes    = 1 << 20
	maxMembers   = 20_000_000
	maxIDBytes   = 1024
)

// A List is the members that a file names.
type List struct {
	IDs []string
	// Notes tell what was left out, other than empty rows, comments and what
	// stands above a header.
	Notes []string
}

// Members reads a list of IDs: one a line, or one column of CSV or TSV. The
// column may be given by name or by number, from 1. If it is "", the table
// must have exactly one column that is named like an ID.
func Members(r io.Reader, column string) (List, error) {
	limited := &io.LimitedReader{R: Decode(r), N: maxListBytes + 1}
	text, rest, err := readHead(limited)
	if err != nil {
		return List{}, err
	}
	l, err := findLayout(text, column)
	if err != nil {
		return List{}, err
	}
	list, err := l.read(io.MultiReader(strings.NewReader(text[l.start:]), rest), strings.Count(text[:l.start], "\n"))
	switch {
	case limited.N == 0:
		return List{}, errors.New("larger than 2 GiB, the limit for a list; keep only the column of IDs")
	case err == nil && len(list.IDs) == 0:
		return List{}, errors.New("the list is empty; give one ID a line, or a table with a header")
	}
	return list, err
}

// readHead returns the start of r, in which to look for a header, and the rest.
func readHead(r io.Reader) (text string, rest io.Reader, err error) {
	start, err := io.ReadAll(io.LimitReader(r, headBytes))
	switch text = string(start); {
	case err != nil:
		return "", nil, err
	case strings.ContainsRune(text, 0):
		return "", nil, errors.New("not a text file; save the list as CSV (UTF-8), or with one ID a line")
	case strings.ContainsRune(text, '\n'):
		return text, r, nil
	case len(text) == headBytes && !strings.ContainsRune(text, '\r'):
		return "", nil, errors.New("line 1 is longer than 1 MiB; give one ID a line, or a table with a header")
	}
	// Excel's "CSV (Macintosh)" ends lines with CR alone.
	toLF := func(c rune) rune {
		if c == '\r' {
			return '\n'
		}
		return c
	}
	return strings.ReplaceAll(text, "\r", "\n"), transform.NewReader(r, runes.If(runes.Predicate(unicode.IsControl), runes.Map(toLF), nil)), nil
}

// read takes the IDs from the rows under the header.
func (l layout) read(body io.Reader, linesAbove int) (List, error) {
	var (
		list             = List{Notes: l.notes}
		rows             = newRows(body, l.separator)
		blank, blankLine int
	)
	if l.alone || l.column == 0 {
		rows.Comment = '#' // elsewhere it may be a value, such as #1
	}
	for {
		cells, err := rows.Read()
		if err == io.EOF {
			break
		} else if err != nil {
			return List{}, explainCSV(err, linesAbove)
		}
		line, _ := rows.FieldPos(0)
		line += linesAbove
		id := ""
		if l.column < len(cells) {
			id = strings.TrimSpace(cells[l.column])
		}
		switch {
		case filled(cells) == 0, isRule(id), strings.HasPrefix(cells[0], "# "), l.header != "" && strings.EqualFold(id, l.header):
		case l.header != "" && list.endedBy(cells):
			list.Notes = append(list.Notes, fmt.Sprintf("took line %d, %.40q, for a footer and left it out", line, cells[0]))
		case l.alone && filled(cells) > 1:
			return List{}, fmt.Errorf("line %d has %d columns where earlier lines have one; choose one with --column 1", line, filled(cells))
		case id == "":
			blank, blankLine = blank+1, cmp.Or(blankLine, line)
		default:
			if err := list.add(id); err != nil {
				return List{}, fmt.Errorf("line %d: %w", line, err)
			}
		}
	}
	if blank > 0 {
		list.Notes = append(list.Notes, fmt.Sprintf("rows left out for having no ID: %d, the first on line %d", blank, blankLine))
	}
	return list, nil
}

func explainCSV(err error, linesAbove int) error {
	if broken, ok := errors.AsType[*csv.ParseError](err); ok {
		return fmt.Errorf("line %d: %w; quote the whole cell, and double the quotes inside it", linesAbove+broken.StartLine, broken.Err)
	}
	return err
}

func newRows(r io.Reader, separator rune) *csv.Reader {
	rows := csv.NewReader(r)
	rows.Comma, rows.FieldsPerRecord, rows.ReuseRecord = separator, -1, true
	rows.TrimLeadingSpace = separator != '\t' // or it would swallow empty cells
	return rows
}

// endedBy reports whether a row is a table's footer: a total, or a lone
// sentence under IDs that have no space in them.
func (l *List) endedBy(cells []string) bool {
	if strings.EqualFold(cells[0], "total") || strings.EqualFold(cells[0], "grand total") {
		return true
	}
	return len(l.IDs) > 1 && strings.Count(strings.TrimSpace(cells[0]), " ") > 1 && filled(cells) == 1 &&
		!strings.Contains(l.IDs[0]+l.IDs[len(l.IDs)-1], " ")
}

// isRule reports whether a cell is a drawn line, as PowerShell puts under a
// header and Markdown around a block.
func isRule(cell string) bool { return len(cell) > 1 && strings.Trim(cell, "-=`") == "" }

func filled(cells []string) int {
	n := 0
	for _, cell := range cells {
		if strings.TrimSpace(cell) != "" {
			n++
		}
	}
	return n
}

// add refuses text that is not the ID its owner would compute a phase from.
func (l *List) add(id string) error {
	switch {
	case len(l.IDs) == maxMembers:
		return fmt.Errorf("more than %d members, the limit for a list", maxMembers)
	case len(id) > maxIDBytes:
		return fmt.Errorf("%.40q… is longer than %d bytes, the limit for an ID", id, maxIDBytes)
	case !utf8.ValidString(id):
		return fmt.Errorf("%q is not UTF-8; save the list as CSV (UTF-8)", id)
	case strings.ContainsFunc(id, func(r rune) bool { return (r < ' ' || r > '~') && !unicode.IsGraphic(r) }):
		return fmt.Errorf("%+q holds an invisible character; remove it", id)
	case strings.Contains(id, "  "):
		return errAligned(id)
	case strings.HasPrefix(id, "- ") || strings.Contains(id, " # ") || id[0] == '[' && !strings.Contains(id, "::"):
		return fmt.Errorf("%q looks like a line of YAML, JSON or INI; give the IDs alone, one a line", id)
	case Rounded(id):
		return fmt.Errorf("%q is a long number that a spreadsheet has rounded; format the column as text and export it again", id)
	}
	l.IDs = append(l.IDs, strings.Clone(id)) // or it would keep its whole row in memory
	return nil
}

func errAligned(row string) error {
	return fmt.Errorf("%.60q looks like columns aligned with spaces; keep one, as with awk '{print $1}', or separate them with commas or tabs", row)
}

// Rounded reports whether text is a long number as a spreadsheet shortens it,
// such as 2.46028E+11.
func Rounded(text string) bool {
	if !strings.Contains(text, "E+") {
		return false
	}
	_, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	return err == nil
}
