// Package tables reads tables as people save them: in any encoding, line
// ending and separator, under a title, and between comments and drawn lines.
//
// [Open] is all that most callers need. A caller that must see the first lines
// before it knows that they are a table joins the parts itself: [Lines],
// [Survey] and [Splitter].
package tables

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
)

// A Table is a file whose layout is known, and whose rows are still to be read.
type Table struct {
	Layout
	lines *Lines
}

// Open reads the start of a table. One with no rows has an empty Head.
func Open(r io.Reader, hints Hints) (*Table, error) {
	text := bufio.NewReader(Decode(r))
	start, err := text.Peek(text.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if bytes.IndexByte(start, 0) >= 0 {
		return nil, errors.New("not a text file; save it as CSV (UTF-8)")
	}
	lines := NewLines(text, start)
	head, err := lines.Head()
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(head, func(l Line) bool { return l.TooLong }); i >= 0 {
		return nil, tooLong(head[i])
	}
	return &Table{Survey(head, hints), lines}, nil
}

func tooLong(l Line) error {
	return fmt.Errorf("line %d is longer than %d MiB, the limit for a row", l.Number, MaxLine>>20)
}

// Rows yields the rows under the header, without those that are no data. It
// can be called once, and each row is valid until the next.
func (t *Table) Rows() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		splitter := t.NewSplitter()
		var block Block
		for t.lines.More() {
			var err error
			if block, err = t.lines.Next(block); err != nil {
				yield(Row{}, err)
				return
			}
			for l := range block.Lines() {
				row := splitter.Split(l)
				switch {
				case l.TooLong:
					err = tooLong(l)
				case !t.IsData(row):
					continue
				case row.Misquoted:
					err = fmt.Errorf("line %d has a quote that does not end its cell; quote the whole cell, and double the quotes inside it", l.Number)
				}
				if !yield(row, err) || err != nil {
					return
				}
			}
		}
	}
}
