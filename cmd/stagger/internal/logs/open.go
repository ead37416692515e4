package logs

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/mholt/archives"

	"github.com/stagger/stagger/cmd/stagger/internal/tables"
)

// Logs shrink to between a fifth and a fiftieth. A file that has grown past
// both of these limits is refused at once, and not after minutes of work.
const (
	maxExpansion  = 250
	freeExpansion = 128 << 20
)

// startSize is how much of a text shows whether it is made of lines.
const startSize = 64 << 10

// open returns the UTF-8 text of a file, which may be compressed.
func open(in io.Reader) (*bufio.Reader, io.Closer, error) {
	packed := &counter{Reader: in}
	format, stream, err := archives.Identify(context.Background(), "", packed)
	// With any other error the stream is as it was, and the format nil.
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, nil, err
	}
	text := io.NopCloser(stream)
	switch format := format.(type) {
	case archives.Brotli, archives.Zlib: // they have no signature, so text can pass for them
	case archives.Extractor:
		return nil, nil, errors.New("this is an archive or a workbook; unpack it, or save it as CSV (UTF-8)")
	case archives.Decompressor:
		if text, err = format.OpenReader(stream); err != nil {
			return nil, nil, err
		}
	}
	return bufio.NewReaderSize(tables.Decode(&expansion{counter{Reader: text}, packed}), startSize), text, nil
}

// A counter counts the bytes read through it, perhaps by a decompressor's own
// goroutine.
type counter struct {
	io.Reader
	bytes atomic.Int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.bytes.Add(int64(n))
	return n, err
}

// An expansion fails once its text is implausibly larger than what was packed.
type expansion struct {
	text   counter
	packed *counter
}

func (e *expansion) Read(p []byte) (int, error) {
	if e.text.bytes.Load() > max(freeExpansion, maxExpansion*e.packed.bytes.Load()) {
		return 0, fmt.Errorf("this expands to over %d times its size, the limit for a compressed file; if it is a real log, unpack it first", maxExpansion)
	}
	return e.text.Read(p)
}
