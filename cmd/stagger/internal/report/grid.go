package report

import (
	"fmt"
	"image/color"
	"slices"
	"strings"
	"unicode/utf8"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A Grid shows counts as shaded cells, such as a day with a row for each hour.
// What happens at the same minute of every hour then stands in one column.
type Grid struct {
	Title   string
	Rows    []GridRow
	Columns []string // labels, spaced evenly from the left edge
	Top     int      // the peak, which has a colour of its own
	Noun    string   // what it counts, in the singular
	// Cell names the time of a cell, for a reader who points at it on a page.
	Cell func(row, column int) string
}

// A GridRow is a row of a [Grid]. All have the same number of values.
type GridRow struct {
	Label  string
	Values []int
}

// A shade stands for the counts from low to high.
type shade struct {
	low, high int
	mark      rune
	color     color.Color
}

func (s shade) String() string {
	if s.low == s.high {
		return Count(s.low)
	}
	return Count(s.low) + "–" + Count(s.high)
}

// shades gives 0 and Top a shade each, and divides the counts between them evenly
// over the rest. So up to a Top of 8, each count has its own.
func (g Grid) shades() []shade {
	marks := []rune("▁▂▃▄▅▆▇")
	blues := []color.RGBA{
		{0xd4, 0xe4, 0xf5, 0xff}, {0xb0, 0xce, 0xec, 0xff}, {0x86, 0xb2, 0xe0, 0xff}, {0x5a, 0x93, 0xd0, 0xff},
		{0x35, 0x73, 0xba, 0xff}, {0x1d, 0x53, 0x98, 0xff}, {0x0b, 0x2d, 0x60, 0xff},
	}
	shades := []shade{{mark: '·', color: color.Gray{Y: 0xf3}}}
	for i, mark := range marks {
		if low, high := shades[len(shades)-1].high+1, (g.Top-1)*(i+1)/len(marks); low <= high {
			shades = append(shades, shade{low, high, mark, blues[i]})
		}
	}
	return append(shades, shade{max(g.Top, 1), max(g.Top, 1), '█', peakColor})
}

var peakColor = color.RGBA{R: 0xc2, G: 0x3b, B: 0x22, A: 0xff}

func shadeOf(shades []shade, count int) shade {
	if i := slices.IndexFunc(shades, func(s shade) bool { return count <= s.high }); i >= 0 {
		return shades[i]
	}
	return shades[len(shades)-1]
}

func (g Grid) text(out *strings.Builder, width int) {
	shades, indent := g.shades(), 0
	for _, row := range g.Rows {
		indent = max(indent, utf8.RuneCountInString(row.Label))
	}
	Text(g.Title).text(out, width)
	writeColumnLabels(out, indent, len(g.Rows[0].Values), g.Columns)
	for _, row := range g.Rows {
		fmt.Fprintf(out, "%-*s ", indent, Printable(row.Label))
		for _, count := range row.Values {
			out.WriteRune(shadeOf(shades, count).mark)
		}
		out.WriteByte('\n')
	}
	var legend strings.Builder
	for _, s := range shades {
		fmt.Fprintf(&legend, "%c %s  ", s.mark, s)
	}
	fmt.Fprintf(out, "%*s %s\n", indent, "", strings.TrimRight(legend.String(), " "))
}

// writeColumnLabels spaces labels evenly over a row of cells.
func writeColumnLabels(out *strings.Builder, indent, cells int, labels []string) {
	var line strings.Builder
	for _, label := range labels {
		fmt.Fprintf(&line, "%-*s", cells/len(labels), Printable(label))
	}
	fmt.Fprintf(out, "%*s %s\n", indent, "", strings.TrimRight(line.String(), " "))
}

// The parts of a drawn grid.
const (
	gridHead  vg.Length = 36 // the title and the columns' labels
	gridFoot  vg.Length = 22 // the legend
	gridLeft  vg.Length = 40 // the rows' labels
	gridRow   vg.Length = 11
	gridSpace vg.Length = 1 // between cells
)

func (g Grid) height() vg.Length { return gridHead + gridRow*vg.Length(len(g.Rows)) + gridFoot }

func (g Grid) draw(canvas draw.Canvas) error {
	fill := func(s shade, x, y, width vg.Length) {
		fillBox(canvas, s.color, x, y, width-gridSpace, gridRow-gridSpace)
	}
	shades, left, y := g.shades(), canvas.Min.X+gridLeft, canvas.Max.Y-gridHead
	width := canvas.Max.X - left
	writeTitle(canvas, g.Title)
	for i, label := range g.Columns {
		writeOn(canvas, 10, text.XLeft, left+width*vg.Length(i)/vg.Length(len(g.Columns)), y+2, label)
	}
	for _, row := range g.Rows {
		y -= gridRow
		writeOn(canvas, 9, text.XRight, left-5, y, row.Label)
		cell := width / vg.Length(len(row.Values))
		for i, count := range row.Values {
			fill(shadeOf(shades, count), left+cell*vg.Length(i), y, cell)
		}
	}
	const legendItem vg.Length = 72
	for i, s := range shades {
		x := left + legendItem*vg.Length(i)
		fill(s, x, canvas.Min.Y+2, gridRow)
		writeOn(canvas, 9, text.XLeft, x+gridRow+2, canvas.Min.Y+1, s.String())
	}
	return nil
}

func writeTitle(canvas draw.Canvas, title string) {
	writeOn(canvas, 13, text.XCenter, canvas.Center().X, canvas.Max.Y-16, title)
}

func writeOn(canvas draw.Canvas, size vg.Length, align text.XAlignment, x, y vg.Length, words string) {
	style := text.Style{Color: color.Black, Font: sans(size), XAlign: align, Handler: plot.DefaultTextHandler}
	canvas.FillText(style, vg.Point{X: x, Y: y}, Printable(words))
}

func fillBox(canvas draw.Canvas, c color.Color, x, y, width, height vg.Length) {
	canvas.SetColor(c)
	canvas.Fill(vg.Rectangle{Min: vg.Point{X: x, Y: y}, Max: vg.Point{X: x + width, Y: y + height}}.Path())
}
