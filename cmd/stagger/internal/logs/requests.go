package logs

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/tables"
	"github.com/stagger/stagger/cmd/stagger/internal/traffic"
)

// A lineParser splits lines and reads their times, on one goroutine.
type lineParser struct {
	layout *layout
	split  splitter
	cells  [][]byte
	clock  clock
	joined []byte
	dates  dateVotes
	tally
}

func (f *file) newLineParser() lineParser {
	return lineParser{
		layout: f.layout, split: f.layout.newSplitter(),
		cells: make([][]byte, len(f.layout.format.fields)), clock: clock{calendar: f.calendar},
	}
}

// parse fills the cells and returns when the line's request began, with the
// shift for its other reading. It counts a line that is no entry as skipped.
func (p *lineParser) parse(l line) (milli, shift int64, ok bool) {
	kind := p.split(l, p.cells)
	if kind == entry && !l.TooLong {
		stamp := p.layout.stamp(p.cells, &p.joined)
		if at, ok := p.clock.parse(stamp); ok {
			if at = at.plus(-p.layout.took(p.cells)); at.isValid() {
				p.entries++
				milli, shift = p.dates.vote(at, stamp)
				return milli, shift, true
			}
		}
	}
	if kind == entry && p.layout.format.freeText { // as the lines of a stack trace have no time
		kind = otherMessage
	}
	p.skip(l, kind)
	return 0, 0, false
}

// A batch is one block on its way from text to entries.
type batch struct {
	lineParser
	block    tables.Block
	requests traffic.Batch
}

func (b *batch) parseBlock() {
	layout, cells := b.layout, b.cells
	var e traffic.Entry
	for l := range b.block.Lines() {
		milli, shift, ok := b.parse(l)
		if !ok || layout.stage >= 0 && slices.Contains(layout.ignoredStages, string(cells[layout.stage])) {
			continue
		}
		if layout.wholeMinutes {
			milli += randomMilli(l.Number)
		}
		e.Milli, e.Shift, e.Client = milli, shift, clientName(cell(cells, layout.client))
		e.Workload, e.Replica, e.Agent = cell(cells, layout.workload), cell(cells, layout.replica), cell(cells, layout.agent)
		e.Path, e.Chosen = cell(cells, layout.path), cell(cells, layout.chosen)
		b.requests.Add(&e)
	}
}

// randomMilli returns a millisecond of a minute, always the same for one line.
func randomMilli(line int) int64 {
	return int64(rand.NewPCG(uint64(line), 0).Uint64() % uint64(time.Minute.Milliseconds()))
}

// readRequests parses blocks side by side. The workers take turns, in a ring, to
// add what they have parsed to the log and read their next block. That keeps the
// file's order, and keeps a block in the cache of one core from start to end.
func (f *file) readRequests() (err error) {
	const mostWorkers = 4 // a quarter of the work is done in turns, so more would only wait
	turns := make([]chan struct{}, min(runtime.GOMAXPROCS(0), mostWorkers))
	if f.layout.format.inOrder {
		turns = turns[:1]
	}
	for i := range turns {
		turns[i] = make(chan struct{}, 1)
	}
	var workers sync.WaitGroup
	for i := range turns {
		b := &batch{lineParser: f.newLineParser()}
		workers.Go(func() {
			for range turns[i] {
				more := false
				if err == nil {
					more, err = f.refill(b)
				}
				turns[(i+1)%len(turns)] <- struct{}{}
				if !more {
					return
				}
				b.parseBlock()
			}
		})
	}
	turns[0] <- struct{}{}
	workers.Wait()
	return err
}

// refill empties a batch into the log, and gives it the next block if there is one.
func (f *file) refill(b *batch) (more bool, err error) {
	f.requests.Take(&b.requests)
	f.take(&b.lineParser)
	if err := f.goOn(); err != nil || !f.blocks.More() {
		return false, err
	}
	b.block, err = f.blocks.Next(b.block)
	return err == nil, err
}

// take moves a parser's counts to the file's.
func (f *file) take(p *lineParser) {
	f.add(p.tally)
	f.dates.add(p.dates)
	p.tally = tally{}
}
