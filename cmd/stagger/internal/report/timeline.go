package report

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A Timeline shows when each of several things is busy, as a row of bars.
type Timeline struct {
	Title   string
	Start   time.Time // of the first step; each is a minute
	Rows    []TimelineRow
	Columns []string // labels, spaced evenly from the left edge
	Mark    int      // the step to point out
}

// A TimelineRow is a row of a [Timeline]. All have the same number of steps.
type TimelineRow struct {
	Label string
	Busy  []bool
}

// A run is the busy steps [from, to).
type run struct{ from, to int }

func (r TimelineRow) runs() (runs []run) {
	for i, busy := range r.Busy {
		switch {
		case busy && i > 0 && r.Busy[i-1]:
			runs[len(runs)-1].to++
		case busy:
			runs = append(runs, run{i, i + 1})
		}
	}
	return runs
}

// Shorten cuts the middle out of a text that has more than some characters. Names
// that belong together tend to differ at the end.
func Shorten(text string, length int) string {
	runes := []rune(text)
	if len(runes) <= length {
		return text
	}
	head := length / 4
	return string(runes[:head]) + "…" + string(runes[len(runes)-(length-head-1):])
}

func (t Timeline) text(out *strings.Builder, width int) {
	const cells = 48
	indent, steps := 0, len(t.Rows[0].Busy)
	for _, row := range t.Rows {
		indent = max(indent, min(utf8.RuneCountInString(row.Label), max(width-cells-1, 12)))
	}
	Text(t.Title).text(out, width)
	writeColumnLabels(out, indent, cells, t.Columns)
	for _, row := range t.Rows {
		fmt.Fprintf(out, "%-*s ", indent, Printable(Shorten(row.Label, indent)))
		for cell := range cells {
			switch part := row.Busy[cell*steps/cells : (cell+1)*steps/cells]; {
			case !slices.Contains(part, true):
				out.WriteRune('·')
			case slices.Contains(part, false):
				out.WriteRune('▪')
			default:
				out.WriteRune('■')
			}
		}
		out.WriteByte('\n')
	}
	fmt.Fprintf(out, "%*s ^ peak\n", indent+t.Mark*cells/steps, "")
}

const timelineFoot vg.Length = 14 // the label of the mark

func (t Timeline) height() vg.Length { return gridHead + gridRow*vg.Length(len(t.Rows)) + timelineFoot }

func (t Timeline) draw(canvas draw.Canvas) error {
	const labels, labelLength = 210, 44 // in points, and in characters
	left, top, bottom := canvas.Min.X+labels, canvas.Max.Y-gridHead, canvas.Min.Y+timelineFoot
	step := (canvas.Max.X - left) / vg.Length(len(t.Rows[0].Busy))
	writeTitle(canvas, t.Title)
	for i, label := range t.Columns {
		x := left + (canvas.Max.X-left)*vg.Length(i)/vg.Length(len(t.Columns))
		writeOn(canvas, 10, text.XLeft, x, top+2, label)
		fillBox(canvas, gridColor, x, bottom, gridSpace, top-bottom)
	}
	for i, row := range t.Rows {
		y := top - gridRow*vg.Length(i+1)
		writeOn(canvas, 9, text.XRight, left-5, y, Shorten(row.Label, labelLength))
		for _, r := range row.runs() {
			fillBox(canvas, loadColor, left+step*vg.Length(r.from), y+gridSpace, max(step*vg.Length(r.to-r.from), gridSpace), gridRow-3*gridSpace)
		}
	}
	mark := left + step*vg.Length(t.Mark)
	fillBox(canvas, peakColor, mark, bottom, gridSpace, top-bottom)
	writeOn(canvas, 9, text.XCenter, mark, canvas.Min.Y+1, "peak")
	return nil
}
