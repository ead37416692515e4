package input

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Limits of a member list.
const (
	maxListBytes = 1 << 30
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
	text, err := readText(r)
	if err != nil {
		return List{}, err
	}
	l, err := findLayout(text, column)
	if err != nil {
		return List{}, err
	}
	list, err := l.read(text)
	if err == nil && len(list.IDs) == 0 {
		err = errors.New("the list is empty; give one ID a line, or a table with a header")
	}
	return list, err
}

// readText returns all of r, with lines ended by \n alone.
func readText(r io.Reader) (string, error) {
	buffered := bufio.NewReader(Decode(r))
	if head, _ := buffered.Peek(buffered.Size()); bytes.IndexByte(head, 0) >= 0 {
		return "", errors.New("not a text file; save the list as CSV (UTF-8), or with one ID a line")
	}
	var text strings.Builder
	if _, err := io.Copy(&text, io.LimitReader(buffered, maxListBytes+1)); err != nil {
		return "", err
	}
	if text.Len() > maxListBytes {
		return "", errors.New("larger than 1 GiB, the limit for a list; keep only the column of IDs")
	}
	return strings.ReplaceAll(strings.ReplaceAll(text.String(), "\r\n", "\n"), "\r", "\n"), nil
}

func (l layout) read(text string) (List, error) {
	var (
		list            = List{Notes: l.notes}
		rows            = newRows(text[l.start:], l.separator)
		blank, blankRow int
	)
	if l.alone || l.column == 0 {
		rows.Comment = '#' // elsewhere it may be a value, such as #1
	}
	linesAbove := strings.Count(text[:l.start], "\n")
	for {
		cells, err := rows.Read()
		if err == io.EOF {
			break
		}
		if broken, ok := errors.AsType[*csv.ParseError](err); ok {
			return List{}, fmt.Errorf("line %d: %w; quote the whole cell, and double the quotes inside it", linesAbove+broken.StartLine, broken.Err)
		}
		line, _ := rows.FieldPos(0)
		line += linesAbove
		id := ""
		if l.column < len(cells) {
			id = strings.TrimSpace(cells[l.column])
		}
		switch {
		case filled(cells) == 0, strings.HasPrefix(cells[0], "# "), l.header != "" && strings.EqualFold(id, l.header):
		case l.header != "" && isTotal(cells[0]):
			list.Notes = append(list.Notes, fmt.Sprintf("left out line %d, which is a total", line))
		case l.alone && filled(cells) > 1:
			return List{}, fmt.Errorf("line %d has %d columns where earlier lines have one; choose one with --column 1", line, filled(cells))
		case id == "":
			if blank++; blank == 1 {
				blankRow = line
			}
		case len(list.IDs) == maxMembers:
			return List{}, fmt.Errorf("more than %d members, the limit for a list", maxMembers)
		default:
			if err := checkID(id); err != nil {
				return List{}, fmt.Errorf("line %d: %w", line, err)
			}
			list.IDs = append(list.IDs, id)
		}
	}
	if blank > 0 {
		list.Notes = append(list.Notes, fmt.Sprintf("rows left out for having no ID: %d, the first on line %d", blank, blankRow))
	}
	return list, nil
}

func newRows(text string, separator rune) *csv.Reader {
	rows := csv.NewReader(strings.NewReader(text))
	rows.Comma, rows.FieldsPerRecord, rows.ReuseRecord = separator, -1, true
	rows.TrimLeadingSpace = separator != '\t' // or it would swallow empty cells
	return rows
}

func isTotal(cell string) bool {
	return strings.EqualFold(cell, "total") || strings.EqualFold(cell, "grand total")
}

func filled(cells []string) int {
	n := 0
	for _, cell := range cells {
		if strings.TrimSpace(cell) != "" {
			n++
		}
	}
	return n
}

// checkID refuses text that is not the ID its owner would compute a phase from.
func checkID(id string) error {
	switch {
	case len(id) > maxIDBytes:
		return fmt.Errorf("%.40q… is longer than %d bytes, the limit for an ID", id, maxIDBytes)
	case !utf8.ValidString(id):
		return fmt.Errorf("%q is not UTF-8; save the list as CSV (UTF-8)", id)
	case strings.ContainsFunc(id, func(r rune) bool { return !unicode.IsGraphic(r) }):
		return fmt.Errorf("%+q holds an invisible character; remove it", id)
	case strings.Contains(id, "  "):
		return fmt.Errorf("%q looks like columns aligned with spaces; keep one, or separate them with commas or tabs", id)
	case roundedBySpreadsheet(id):
		return fmt.Errorf("%q is a long number that a spreadsheet has rounded; format the column as text and export it again", id)
	}
	return nil
}

func roundedBySpreadsheet(id string) bool {
	if !strings.Contains(id, "E+") {
		return false
	}
	_, err := strconv.ParseFloat(strings.Replace(id, ",", ".", 1), 64)
	return err == nil
}
