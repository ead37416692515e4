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
	head, text, err := peek(tables.Decode(r))
	if err != nil {
		return Places{}, err
	}
	layouts := make([]layout, len(names))
	for i, name := range names {
		if layouts[i], err = findCoordinate(head, name); err != nil {
			return Places{}, err
		}
	}

	places, first := Places{Columns: make([][]float64, len(names))}, layouts[0]
	var blanks, firstBlank int
	for r, err := range first.split.rows(text, first.firstLine, false) {
		switch {
		case err != nil:
			return Places{}, err
		case r.ignored(), strings.EqualFold(r.cell(first.column), first.header):
		case isTotal(r):
			places.Notes = append(places.Notes, footerNote(r))
		case !slices.ContainsFunc(layouts, func(l layout) bool { return r.cell(l.column) != "" }):
			blanks, firstBlank = blanks+1, cmp.Or(firstBlank, r.line)
		default:
			if err := places.add(r, layouts); err != nil {
				return Places{}, fmt.Errorf("line %d: %w", r.line, err)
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

func findCoordinate(head, name string) (layout, error) {
	headers := []string{name}
	for _, same := range spellings {
		if slices.Contains(same, tables.Fold(name)) {
			headers = append(headers, same...)
		}
	}
	for _, header := range headers {
		if l, err := findLayout(head, header); err == nil && l.header != "" {
			return l, nil
		}
	}
	return layout{}, fmt.Errorf("no single column is called %q; the table needs a header such as latitude,longitude", name)
}

// No coordinate has thousands, so a comma is a decimal one.
var plainNumber = strings.NewReplacer(",", ".", "−", "-", "°", "")

func (p *Places) add(r row, layouts []layout) error {
	if len(p.Columns[0]) == maxMembers {
		return errTooMany
	}
	for i, l := range layouts {
		x, err := strconv.ParseFloat(plainNumber.Replace(r.cell(l.column)), 64)
		if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
			return fmt.Errorf("%s is %.40q; write a decimal number, like 50.1109", l.header, r.cell(l.column))
		}
		p.Columns[i] = append(p.Columns[i], x)
	}
	if width := layouts[0].width; r.cell(width) != "" {
		return fmt.Errorf("it has more cells than the header's %d; quote any cell that holds the separator", width)
	}
	return nil
}
