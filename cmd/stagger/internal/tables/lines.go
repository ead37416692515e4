package tables

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"slices"
	"strings"
)

const (
	// blockSize lets a block stay in the processor's cache while it is parsed.
	blockSize = 128 << 10
	// MaxLine is far above the few kilobytes that servers allow a request line.
	MaxLine = 1 << 20
	// headLines is how many lines decide a file's format and fields.
	headLines = 1000
)

// A Line is one that is not blank. Its text is cut short if it is TooLong.
type Line struct {
	Text    []byte
	Number  int
	TooLong bool
}

// A Block is whole lines, or the start of one that is too long.
type Block struct {
	text    []byte
	number  int // of the line before its first
	ending  byte
	rows    bool // a line break in a quoted cell does not end a line
	tooLong bool
}

// Lines yields the block's lines.
func (b Block) Lines() iter.Seq[Line] {
	return func(yield func(Line) bool) {
		for rest, number := b.text, b.number; len(rest) > 0; {
			l := Line{Text: rest[:b.lineLength(rest)], Number: number + 1, TooLong: b.tooLong}
			if rest, number = rest[len(l.Text):], l.Number; b.rows {
				number += bytes.Count(l.Text[:len(l.Text)-1], []byte{b.ending})
			}
			for n := len(l.Text); n > 0 && (l.Text[n-1] == '\n' || l.Text[n-1] == '\r'); n-- {
				l.Text = l.Text[:n-1]
			}
			if !isBlank(l.Text) && !yield(l) {
				return
			}
		}
	}
}

// lineLength returns the length of the first line of text, with its ending.
func (b Block) lineLength(text []byte) int {
	length := bytes.IndexByte(text, b.ending) + 1
	if length == 0 {
		return len(text)
	}
	if b.rows && endsInCell(text[:length]) {
		length += restOfRow(text[length:min(len(text), length+maxCell)], b.ending)
	}
	return length
}

// wholeLines returns how much of the block's text is lines that no later text
// could add to.
func (b Block) wholeLines() (length int) {
	if !b.rows || bytes.IndexByte(b.text, '"') < 0 {
		return bytes.LastIndexByte(b.text, b.ending) + 1
	}
	for {
		rest := b.text[length:]
		end := bytes.IndexByte(rest, b.ending) + 1
		if end == 0 || len(rest) <= end+maxCell && endsInCell(rest[:end]) {
			return length
		}
		length += b.lineLength(rest)
	}
}

// Lines cuts a text into blocks of lines, which can be worked on side by side.
type Lines struct {
	// Rows keeps a line break in a quoted cell from ending a line. It is set at first.
	Rows bool

	in      io.Reader
	ending  byte
	number  int     // of the last line in a block so far
	carried []byte  // read, but not yet in a block
	held    []Block // that Head has seen
	ended   bool
}

// NewLines is shown the start of the text, from which it takes the line ending.
func NewLines(in io.Reader, start []byte) *Lines {
	r := &Lines{in: in, ending: '\n', Rows: true}
	// Some spreadsheets on the Mac end their lines with a carriage return alone.
	if returns := bytes.Count(start, []byte("\r")); returns > 0 && returns > 2*bytes.Count(start, []byte("\n")) {
		r.ending = '\r'
	}
	return r
}

// Head returns the first lines, and leaves them to be read again. They are
// valid until then.
func (r *Lines) Head() (lines []Line, err error) {
	for size := 0; len(lines) < headLines && size < MaxLine && !r.ended; {
		b, err := r.read(nil)
		if err != nil {
			return nil, err
		}
		before := len(lines)
		lines = slices.AppendSeq(lines, b.Lines())
		if len(lines) > before {
			r.held, size = append(r.held, b), size+len(b.text)
		}
	}
	return lines[:min(len(lines), headLines)], nil
}

// More reports whether Next has a block to return.
func (r *Lines) More() bool { return len(r.held) > 0 || !r.ended }

// Count returns how many lines have been read so far.
func (r *Lines) Count() int { return r.number }

// Next returns the next block, in the memory of one that is used up.
func (r *Lines) Next(used Block) (Block, error) {
	if len(r.held) == 0 {
		return r.read(used.text)
	}
	b := r.held[0]
	r.held[0], r.held = Block{}, r.held[1:]
	b.rows = r.Rows
	return b, nil
}

func (r *Lines) read(buffer []byte) (Block, error) {
	b := Block{text: append(buffer[:0], r.carried...), number: r.number, ending: r.ending, rows: r.Rows}
	r.carried = r.carried[:0]
	for size := blockSize; ; size *= 2 {
		var err error
		if b.text, err = r.fill(b.text, size); err != nil {
			return Block{}, err
		}
		length := len(b.text)
		if !r.ended {
			length = b.wholeLines()
		}
		switch {
		case length > 0 || r.ended:
			b.text, r.carried = b.text[:length], append(r.carried, b.text[length:]...)
			r.number += bytes.Count(b.text, []byte{r.ending})
			return b, nil
		case size >= MaxLine:
			return r.skipLine(b)
		}
	}
}

// fill reads until text has the given size, or the input ends.
func (r *Lines) fill(text []byte, size int) ([]byte, error) {
	text = slices.Grow(text, max(size-len(text), 0))
	for len(text) < size && !r.ended {
		n, err := r.in.Read(text[len(text):size])
		if text, r.ended = text[:len(text)+n], errors.Is(err, io.EOF); err != nil && !r.ended {
			return nil, err
		}
	}
	return text, nil
}

// skipLine reads on to the end of the line that fills b.
func (r *Lines) skipLine(b Block) (Block, error) {
	const room = 200 // for a message to quote
	start, _, _ := bytes.Cut(b.text[:room], []byte{r.ending})
	kept := Block{text: bytes.Clone(start), number: b.number, ending: r.ending, tooLong: true}
	r.number++
	for text := b.text; ; {
		if _, rest, found := bytes.Cut(text, []byte{r.ending}); found || r.ended {
			r.carried, r.ended = append(r.carried, rest...), r.ended && len(rest) == 0
			return kept, nil
		}
		var err error
		if text, err = r.fill(text[:0], blockSize); err != nil {
			return Block{}, err
		}
	}
}

// isBlank also holds for a spreadsheet's empty row, which is all separators.
func isBlank(text []byte) bool {
	return !slices.ContainsFunc(text, func(c byte) bool { return strings.IndexByte(separators+` "`, c) < 0 })
}
