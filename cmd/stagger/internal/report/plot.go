package report

import (
	"errors"
	"image/color"
	"math"
	"slices"
	"time"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const (
	columnWidth vg.Length = 1.2 // more than a pixel, so that no spike fades
	tickSpacing vg.Length = 60
)

var (
	paper      = color.Gray{Y: 0xff}
	gridColor  = color.Gray{Y: 0xe4}
	loadColor  = color.RGBA{R: 0x25, G: 0x63, B: 0xb0, A: 0xff}
	floorColor = color.RGBA{R: 0xe0, G: 0x7b, B: 0x00, A: 0xff}
)

func sans(size vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

func newPlot(title string) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.Title.TextStyle.Font, p.Title.Padding = Printable(title), sans(13), 6
	p.Legend.TextStyle.Font = sans(10)
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font, axis.Tick.Label.Font = sans(10), sans(10)
	}
	return p
}

func (Chart) height() vg.Length { return 140 }

func (c Chart) draw(canvas draw.Canvas) error {
	if c.Top == 0 {
		return c.drawPanel(canvas)
	}
	width, closeUp := canvas.Size().X, c.closeUp()
	c.Floor = 0 // on a shared scale it would hide the load
	return errors.Join(
		c.drawPanel(draw.Crop(canvas, 0, -0.38*width, 0, 0)),
		closeUp.drawPanel(draw.Crop(canvas, 0.65*width, 0, 0, 0)),
	)
}

func (c Chart) drawPanel(canvas draw.Canvas) error {
	width := canvas.Size().X
	from, span := c.origin.Seconds(), max(c.span(), time.Second).Seconds()
	columns := c.columns(max(min(len(c.Values), int(width/columnWidth)), 1))
	outline := make(plotter.XYs, 0, 2*len(columns))
	for i, value := range columns {
		if i == 0 || value != columns[i-1] {
			outline = append(outline, plotter.XY{X: from + span*float64(i)/float64(len(columns)), Y: value})
		}
	}
	area, err := plotter.NewLine(append(outline, plotter.XY{X: from + span, Y: columns[len(columns)-1]}))
	if err != nil {
		return err
	}
	area.StepStyle, area.FillColor, area.Color, area.Width = plotter.PostStep, loadColor, loadColor, 0.6

	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = nil, gridColor
	p := newPlot(c.Title)
	p.Add(grid, area)
	if c.Floor > 0 {
		floor := plotter.NewFunction(func(float64) float64 { return float64(c.Floor) })
		floor.Color, floor.Width, floor.Dashes, floor.Samples = floorColor, 1.2, []vg.Length{5, 3}, 2
		p.Add(floor)
		p.Legend.Add("floor, "+Count(c.Floor), floor)
		p.Legend.Top, p.Legend.YOffs = true, 18 // level with the title
	}
	const headroom = 1.1
	p.Y.Min, p.Y.Max = 0, headroom*max(slices.Max(columns), float64(max(c.Floor, c.Top, 1)))
	p.Y.Label.Text = c.Unit
	p.X.Tick.Marker, p.Y.Tick.Marker = c.timeTicks(int(width/tickSpacing)), plot.TickerFunc(countTicks)
	p.Draw(canvas)
	return nil
}

// timeTicks marks about n round times: of the clock if the chart has a start.
func (c Chart) timeTicks(n int) plot.ConstantTicks {
	step := roundStep(c.span() / time.Duration(n))
	at := (c.origin + step - 1).Truncate(step)
	if !c.Start.IsZero() {
		_, zone := c.Start.Zone()
		local := c.Start.Add(time.Duration(zone) * time.Second)
		at = local.Add(c.origin + step - 1).Truncate(step).Sub(local)
	}
	var ticks []plot.Tick
	for ; at <= c.origin+c.span(); at += step {
		ticks = append(ticks, plot.Tick{Value: at.Seconds(), Label: c.label(at)})
	}
	return ticks
}

// countTicks marks whole numbers only, since half a request means nothing.
func countTicks(_, top float64) []plot.Tick {
	step := max(math.Pow(10, math.Floor(math.Log10(top/4))), 1)
	for _, factor := range []float64{2, 2.5, 2} {
		if top/step > 5 {
			step *= factor
		}
	}
	var ticks []plot.Tick
	for value := 0.0; value <= top; value += step {
		ticks = append(ticks, plot.Tick{Value: value, Label: Count(int(value))})
	}
	return ticks
}

func (b Bars) height() vg.Length { return 30 + 20*vg.Length(len(b.Items)) }

func (b Bars) draw(canvas draw.Canvas) error {
	var (
		names  []string
		values plotter.Values
		ends   plotter.XYLabels
	)
	for _, bar := range slices.Backward(b.Items) { // the axis runs upwards
		ends.XYs = append(ends.XYs, plotter.XY{X: float64(bar.Value), Y: float64(len(names))})
		ends.Labels = append(ends.Labels, Count(bar.Value))
		names, values = append(names, Printable(bar.Label)), append(values, float64(bar.Value))
	}
	bars, err := plotter.NewBarChart(values, 14)
	if err != nil {
		return err
	}
	bars.Horizontal, bars.Color, bars.LineStyle.Color = true, loadColor, loadColor
	labels, err := plotter.NewLabels(ends)
	if err != nil {
		return err
	}
	labels.Offset = vg.Point{X: 5, Y: 1.5}
	for i := range labels.TextStyle {
		labels.TextStyle[i].Font, labels.TextStyle[i].YAlign = sans(11), draw.YCenter
	}

	p := newPlot(b.Title)
	p.Add(bars, labels)
	p.NominalY(names...)
	p.HideX()
	p.Y.Tick.Label.Font = sans(11)
	p.X.Min, p.X.Max, p.Y.Padding = 0, float64(b.highest()), 6
	p.Draw(canvas)
	return nil
}
