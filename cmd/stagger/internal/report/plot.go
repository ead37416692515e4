package report

import (
	"errors"
	"image/color"
	"math"
	"time"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const (
	columnWidth vg.Length = 1.2 // more than a pixel, so that no spike fades
	tickSpacing vg.Length = 60
	headroom              = 1.1 // above the highest value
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
	columns := c.columns(max(min(c.steps(), int(width/columnWidth)), 1))
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = nil, gridColor
	p := plot.New()
	p.Title.Text, p.Title.TextStyle.Font, p.Title.Padding = Printable(c.Title), sans(13), 6
	for _, style := range []*text.Style{&p.Legend.TextStyle, &p.X.Tick.Label, &p.Y.Tick.Label, &p.Y.Label.TextStyle} {
		style.Font = sans(10)
	}
	p.Add(grid)
	for _, outline := range c.outlines(columns) {
		area, err := plotter.NewLine(outline)
		if err != nil {
			return err
		}
		area.StepStyle, area.FillColor, area.Color, area.Width = plotter.PostStep, loadColor, loadColor, 0.6
		p.Add(area)
	}
	if c.Floor > 0 {
		floor := plotter.NewFunction(func(float64) float64 { return float64(c.Floor) })
		floor.Color, floor.Width, floor.Dashes, floor.Samples = floorColor, 1.2, []vg.Length{5, 3}, 2
		p.Add(floor)
		p.Legend.Add("floor, "+Count(c.Floor), floor)
		p.Legend.Top, p.Legend.YOffs = true, 18 // level with the title
	}
	bottom, top, whole := c.scale(columns)
	p.X.Min, p.X.Max = c.origin.Seconds(), (c.origin + max(c.span(), time.Second)).Seconds()
	p.Y.Min, p.Y.Max = bottom, headroom*max(top, float64(max(c.Floor, c.Top)))
	p.Y.Label.Text = Printable(c.Unit)
	var times plot.ConstantTicks
	for _, at := range c.roundTimes(int(width / tickSpacing)) {
		times = append(times, plot.Tick{Value: at.Seconds(), Label: c.label(at)})
	}
	p.X.Tick.Marker, p.Y.Tick.Marker = times, valueTicks(p.Y.Min, p.Y.Max, whole)
	p.Draw(canvas)
	return nil
}

// outlines returns the steps of each stretch of columns between gaps.
func (c Chart) outlines(columns []float64) (outlines []plotter.XYs) {
	var outline plotter.XYs
	for i, value := range append(columns, math.NaN()) {
		x := c.origin.Seconds() + max(c.span(), time.Second).Seconds()*float64(i)/float64(len(columns))
		switch {
		case math.IsNaN(value) && outline != nil:
			outlines, outline = append(outlines, append(outline, plotter.XY{X: x, Y: columns[i-1]})), nil
		case !math.IsNaN(value) && (outline == nil || value != columns[i-1]):
			outline = append(outline, plotter.XY{X: x, Y: value})
		}
	}
	return outlines
}

// valueTicks marks round values. Among counts it marks whole numbers only,
// since half a request means nothing.
func valueTicks(bottom, top float64, whole bool) (ticks plot.ConstantTicks) {
	step := math.Pow(10, math.Floor(math.Log10(top/4-bottom/4)))
	if whole {
		step = max(step, 1)
	}
	for _, factor := range []float64{2, 2.5, 2} {
		if top/step-bottom/step > 5 {
			step *= factor
		}
	}
	for n := math.Ceil(bottom / step); n <= top/step && len(ticks) < 10; n++ {
		ticks = append(ticks, plot.Tick{Value: n * step, Label: Number(n * step)})
	}
	return ticks
}

const barRow vg.Length = 20

func (b Bars) height() vg.Length { return 30 + barRow*vg.Length(len(b.Items)) }

func (b Bars) draw(canvas draw.Canvas) error {
	const letter, counts = 7, 50 // the width of a wide letter, and the room after the longest bar
	left, y := canvas.Min.X+letter*vg.Length(b.longestLabel()+1), canvas.Min.Y+barRow*vg.Length(len(b.Items))
	writeTitle(canvas, b.Title)
	for _, bar := range b.Items {
		y -= barRow
		width := (canvas.Max.X - counts - left) * vg.Length(bar.Value) / vg.Length(b.highest())
		writeOn(canvas, 11, text.XRight, left-6, y+2, bar.Label)
		fillBox(canvas, loadColor, left, y, max(width, gridSpace), barRow-6)
		writeOn(canvas, 11, text.XLeft, left+width+5, y+2, Count(bar.Value))
	}
	return nil
}
