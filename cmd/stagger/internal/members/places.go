package members

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/stagger/stagger/cmd/stagger/internal/tables"
)

// Places are where the members of a fleet are.
type Places struct {
	Columns [][]float64 // one for each name that was asked for, all as long
	Notes   []string    // for the user, about rows that were left out
}

// spellings are headers that mean the same.
var spellings = [][]string{{"latitude", "lat"}, {"longitude", "lon", "lng", "long"}}

// ReadPlaces reads the named columns of a table, which must hold numbers.
func ReadPlaces(r io.Reader, names []string) (Places, error) {
	table, err := tables.Open(r, tables.Named(spellingsOf(names[0])...))
	if err != nil {
		return Places{}, err
	}
	columns := make([]int, len(names))
	for i, name := range names {
		columns[i] = table.Column(spellingsOf(name)...)
		if len(table.Header.Find(tables.Named(table.Header.Cell(columns[i])).IsName)) != 1 || columns[i] < 0 {
			return Places{}, fmt.Errorf("no single column is called %q; the table needs a header such as latitude,longitude", name)
		}
	}

	places := Places{Columns: make([][]float64, len(names))}
	var blanks, firstBlank int
	for r, err := range table.Rows() {
		switch {
		case err != nil:
			return Places{}, err
		case r.IsTotal():
			places.Notes = append(places.Notes, footerNote(r))
		case !slices.ContainsFunc(columns, func(column int) bool { return r.Cell(column) != "" }):
			blanks, firstBlank = blanks+1, cmp.Or(firstBlank, r.Number)
		default:
			if err := places.add(r, table.Header, columns); err != nil {
				return Places{}, fmt.Errorf("line %d: %w", r.Number, err)
			}
		}
	}
	if blanks > 0 {
		places.Notes = append(places.Notes, fmt.Sprintf("rows left out for having no place: %d, the first on line %d", blanks, firstBlank))
	}
	if len(places.Columns[0]) == 0 {
		return Places{}, errors.New("the table has a header and no places")
	}
	return places, nil
}

func spellingsOf(name string) []string {
	for _, same := range spellings {
		if slices.Contains(same, tables.Fold(name)) {
			return append([]string{name}, same...)
		}
	}
	return []string{name}
}

// No coordinate has thousands, so a comma is a decimal one.
var plainNumber = strings.NewReplacer(",", ".", "−", "-", "°", "")

func (p *Places) add(r, header tables.Row, columns []int) error {
	if len(p.Columns[0]) == maxMembers {
		return errTooMany
	}
	for i, column := range columns {
		x, err := strconv.ParseFloat(plainNumber.Replace(r.Cell(column)), 64)
		if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
			return fmt.Errorf("%s is %.40q; write a decimal number, like 50.1109", header.Cell(column), r.Cell(column))
		}
		p.Columns[i] = append(p.Columns[i], x)
	}
	if width := len(header.Cells); r.Cell(width) != "" {
		return fmt.Errorf("it has more cells than the header's %d; quote any cell that holds the separator", width)
	}
	return nil
}
