package cache

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"
)

const (
	// streamAfter is how long a body of unknown length may take before the
	// leader gets it as a stream, and followersLeaveAfter how much longer
	// before the others call for their own.
	streamAfter         = 2 * time.Second
	followersLeaveAfter = 5 * time.Second

	firstBuffer = 4 << 10
)

// Why a download stops before the end of a body that is in order.
var (
	errTooLarge = errors.New("the body is too large to store")
	errNoRoom   = errors.New("there is no room for the body")
	errGivenUp  = errors.New("the body is no longer wanted")
)

// A download reads a body into memory in the background, as far as there is
// room. It is also a Reader of the whole body, for one caller: that gets what is
// in memory, and then the rest from the source.
type download struct {
	source  io.Reader
	room    *reservation
	stopped chan struct{}

	mu       sync.Mutex
	progress sync.Cond
	data     []byte
	err      error // why it has stopped: io.EOF if the body is whole
	unwanted bool
	offset   int // of the Reader, in data
}

func startDownload(resp *http.Response, most int64, room *reservation) *download {
	d := &download{source: resp.Body, room: room, stopped: make(chan struct{})}
	d.progress.L = &d.mu
	go func() {
		err := d.run(resp.ContentLength, most)
		d.mu.Lock()
		defer d.mu.Unlock()
		d.err = err
		d.progress.Broadcast()
		close(d.stopped)
	}()
	return d
}

func (d *download) run(length, most int64) error {
	if length > most {
		return errTooLarge
	}
	// A buffer has a byte to spare, for the read that finds the end.
	size := length + 1
	if length < 0 {
		size = firstBuffer
	}
	for data := []byte(nil); ; {
		if len(data) == cap(data) {
			if size = min(size, most+1); !d.room.grow(size) {
				return errNoRoom
			}
			data, size = append(make([]byte, 0, size), data...), 2*size
		}
		n, err := d.source.Read(data[len(data):cap(data)])
		data = data[:len(data)+n]
		switch unwanted := d.publish(data); {
		case int64(len(data)) > most && (err == nil || err == io.EOF):
			return errTooLarge
		case err != nil:
			return err
		case unwanted:
			return errGivenUp
		}
	}
}

func (d *download) publish(data []byte) (unwanted bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.data = data
	d.progress.Broadcast()
	return d.unwanted
}

// wait reports whether the download stops within a given time.
func (d *download) wait(patience time.Duration) bool {
	select {
	case <-d.stopped:
		return true
	case <-time.After(patience):
		return false
	}
}

func (d *download) soFar() []byte {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.data
}

// giveUp leaves the rest of the body to the Reader.
func (d *download) giveUp() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.unwanted = true
}

// result waits for the download to stop, and returns the whole body.
func (d *download) result() ([]byte, error) {
	<-d.stopped
	if d.err != io.EOF { //nolint:errorlint // a Reader returns it bare
		return nil, d.err
	}
	if cap(d.data)-len(d.data) > len(d.data)/8 {
		return bytes.Clone(d.data), nil // or the copy would keep the slack
	}
	return d.data, nil
}

func (d *download) Read(p []byte) (int, error) {
	if n, err := d.readMemory(p); n > 0 || err != nil {
		return n, err
	}
	return d.source.Read(p)
}

// readMemory returns nothing if the rest is to be read from the source.
func (d *download) readMemory(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for d.offset == len(d.data) && d.err == nil {
		d.progress.Wait()
	}
	if d.offset < len(d.data) {
		n := copy(p, d.data[d.offset:])
		d.offset += n
		return n, nil
	}
	if !errors.Is(d.err, errTooLarge) && !errors.Is(d.err, errNoRoom) && !errors.Is(d.err, errGivenUp) {
		return 0, d.err
	}
	d.data, d.offset = nil, 0
	d.room.release()
	return 0, nil
}
