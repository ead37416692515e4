// Package report draws a command's findings: as text for a terminal, as an SVG
// or PNG picture, and as one self-contained HTML page. A command describes
// them once, as a [Document], and any text in it stays text in every form.
package report

import "strings"

// A Document is a title and the blocks under it, in reading order.
type Document struct {
	Title  string
	Blocks []Block
}

// Add appends blocks to the document.
func (d *Document) Add(blocks ...Block) { d.Blocks = append(d.Blocks, blocks...) }

// A Block is a [Heading], [Text], [Code], [Table], [Bars], [Chart], [Grid] or [Timeline].
type Block interface {
	// text draws the block for a terminal of the given width.
	text(out *strings.Builder, width int)
	// html adds the block to a page.
	html(out *page)
}

type (
	// A Heading starts a section.
	Heading string
	// Text is a paragraph, wrapped to fit.
	Text string
	// Code is lines for the reader to copy, never wrapped.
	Code string
)

// A Table has a header and rows of the same length. Columns of numbers are
// aligned to the right.
type Table struct {
	Header []string
	Rows   [][]string
}

// Bars compares a few values on one scale.
type Bars struct {
	Title string
	Items []Bar
}

// A Bar is one value of [Bars].
type Bar struct {
	Label string
	Value int
}

func (b Bars) highest() int {
	highest := 1
	for _, bar := range b.Items {
		highest = max(highest, bar.Value)
	}
	return highest
}
