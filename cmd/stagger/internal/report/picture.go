package report

import (
	"errors"
	"io"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"
)

const (
	pictureWidth vg.Length = 720
	margin       vg.Length = 12
	pngDPI                 = 144
)

// A figure is a block that pictures show.
type figure interface {
	draw(draw.Canvas) error
	height() vg.Length
}

var _ = []figure{Bars{}, Chart{}, Grid{}, Timeline{}}

// WriteSVG draws the document's bars and charts, one under another.
func (d Document) WriteSVG(w io.Writer) error {
	figures := d.figures()
	canvas := vgsvg.New(pictureWidth, heightOf(figures))
	if err := drawFigures(canvas, figures); err != nil {
		return err
	}
	var svg strings.Builder
	_, _ = canvas.WriteTo(&svg) // a Builder cannot fail
	// Arial has the same widths, and stands in where the viewer lacks the font.
	_, err := io.WriteString(w, strings.ReplaceAll(svg.String(), "font-family:Liberation Sans", "font-family:Liberation Sans,Arial,sans-serif"))
	return err
}

// WritePNG draws the same picture as WriteSVG.
func (d Document) WritePNG(w io.Writer) error {
	figures := d.figures()
	canvas := vgimg.NewWith(vgimg.UseWH(pictureWidth, heightOf(figures)), vgimg.UseDPI(pngDPI))
	if err := drawFigures(canvas, figures); err != nil {
		return err
	}
	_, err := vgimg.PngCanvas{Canvas: canvas}.WriteTo(w)
	return err
}

func (d Document) figures() []figure {
	var figures []figure
	for _, block := range d.terminalBlocks() {
		if f, ok := block.(figure); ok {
			figures = append(figures, f)
		}
	}
	return figures
}

func heightOf(figures []figure) vg.Length {
	height := margin
	for _, f := range figures {
		height += f.height() + margin
	}
	return height
}

func drawFigures(canvas vg.CanvasSizer, figures []figure) error {
	if len(figures) == 0 {
		return errors.New("there is nothing to draw")
	}
	page := draw.New(canvas)
	page.SetColor(paper)
	page.Fill(page.Path())
	for _, f := range figures {
		page.Max.Y -= margin
		page.Min.Y = page.Max.Y - f.height()
		if err := f.draw(draw.Crop(page, margin, -2*margin, 0, 0)); err != nil {
			return err
		}
		page.Max.Y = page.Min.Y
	}
	return nil
}
