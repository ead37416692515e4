package logs

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"

	"github.com/stagger/stagger/cmd/stagger/internal/tables"
)

// maxLine is far above the few kilobytes that servers allow a request line.
const maxLine = 1 << 20

// A line is one that is not blank. Its text is cut short if it is tooLong.
// A line break in a quoted cell does not end it.
type line struct {
	text    []byte
	number  int
	tooLong bool
}

// A lineReader yields the lines of a plain or gzipped text in constant memory.
type lineReader struct {
	in     *bufio.Reader
	ending byte
	number int
	err    error // what ended the input; io.EOF if nothing went wrong
}

func newLineReader(r io.Reader) (*lineReader, error) {
	buffered := bufio.NewReaderSize(r, 64<<10)
	r = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, err
		}
		r = unzipped
	}
	lines := &lineReader{in: bufio.NewReaderSize(tables.Decode(r), maxLine), ending: '\n'}
	// Some spreadsheets on the Mac end their lines with a carriage return alone.
	start, err := lines.in.Peek(64 << 10)
	if bytes.IndexByte(start, '\n') < 0 && bytes.IndexByte(start, '\r') >= 0 {
		lines.ending = '\r'
	}
	return lines, failure(err)
}

// next returns the next line, which is valid until the call after.
func (r *lineReader) next() (line, bool) {
	for r.err == nil {
		text, err := r.in.ReadSlice(r.ending)
		r.number++
		if errors.Is(err, bufio.ErrBufferFull) {
			return r.skipRest(text), true
		}
		number := r.number
		if r.err = err; err == nil && endsInCell(text) {
			text = r.finishRow(text)
		}
		for len(text) > 0 && (text[len(text)-1] == '\n' || text[len(text)-1] == '\r') {
			text = text[:len(text)-1]
		}
		if !isBlank(text) {
			return line{text: text, number: number}, true
		}
	}
	return line{}, false
}

func (r *lineReader) skipRest(start []byte) line {
	kept := line{text: []byte(excerpt(start)), number: r.number, tooLong: true}
	for r.err = bufio.ErrBufferFull; errors.Is(r.err, bufio.ErrBufferFull); {
		_, r.err = r.in.ReadSlice(r.ending)
	}
	return kept
}

// head returns copies of the first lines, enough to tell the format by.
func (r *lineReader) head() []line {
	var lines []line
	for size := 0; len(lines) < 200 && size < maxLine; {
		l, ok := r.next()
		if !ok {
			break
		}
		l.text = bytes.Clone(l.text)
		lines, size = append(lines, l), size+len(l.text)
	}
	return lines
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

// failure returns what went wrong in reading, if anything did.
func failure(err error) error {
	switch {
	case errors.Is(err, io.EOF):
		return nil
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the compressed data is cut short; to analyze what is there, pipe it in through zcat")
	}
	return err
}
