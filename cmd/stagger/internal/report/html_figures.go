package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/stagger/stagger/internal/units"
)

// On a page, a figure's shapes are an SVG that stretches to any width, and its
// labels are ordinary text around that. A whole picture, scaled down to a phone,
// would have labels too small to read.

// pageColumns keeps the bursts of each minute of a day apart, with a column between them.
const pageColumns = 2 * 24 * 60

// A point is a place in a figure whose time and height the reader can ask for.
type point struct {
	X     float64 `json:"x"` // in percent, from the left
	Y     float64 `json:"y"` // in percent, from the top
	Value float64 `json:"v"`
	Text  string  `json:"t"`
	Burst bool    `json:"b,omitempty"` // the arrows stop here
}

func percentOf[N int | float64 | time.Duration](part, whole N) float64 {
	return math.Round(float64(part)/float64(whole)*1e4) / 100
}

func (p *page) openFigure(class, title, caption string) {
	p.printf(`<figure class="%s"><figcaption><b>%s</b> %s</figcaption>`, class, escape(title), escape(caption))
}

// plot writes the area of a figure, and under it the readout of one point, which
// page.js moves. It begins at the highest. The labels are markup.
func (p *page) plot(title, shapes, labels string, points []point) {
	p.printf(`<div class="frame"><div class="plot" role="img" aria-label="%s">%s%s</div></div>`, escape(title), shapes, labels)
	if len(points) == 0 {
		return
	}
	peak := slices.MaxFunc(points, func(a, b point) int { return cmp.Compare(a.Value, b.Value) })
	// All numbers are finite. Marshal escapes "<", so no text can end the element.
	data, _ := json.Marshal(points)
	p.printf(`<div class="readout"><output>%s</output><button aria-label="Previous burst">‹</button><button aria-label="Next burst">›</button></div>`+
		`<script type="application/json">%s</script>`, escape(peak.Text), data)
}

func stretched(width, height int, shapes string) string {
	return fmt.Sprintf(`<svg viewBox="0 0 %d %d" preserveAspectRatio="none">%s</svg>`, width, height, shapes)
}

func xLabel(class string, percent float64, text string) string {
	return fmt.Sprintf(`<span class="x %s" style="--at:%g%%"><span>%s</span></span>`, class, percent, escape(text))
}

func yLabel(class string, percent float64, text string) string {
	return fmt.Sprintf(`<span class="y %s" style="--at:%g%%"><span>%s</span></span>`, class, percent, escape(text))
}

func evenLabels(texts []string) (labels string) {
	for i, text := range texts {
		labels += xLabel("", percentOf(i, len(texts)), text)
	}
	return labels
}

func (b Bars) html(out *page) {
	out.openFigure("bars", b.Title, "")
	for _, bar := range b.Items {
		shape := stretched(b.highest(), 1, fmt.Sprintf(`<path class="load" d="M0 0H%dV1H0z"/>`, bar.Value))
		out.printf(`<span>%s</span>%s<span class="number">%s</span>`, escape(bar.Label), shape, Count(bar.Value))
	}
	out.WriteString("</figure>\n")
}

func (c Chart) html(out *page) {
	if c.Top == 0 {
		c.panel(out)
		return
	}
	closeUp := c.closeUp()
	closeUp.Title, closeUp.Caption, closeUp.Unit = "", "Close-up of the peak, on a scale of its own.", c.Unit
	c.Floor = 0 // on a shared scale it would hide the load
	out.WriteString(`<div class="pair">`)
	c.panel(out)
	closeUp.panel(out)
	out.WriteString("</div>\n")
}

func (c Chart) panel(out *page) {
	columns := c.columns(max(min(c.steps(), pageColumns), 1))
	bottom, top, whole := c.scale(columns)
	top = headroom * max(top, float64(max(c.Floor, c.Top)))
	y := func(value float64) float64 { return percentOf(top/2-value/2, top/2-bottom/2) } // halves cannot overflow

	var area strings.Builder
	fmt.Fprintf(&area, "M0 %g", y(0))
	for i, value := range columns {
		switch {
		case math.IsNaN(value):
			fmt.Fprintf(&area, "H%dV%gM%d %[2]g", i, y(0), i+1)
		case i == 0 || value != columns[i-1]:
			fmt.Fprintf(&area, "H%dV%g", i, y(value))
		}
	}
	fmt.Fprintf(&area, "H%dV%g", len(columns), y(0))

	labels := []string{c.timeLabels()}
	for _, tick := range valueTicks(bottom, top, whole) {
		labels = append(labels, yLabel("rule", y(tick.Value), tick.Label))
	}
	if c.Floor > 0 {
		labels = append(labels, yLabel("floor", y(float64(c.Floor)), "floor, "+Count(c.Floor)))
	}
	out.openFigure("chart", c.Title, c.Caption)
	shapes := stretched(len(columns), 100, `<path class="load" d="`+area.String()+`"/>`)
	out.plot(cmp.Or(c.Title, c.Caption), shapes, strings.Join(labels, ""), c.points(columns, y))
	out.WriteString("</figure>\n")
}

// timeLabels returns a few labels for a narrow chart and more for a wide one.
// The style shows one of the sets.
func (c Chart) timeLabels() (labels string) {
	const narrow = 36 // characters
	fit := narrow / (max(len(c.label(c.origin+c.span())), len("00:00")) + 1)
	for i, class := range []string{"few", "many"} {
		for _, at := range c.roundTimes(fit * (i + 1)) {
			labels += xLabel(class, percentOf(at-c.origin, max(c.span(), 1)), c.label(at))
		}
	}
	return labels
}

// points returns the busiest step of each column. It leaves out a column that
// equals both its neighbours, which keeps the page of a level series small.
func (c Chart) points(columns []float64, y func(float64) float64) (points []point) {
	known := slices.DeleteFunc(slices.Clone(columns), func(v float64) bool { return math.IsNaN(y(v)) || math.IsInf(v, 0) })
	if c.steps() == 0 || len(known) == 0 {
		return nil
	}
	// A burst tops its neighbours, and is a tenth of the way from the usual load to
	// the peak. Less than that would stop the arrows at every ripple of noise.
	slices.Sort(known)
	least := 0.9*known[len(known)/2] + 0.1*known[len(known)-1]
	padded := slices.Concat([]float64{math.NaN()}, columns, []float64{math.NaN()})
	for i, value := range columns {
		before, after := padded[i], padded[i+2]
		if math.IsNaN(y(value)) || math.IsInf(value, 0) || before == value && value == after {
			continue
		}
		step := c.busiest(i*c.steps()/len(columns), (i+1)*c.steps()/len(columns))
		topped := before >= value || after > value // false beside a gap, which is NaN
		points = append(points, point{
			X: percentOf(2*i+1, 2*len(columns)), Y: y(value), Value: value, Burst: !topped && value >= least,
			Text: Printable(strings.TrimSpace(c.moment(step) + ": " + Number(value) + " " + c.Unit)),
		})
	}
	return points
}

// moment names the time of a step in full.
func (c Chart) moment(step int) string {
	const layout = time.DateTime + ".999"
	at := c.origin + time.Duration(step)*cmp.Or(c.Step, time.Second)
	switch elapsed := units.FormatDuration(at.Round(time.Millisecond)); {
	case c.Cycle:
		return elapsed + " into the cycle"
	case c.Start.IsZero():
		return "After " + elapsed
	case c.At != nil:
		return c.At[step].In(c.Start.Location()).Format(layout)
	}
	return c.Start.Add(at).Format(layout)
}

func (g Grid) html(out *page) {
	shades, columns := g.shades(), len(g.Rows[0].Values)
	cells, labels := map[shade]*strings.Builder{}, evenLabels(g.Columns)
	for _, s := range shades {
		cells[s] = new(strings.Builder)
	}
	var points []point
	before := 0
	for r, row := range g.Rows {
		y := percentOf(2*r+1, 2*len(g.Rows))
		labels += yLabel("", y, row.Label)
		for c, count := range row.Values {
			fmt.Fprintf(cells[shadeOf(shades, count)], "M%d %dh.85v.9h-.85z", c, r)
			if count > 0 && g.Cell != nil {
				text := Printable(g.Cell(r, c) + ": " + Counted(count, g.Noun))
				points = append(points, point{X: percentOf(2*c+1, 2*columns), Y: y, Value: float64(count), Text: text, Burst: count > before})
			}
			before = count
		}
	}
	var shapes, legend string
	for _, s := range shades {
		shapes += fmt.Sprintf(`<path fill="%s" d="%s"/>`, s.css(), cells[s])
		legend += fmt.Sprintf(`<span><i style="background:%s"></i>%s</span>`, s.css(), s)
	}
	out.openFigure("grid", g.Title, "")
	out.printf(`<div class="legend">%s</div><div style="--rows:%d">`, legend, len(g.Rows))
	out.plot(g.Title, stretched(columns, len(g.Rows), shapes), labels, points)
	out.WriteString("</div></figure>\n")
}

// css returns the shade's colour in page.css, where it depends on the colour scheme.
func (s shade) css() string {
	return fmt.Sprintf("var(--shade-%d)", slices.Index([]rune("·▁▂▃▄▅▆▇█"), s.mark))
}

// html puts each name above its bar, where it has room to be whole, with its times.
func (t Timeline) html(out *page) {
	const listed = 4 // runs; more would bury the name
	clock := func(step int) string { return t.Start.Add(time.Duration(step) * time.Minute).Format("15:04") }
	out.openFigure("timeline", t.Title, "The red line is the peak, at "+clock(t.Mark)+".")
	for _, row := range t.Rows {
		var times []string
		var bars strings.Builder
		for _, r := range row.runs() {
			times = append(times, clock(r.from)+"–"+clock(r.to))
			fmt.Fprintf(&bars, "M%d 0H%dV1H%[1]dz", r.from, r.to)
		}
		if len(times) > listed {
			times = []string{Counted(len(times), "run") + " from " + times[0] + " to " + times[len(times)-1]}
		}
		shapes := fmt.Sprintf(`<path class="load" d="%s"/><path class="peak" d="M%d 0v1"/>`, &bars, t.Mark)
		out.printf(`<div>%s <small>%s</small></div>%s`, escape(row.Label), strings.Join(times, ", "), stretched(len(row.Busy), 1, shapes))
	}
	out.printf(`<div class="axis">%s</div></figure>`+"\n", evenLabels(t.Columns))
}
