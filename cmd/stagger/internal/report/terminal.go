package report

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/guptarohit/asciigraph"
)

const chartRows = 4

// WriteText draws the document for a terminal that is width columns wide.
func (d Document) WriteText(w io.Writer, width int) error {
	var out strings.Builder
	if d.Title != "" {
		Text(d.Title).text(&out, width)
	}
	for _, block := range d.terminalBlocks() {
		if out.Len() > 0 {
			out.WriteByte('\n')
		}
		block.text(&out, width)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func (d Document) terminalBlocks() (blocks []Block) {
	for _, block := range d.Blocks {
		if either, ok := block.(Either); ok {
			blocks = append(blocks, Document{Blocks: either.Terminal}.terminalBlocks()...)
		} else {
			blocks = append(blocks, block)
		}
	}
	return blocks
}

// text has nothing to do, since terminalBlocks has put the blocks in its place.
func (Either) text(*strings.Builder, int) {}

// Printable replaces what a terminal would obey, and not show, with U+FFFD:
// control characters, direction overrides and bytes that are not UTF-8.
func Printable(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return text // this saves a tenth of the time of a large table
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return utf8.RuneError
	}, text)
}

func (h Heading) text(out *strings.Builder, width int) {
	Text(h).text(out, width)
	fmt.Fprintln(out, strings.Repeat("─", min(utf8.RuneCountInString(string(h)), width)))
}

func (t Text) text(out *strings.Builder, width int) {
	column := 0
	for i, word := range strings.Split(Printable(string(t)), " ") {
		length := utf8.RuneCountInString(word)
		if i > 0 && column+1+length > width {
			out.WriteByte('\n')
			column = 0
		} else if i > 0 {
			out.WriteByte(' ')
			column++
		}
		out.WriteString(word)
		column += length
	}
	out.WriteByte('\n')
}

func (n Notice) text(out *strings.Builder, width int) {
	Text(n.Text).text(out, width)
	for _, fact := range n.Facts {
		Text(fact.Name+": "+fact.Value).text(out, width)
	}
}

func (c Code) text(out *strings.Builder, _ int) {
	for line := range strings.Lines(strings.ReplaceAll(string(c), "\t", "    ")) {
		fmt.Fprintln(out, "   ", Printable(strings.TrimSuffix(line, "\n")))
	}
}

func (t Table) text(out *strings.Builder, width int) {
	rows := t.Rows
	if t.Header != nil {
		rows = slices.Concat([][]string{t.Header}, rows)
	}
	numeric := t.numeric()
	widths := make([]int, len(numeric))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], min(utf8.RuneCountInString(cell), width))
		}
	}
	line := 1
	for _, w := range widths {
		line += w + 2
	}
	out.Grow(len(rows) * line) // growing by steps takes half as much memory again for a large fleet
	for _, row := range rows {
		gap := 0 // written only before a cell, so that no line ends in spaces
		for i, cell := range row {
			pad := max(widths[i]-utf8.RuneCountInString(cell), 0)
			if numeric[i] {
				gap, pad = gap+pad, 0
			}
			if cell != "" {
				out.WriteString(strings.Repeat(" ", gap))
				out.WriteString(Printable(cell))
				gap = 0
			}
			gap += pad + 2
		}
		out.WriteByte('\n')
	}
}

// numeric tells for each column whether it holds figures: cells that start
// with a digit or "<", or are "-". The first column names the row, so it never does.
func (t Table) numeric() []bool {
	numeric := make([]bool, len(t.Header))
	if len(t.Rows) > 0 {
		numeric = make([]bool, len(t.Rows[0]))
	}
	for i := 1; i < len(numeric); i++ {
		numeric[i] = t.Header != nil && !slices.ContainsFunc(t.Rows, func(row []string) bool {
			return row[i] != "" && row[i] != "-" && row[i][0] != '<' && (row[i][0] < '0' || row[i][0] > '9')
		})
	}
	return numeric
}

func (b Bars) text(out *strings.Builder, width int) {
	const eighths = "▏▎▍▌▋▊▉█"
	room := max(width-b.longestLabel()-len(Count(b.highest()))-4, 1)
	var table Table
	for _, bar := range b.Items {
		n := max(bar.Value*room*8/b.highest()-1, 0)
		drawn := strings.Repeat("█", n/8) + string([]rune(eighths)[n%8])
		table.Rows = append(table.Rows, []string{bar.Label, drawn + " " + Count(bar.Value)})
	}
	Text(b.Title).text(out, width)
	table.text(out, width)
}

func (c Chart) text(out *strings.Builder, width int) {
	const axisWidth = 15 // the values' labels, and room for the last time label
	Text(c.Title).text(out, width)
	if c.Caption != "" {
		Text(c.Caption).text(out, width)
	}
	columns := c.columns(max(width-axisWidth, 10))
	bottom, top, whole := c.scale(columns)
	rows := float64(chartRows)
	if whole {
		rows = min(rows, top-bottom)
	}
	for i, value := range columns {
		columns[i] = math.Round((value - bottom) / (top - bottom) * rows)
	}
	drawn := asciigraph.Plot(columns,
		asciigraph.Height(int(rows)), asciigraph.LowerBound(0), asciigraph.UpperBound(rows),
		asciigraph.YAxisValueFormatter(func(row float64) string {
			value := bottom + row*(top-bottom)/rows
			if whole && max(top, -bottom) < 1e6 {
				return fmt.Sprintf("%6.0f", value)
			}
			return fmt.Sprintf("%6s", Number(value))
		}),
	)
	fmt.Fprintln(out, drawn)
	c.timeAxis(out, utf8.RuneCountInString(drawn[:max(strings.IndexAny(drawn, "┤┼"), 0)]), len(columns))
}

// timeAxis draws the axis under some columns, with its marks at round times.
// Those of asciigraph stand at even steps, which are seldom round.
func (c Chart) timeAxis(out *strings.Builder, indent, columns int) {
	axis, labels := []rune("└"+strings.Repeat("─", columns-1)), ""
	for _, at := range c.roundTimes(columns / max(len(c.label(c.span()))+3, 9)) {
		column, label := min(int(float64(columns)*float64(at)/float64(max(c.span(), 1))), columns-1), c.label(at)
		if gap := indent + column - len(label)/2 - len(labels); gap > 0 {
			labels += strings.Repeat(" ", gap) + label
			axis[max(column, 1)] = '┬'
		}
	}
	fmt.Fprintf(out, "%*s%s\n%s\n", indent, "", string(axis), labels)
}
