// Package report draws a command's findings: as text for a terminal, as an SVG
// or PNG picture, and as one self-contained HTML page. A command describes
// them once, as a [Document], and any text in it stays text in every form.
package report

import (
	"strings"
	"time"
)

// A Document is a title and the blocks under it, in reading order.
type Document struct {
	Title  string
	Blocks []Block

	Mood    Mood          // of the title, on a page
	Refresh time.Duration // if set, a page that is served fetches itself this often
}

// A Mood says whether a title is good or bad news. The zero value is neither.
type Mood string

// The moods are classes in page.css.
const (
	Good Mood = "good"
	Bad  Mood = "bad"
)

// Add appends blocks to the document.
func (d *Document) Add(blocks ...Block) { d.Blocks = append(d.Blocks, blocks...) }

// A Block is a [Heading], [Text], [Code], [Notice], [Table], [Bars], [Chart], [Grid],
// [Timeline] or [Either].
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
	// Code is lines for the reader to copy. A terminal never wraps them.
	Code string
)

// A Notice is a paragraph that a page sets apart, because the reader must act on it.
type Notice struct {
	Text  string
	Facts []Fact
}

// A Fact is a detail of a [Notice].
type Fact struct{ Name, Value string }

// Either is for what a terminal and a page need in different forms. A page has room
// for every row and is read from the top, while a terminal is left showing the end.
// Pictures follow the terminal.
type Either struct{ Terminal, Page []Block }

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

func (b Bars) longestLabel() (length int) {
	for _, bar := range b.Items {
		length = max(length, len(bar.Label))
	}
	return length
}
