package logs

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"slices"
)

const (
	// blockSize lets a block stay in the processor's cache while it is parsed.
	blockSize = 128 << 10
	// maxLine is far above the few kilobytes that servers allow a request line.
	maxLine = 1 << 20
	// headLines is how many lines decide a file's format and fields.
	headLines = 1000
)

// A line is one that is not blank. Its text is cut short if it is tooLong.
type line struct {
	text    []byte
	number  int
	tooLong bool
}

// A block is whole lines, or the start of one that is too long.
type block struct {
	text    []byte
	number  int // of the line before its first
	ending  byte
	rows    bool // a line break in a quoted cell does not end a line
	tooLong bool
}

// lines yields the block's lines.
func (b block) lines() iter.Seq[line] {
	return func(yield func(line) bool) {
		for rest, number := b.text, b.number; len(rest) > 0; {
			l := line{text: rest[:b.lineLength(rest)], number: number + 1, tooLong: b.tooLong}
			if rest, number = rest[len(l.text):], l.number; b.rows {
				number += bytes.Count(l.text[:len(l.text)-1], []byte{b.ending})
			}
			for n := len(l.text); n > 0 && (l.text[n-1] == '\n' || l.text[n-1] == '\r'); n-- {
				l.text = l.text[:n-1]
			}
			if !isBlank(l.text) && !yield(l) {
				return
			}
		}
	}
}

// lineLength returns the length of the first line of text, with its ending.
func (b block) lineLength(text []byte) int {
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
func (b block) wholeLines() (length int) {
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

// A blockReader cuts a text into blocks.
type blockReader struct {
	in      io.Reader
	ending  byte
	rows    bool
	number  int     // of the last line in a block so far
	carried []byte  // read, but not yet in a block
	held    []block // that head has seen
	ended   bool
}

// newBlockReader is shown the start of the text.
func newBlockReader(in io.Reader, start []byte) *blockReader {
	r := &blockReader{in: in, ending: '\n', rows: true}
	// Some spreadsheets on the Mac end their lines with a carriage return alone.
	if returns := bytes.Count(start, []byte("\r")); returns > 0 && returns > 2*bytes.Count(start, []byte("\n")) {
		r.ending = '\r'
	}
	return r
}

// head returns the first lines, and leaves them to be read again. They are
// valid until then.
func (r *blockReader) head() (lines []line, err error) {
	for size := 0; len(lines) < headLines && size < maxLine && !r.ended; {
		b, err := r.read(nil)
		if err != nil {
			return nil, err
		}
		before := len(lines)
		for l := range b.lines() {
			if len(lines) < headLines {
				lines = append(lines, l)
			}
		}
		if len(lines) > before {
			r.held, size = append(r.held, b), size+len(b.text)
		}
	}
	return lines, nil
}

// more reports whether next has a block to return.
func (r *blockReader) more() bool { return len(r.held) > 0 || !r.ended }

// next returns the next block, for which it may use the buffer.
func (r *blockReader) next(buffer []byte) (block, error) {
	if len(r.held) == 0 {
		return r.read(buffer)
	}
	b := r.held[0]
	r.held[0], r.held = block{}, r.held[1:]
	b.rows = r.rows
	return b, nil
}

func (r *blockReader) read(buffer []byte) (block, error) {
	b := block{text: append(buffer[:0], r.carried...), number: r.number, ending: r.ending, rows: r.rows}
	r.carried = r.carried[:0]
	for size := blockSize; ; size *= 2 {
		var err error
		if b.text, err = r.fill(b.text, size); err != nil {
			return block{}, err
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
		case size >= maxLine:
			return r.skipLine(b)
		}
	}
}

// fill reads until text has the given size, or the input ends.
func (r *blockReader) fill(text []byte, size int) ([]byte, error) {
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
func (r *blockReader) skipLine(b block) (block, error) {
	start, _, _ := cut(b.text, r.ending)
	kept := block{text: []byte(excerpt(start)), number: b.number, ending: r.ending, tooLong: true}
	r.number++
	for text := b.text; ; {
		if _, rest, found := cut(text, r.ending); found || r.ended {
			r.carried, r.ended = append(r.carried, rest...), r.ended && len(rest) == 0
			return kept, nil
		}
		var err error
		if text, err = r.fill(text[:0], blockSize); err != nil {
			return block{}, err
		}
	}
}

// isBlank also holds for a spreadsheet's empty row, which is all separators.
func isBlank(text []byte) bool {
	for _, c := range text {
		switch c {
		case ' ', '\t', ',', ';', '|', '"':
		default:
			return false
		}
	}
	return true
}
