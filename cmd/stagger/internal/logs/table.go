package logs

import (
	"bytes"
	"iter"
	"slices"
	"strconv"

	"github.com/stagger/stagger/cmd/stagger/internal/series"
	"github.com/stagger/stagger/cmd/stagger/internal/tables"
)

// tableFormats yields the ways to read a file as CSV or its kin: under its
// header, and as a series with no header at all.
func tableFormats(head []line) iter.Seq[*format] {
	return func(yield func(*format) bool) {
		table := tables.Survey(head, tables.Hints{IsName: isUsualName, HasColumns: true})
		if len(table.Head) == 0 || len(table.Top.Cells) > tables.MaxColumns {
			return
		}
		if table.Header = header(&table); table.Header.Number > 0 && !yield(tableFormat(table, len(table.Header.Cells))) {
			return
		}
		table.Header = tables.Row{}
		middle := table.NewSplitter().Split(head[len(head)/2])
		const mostTexts = 3 // a date, a time and a label
		texts := middle.Find(func(cell string) bool { return !series.IsValue([]byte(cell)) })
		if len(middle.Cells) > 1 && len(texts) <= mostTexts && !slices.ContainsFunc(middle.Cells, isAddress) {
			yield(tableFormat(table, len(middle.Cells)))
		}
	}
}

func isUsualName(cell string) bool { return usual([]string{cell}, timeNames+" "+clientNames) != nil }

// header returns the last row above the times that has a usual name, which a
// row of units has not, and else simply the last. A table has none if it starts
// with its times.
func header(table *tables.Layout) (found tables.Row) {
	if !slices.ContainsFunc(table.Head, holdsTime) {
		if table.Header.Number > 0 {
			return table.Header
		}
		return table.Top
	}
	for i, r := range table.Head {
		switch {
		case table.IsTitle(r):
		case holdsTime(r):
			// A time above the usual names may be in a note, such as that of the export.
			if r.Number > table.Header.Number || i+1 == len(table.Head) || holdsTime(table.Head[i+1]) {
				return found
			}
		case r.Find(isUsualName) != nil || found.Find(isUsualName) == nil:
			found = r
		}
	}
	return found
}

// holdsTime reports whether a row is data. The name of a series may have any
// other shape, such as {instance="10.0.0.1:9100"} or 200.
func holdsTime(r tables.Row) bool {
	var c clock
	return slices.ContainsFunc(r.Cells, func(cell []byte) bool {
		cell = bytes.TrimSpace(cell)
		at, isTime := c.parse(cell)
		start, end, _ := timeOfDay(cell, bytes.IndexByte(cell, ':'))
		return isTime && at.isRecent() || start == 0 && end > 0
	})
}

func tableFormat(table tables.Layout, columns int) *format {
	named := table.Header.Number > 0
	f := &format{name: "a table", named: named, rows: true, onlySeries: !named || table.Separator() == " ", semicolons: table.Separator() == ";"}
	for i := range columns {
		name := table.Header.Cell(i)
		if !named {
			name = "column " + strconv.Itoa(i+1)
		}
		f.fields = append(f.fields, name)
	}
	f.newSplitter = func([]bool) splitter {
		splitter := table.NewSplitter()
		return func(l line, cells [][]byte) lineKind {
			row := splitter.Split(l)
			switch {
			case !table.IsData(row) || l.Text[0] == '#':
				return heading
			case row.Misquoted && len(row.Cells) < len(cells):
				return unreadable
			}
			clear(cells[copy(cells, row.Cells):])
			return entry
		}
	}
	return f
}
